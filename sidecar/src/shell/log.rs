//! The read-only views of a session: its output, its screen and its recording.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use ptyard_protocol::attach::{CAST_TYPE, CastQuery, LogQuery, Screen};
use ptyard_protocol::{ApiError, header};
use ptyard_records::cast;
use tokio::time::timeout;

use super::{Session, Shell, Target};
use crate::http::{self, Reply, Request, query};
use ptyard_terminal::text::{Cleaner, REDRAWN_LINES};

const PIECE: u64 = 64 * 1024;
/// A followed log shows an unfinished line, such as a prompt, once it has stood this long.
const SETTLE: Duration = Duration::from_secs(2);

fn session(shell: &Shell, id: Option<&str>) -> Result<Arc<Session>, ApiError> {
    match id.map_or_else(|| Some(shell.current()), |id| shell.find(id)) {
        Some(Target::Live(session)) => Ok(session),
        Some(Target::Past(past)) => {
            Err(ApiError::new(410, "Gone", format!("{}, and its output is not kept", super::history::describe(&past))))
        }
        None => Err(ApiError::not_found(format!("this shell has no session {:?}", id.unwrap_or_default()))),
    }
}

pub fn screen(shell: &Shell, request: &Request) -> Reply {
    let session = session(shell, query::<LogQuery>(request)?.session_id.as_deref())?;
    let screen = session.lock().terminal.screen();
    http::json(&Screen { session_id: session.id.clone(), ..screen })
}

pub fn output(shell: &Shell, request: &Request) -> Reply {
    let wanted: LogQuery = query(request)?;
    let session = session(shell, wanted.session_id.as_deref())?;
    let (start, end, cols) = {
        let terminal = &session.lock().terminal;
        let ring = terminal.ring();
        let start = crate::drive::check_offset(wanted.offset.unwrap_or(0), ring)?.max(ring.start());
        (start, if wanted.raw { ring.end() } else { ring.whole_end().max(start) }, terminal.size().cols)
    };
    let headers =
        [(header::SESSION, session.id.clone()), (header::START, start.to_string()), (header::OFFSET, end.to_string())];
    let cleaner = (!wanted.raw).then(|| Cleaner::new(cols, if wanted.follow { 0 } else { REDRAWN_LINES }));
    let body = if wanted.follow {
        let follower = Follower { session, offset: start, cleaner, done: false };
        http::stream(futures::stream::unfold(follower, async |mut follower| Some((follower.next().await?, follower))))
    } else {
        let bytes = session.lock().terminal.ring().read(start, end);
        http::full(cleaner.map_or(bytes.clone(), |mut cleaner| {
            let mut text = String::new();
            cleaner.feed(&bytes, &mut text);
            (text + &cleaner.open()).into_bytes()
        }))
    };
    http::with_headers(http::response(if wanted.raw { http::BINARY } else { http::TEXT }, body), headers)
}

pub async fn cast(shell: &Shell, request: Request) -> Reply {
    let wanted = query::<CastQuery>(&request)?.session_id;
    let id = shell.record(wanted.as_deref()).map(|session| session.session_id);
    let id =
        id.ok_or_else(|| ApiError::not_found(format!("this shell has no session {:?}", wanted.unwrap_or_default())))?;
    if let Some(Target::Live(session)) = shell.find(&id) {
        let end = session.lock().terminal.ring().whole_end();
        shell.recorded(&id, end).await;
    }
    let (folder, name) = (shell.casts.clone(), id.clone());
    let reader = crate::blocking(move || cast::Reader::open(&folder, &name)).await;
    let reader = reader.map_err(|error| ApiError::internal(format!("cannot read the recording: {error}")))?;
    let reader = reader.ok_or_else(|| {
        ApiError::not_found(format!("session {id} has no recording; spec.record applies from a Shell's next session"))
    })?;
    let pieces = futures::stream::try_unfold(reader, |mut reader| {
        crate::blocking(move || {
            reader.read().map(|piece| (!piece.is_empty()).then(|| (piece.into(), reader))).map_err(std::io::Error::from)
        })
    });
    http::with_headers(http::response(CAST_TYPE, http::stream(pieces)), [(header::SESSION, id)])
}

struct Follower {
    session: Arc<Session>,
    offset: u64,
    cleaner: Option<Cleaner>,
    done: bool,
}

impl Follower {
    async fn next(&mut self) -> Option<std::io::Result<Bytes>> {
        let mut text = String::new();
        while text.is_empty() && !self.done {
            let offset = self.offset;
            let more = self.session.until(|state| {
                let ring = state.terminal.ring();
                let from = offset.max(ring.start());
                (from < ring.end() || state.end.is_some()).then(|| (from, ring.read(from, from + PIECE)))
            });
            let unsettled = self.cleaner.as_ref().is_some_and(|cleaner| !cleaner.open().is_empty());
            let more = if unsettled { timeout(SETTLE, more).await.ok() } else { Some(more.await) };
            let (from, bytes) = more.inspect(|(_, bytes)| self.done = bytes.is_empty()).unwrap_or((offset, Vec::new()));
            self.offset = from + bytes.len() as u64;
            let gap = format!("[ptyard: {} bytes were printed faster than they were read]", from - offset);
            let Some(cleaner) = &mut self.cleaner else {
                // Raw bytes have no way to mark a gap, so the stream breaks.
                return (!self.done)
                    .then(|| if from > offset { Err(std::io::Error::other(gap)) } else { Ok(bytes.into()) });
            };
            if from > offset || bytes.is_empty() {
                cleaner.settle(&mut text);
            }
            if from > offset {
                text += &format!("\n{gap}\n");
            }
            cleaner.feed(&bytes, &mut text);
        }
        (!text.is_empty()).then(|| Ok(text.into()))
    }
}
