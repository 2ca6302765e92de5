//! One function for each route of commands. The server's router calls them.

use std::sync::Arc;

use ::http::Method;
use ptyard_protocol::attach::SUBPROTOCOL;
use ptyard_protocol::command::CancelCommand;
use ptyard_protocol::limits;

use super::commands::Commands;
use super::{answer, call, stream};
use crate::http::{self, Reply, Request};
use crate::socket;

pub async fn run(commands: Arc<Commands>, request: Request) -> Reply {
    if request.method() == Method::POST {
        let command = http::body(request).await?;
        return call::run(commands, command).await;
    }

    let slot = commands.admit()?;
    let validation = http::validation(&request);
    let serve = move |socket| stream::serve(commands, slot, validation, socket);
    socket::accept(request, Some(SUBPROTOCOL), limits::JSON_BODY, serve)
}

pub async fn cancel(commands: Arc<Commands>, request: Request) -> Reply {
    let CancelCommand { id } = http::body(request).await?;
    http::check_id(Some(&id))?;
    answer::respond(call::cancel(&commands, &id).await?, None)
}
