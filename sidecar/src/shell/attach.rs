//! Opening an attach stream: checking the request, finding its session, and upgrading to a WebSocket.
//!
//! A session that still has its output goes on in `connection`. One that has only a record is answered here.

use futures::SinkExt;
use ptyard_protocol::attach::{AttachQuery, SUBPROTOCOL, ServerFrame, Size, close};
use ptyard_protocol::{ApiError, limits, link};

use super::connection::{self, Access};
use super::shell::{Shell, Target};
use super::viewers::JoinRequest;
use crate::http::{self, Reply, Request};
use crate::socket::{self, Socket, closing, json};

pub enum Mode {
    Attach,
    /// It may not type, so its size and its `clientId` are checked and then ignored.
    Watch,
}

pub async fn accept(shell: &Shell, request: Request, mode: Mode) -> Reply {
    let mut query: AttachQuery = http::query(&request)?;
    http::check_id(query.client_id.as_deref())?;
    let size = requested_size(&query)?;
    let access = match mode {
        Mode::Attach => Access::ReadWrite { size },
        Mode::Watch => {
            query.client_id = None;
            Access::ReadOnly
        }
    };

    let target = match &query.session_id {
        Some(id) => shell.find(id),
        None => Some(shell.upcoming().await),
    };
    if let Some(Target::Live(session)) = &target
        && session.viewer_count() >= limits::CLIENTS
    {
        return Err(ApiError::too_many(format!("this session has {} clients, which is the limit", limits::CLIENTS)));
    }

    let mut hold = None;
    if let Some(Target::Live(session)) = &target {
        session.until_open().await;
        hold = Some(session.hold_output().await);
    }

    socket::accept(request, Some(SUBPROTOCOL), limits::INPUT_MESSAGE, async move |socket| match target {
        Some(Target::Live(session)) => {
            let _hold = hold;
            let request = JoinRequest {
                offset: query.offset,
                client_id: query.client_id.as_deref(),
                resumes: query.session_id.is_some(),
            };
            connection::serve(session, access, request, socket).await;
        }
        Some(Target::Past(past)) if past.exit_code.is_some() => report_exit(socket, past, query.offset).await,
        _ => socket::finish(socket, closing(close::LOST, "the session was lost")).await,
    })
}

fn requested_size(query: &AttachQuery) -> Result<Option<Size>, ApiError> {
    match (query.cols, query.rows) {
        (Some(cols), Some(rows)) => Ok(Some(Size { cols, rows }.checked()?)),
        (None, None) => Ok(None),
        _ => Err(ApiError::bad_request("give both cols and rows, or neither")),
    }
}

async fn report_exit(mut socket: Socket, past: link::Session, offset: Option<u64>) {
    let Size { cols, rows } = Size::default();
    let offset = offset.unwrap_or(0);
    let hello = ServerFrame::Hello { session_id: past.session_id, offset, cols, rows, input_offset: None };
    let exit = ServerFrame::Exit { exit_code: past.exit_code, signal: past.signal };

    let _ = socket.feed(json(&hello)).await;
    let _ = socket.send(json(&exit)).await;
    socket::finish(socket, closing(close::EXITED, "exited")).await;
}
