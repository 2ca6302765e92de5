//! One function for each route of a conversation and of the agent process. The server's router calls them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use ptyard_acp::Origin;
use ptyard_protocol::agent::{
    AgentAnswer, AgentCommand, CancelTurn, CommandLogQuery, Decision, HistoryQuery, InterruptCommand, Prompt,
    StartAgent, Turn, TurnStatus, WaitTurn,
};
use ptyard_protocol::attach::SUBPROTOCOL;
use ptyard_protocol::{ApiError, header, limits};
use tokio::time::{Instant, timeout, timeout_at};

use super::answers;
use super::bridge::Bridge;
use super::commands;
use super::conversation::{Conversation, VOLUME_WAIT, slow_volume};
use super::memory::Shortage;
use super::meter;
use crate::http::{self, Reply, Request};
use crate::ids::new_id;
use crate::{descriptors, socket};

/// How long `wait` waits where the call does not say.
const DEFAULT_WAIT: Duration = Duration::from_secs(3600);

pub async fn attach(conversation: Arc<Conversation>, request: Request) -> Reply {
    if conversation.feed().attached_clients() >= limits::CLIENTS {
        let message = format!("this conversation has {} clients, which is the limit", limits::CLIENTS);
        return Err(ApiError::too_many(message));
    }

    let user = http::user(&request);
    let serve = |socket| super::attach::serve(conversation, socket, user);
    let response = socket::accept(request, Some(SUBPROTOCOL), limits::ACP_MESSAGE, serve)?;
    http::with_headers(response, [(header::ACP_CONNECTION, new_id())])
}

pub async fn status(conversation: Arc<Conversation>, _: Request) -> Reply {
    http::json(&conversation.status())
}

pub async fn prompt(conversation: Arc<Conversation>, request: Request) -> Reply {
    let user = http::user(&request);
    let (request, kept) = meter::receive(request, conversation.memory()).await.map_err(Shortage::refuse_prompt)?;
    let Prompt { text, id } = http::body(request).await?;
    http::check_id(id.as_deref())?;
    if text.trim().is_empty() {
        return Err(ApiError::bad_request("the prompt's text is empty"));
    }

    let prompt = ptyard_acp::Prompt::text(id.unwrap_or_else(new_id), &text, user, Origin::Route);
    drop(text);
    http::json(&conversation.submit_kept(prompt, kept).await?)
}

pub async fn wait(conversation: Arc<Conversation>, request: Request) -> Reply {
    let WaitTurn { id, timeout_ms } = http::body(request).await?;
    let deadline = Instant::now() + http::duration("timeoutMs", timeout_ms, DEFAULT_WAIT, limits::TIMEOUT)?;

    if id.is_none() {
        // The latest turn may be that of `spec.prompt`, which has not come yet.
        let _ = timeout_at(deadline, conversation.until(|state| !state.expects_prompt())).await;
    }
    let turn = wait_for_end(&conversation, id.as_deref(), deadline).await?;
    if turn.status != TurnStatus::Completed {
        return http::json(&turn);
    }
    let body = answers::turn_with_message(&conversation, turn).await.map_err(unreadable)?;
    Ok(http::response(http::JSON, body))
}

pub async fn cancel(conversation: Arc<Conversation>, request: Request) -> Reply {
    let CancelTurn { id } = http::body(request).await?;
    let running = conversation.cancel(id.as_deref());

    let deadline = Instant::now() + limits::STARTUP_WAIT;
    if let Some(turn) = id.or(running) {
        wait_for_end(&conversation, Some(&turn), deadline).await?;
    }
    let _ = timeout_at(deadline, conversation.until(|state| !state.has_closing_turns())).await;
    http::json(&conversation.status())
}

pub async fn permission(conversation: Arc<Conversation>, request: Request) -> Reply {
    let user = http::user(&request);
    let decision: Decision = http::body(request).await?;
    conversation.decide(&decision, &user)?;
    if timeout(VOLUME_WAIT, conversation.written()).await.is_err() {
        return Err(slow_volume("the answer counts, and reaches the agent once it has been recorded"));
    }
    http::json(&conversation.status())
}

/// A page of the history, or all of it from now on as server-sent events.
pub async fn history(conversation: Arc<Conversation>, request: Request) -> Reply {
    let query: HistoryQuery = http::query(&request)?;
    let limit = query.limit.unwrap_or(limits::HISTORY_PAGE);
    if !(1..=limits::HISTORY_PAGE).contains(&limit) {
        return Err(ApiError::bad_request(format!("limit must be 1 to {}", limits::HISTORY_PAGE)));
    }
    let reader = conversation.reader(position(&request, query.after)?);

    if query.follow || accepts_events(&request) {
        return Ok(http::response(http::EVENTS, answers::events(conversation, reader, limit)));
    }
    Ok(http::response(http::JSON, answers::page(reader, limit).await.map_err(unreadable)?))
}

/// A page of the agent's commands and their output, or all of them from now on as server-sent events.
pub async fn commands(conversation: Arc<Conversation>, request: Request) -> Reply {
    let query: CommandLogQuery = http::query(&request)?;
    let after = position(&request, query.after)?;

    if query.follow || accepts_events(&request) {
        return commands::routes::events(conversation.commands().clone(), after);
    }
    commands::routes::page(conversation.commands(), after)
}

pub async fn interrupt(conversation: Arc<Conversation>, request: Request) -> Reply {
    let user = http::user(&request);
    let InterruptCommand { id } = http::body(request).await?;
    http::check_id(id.as_deref())?;

    let record = |command: &AgentCommand| conversation.command_interrupted(&command.command, &user);
    http::json(&commands::routes::interrupt(conversation.commands(), id.as_deref(), &user, record).await?)
}

pub async fn start(bridge: &Bridge, request: Request) -> Reply {
    let StartAgent { if_needed } = http::body(request).await?;
    if !if_needed && bridge.has_agent() {
        return Err(ApiError::conflict("the agent is already running"));
    }
    http::json(&bridge.start().await?)
}

pub async fn stop(bridge: &Bridge, _: Request) -> Reply {
    http::json(&stop_in_time(bridge).await?)
}

pub async fn restart(bridge: &Bridge, _: Request) -> Reply {
    stop_in_time(bridge).await?;
    // A queued prompt may have started it already, which is as good.
    http::json(&bridge.start().await?)
}

pub async fn log(bridge: &Bridge, _: Request) -> Reply {
    Ok(http::response(http::TEXT, http::full(bridge.log())))
}

/// The `seq` after which a reader goes on.
fn position(request: &Request, after: Option<u64>) -> Result<u64, ApiError> {
    match http::header(request, "last-event-id") {
        Some(id) => id.parse().map_err(|_| ApiError::bad_request("Last-Event-ID must be the seq of an entry")),
        None => Ok(after.unwrap_or(0)),
    }
}

fn accepts_events(request: &Request) -> bool {
    http::header(request, "accept").is_some_and(|accept| accept.contains(http::EVENTS))
}

/// Only an agent that is still being started from the volume can take this long.
async fn stop_in_time(bridge: &Bridge) -> Result<AgentAnswer, ApiError> {
    timeout(VOLUME_WAIT, bridge.stop()).await.map_err(|_| slow_volume("the agent is stopped once it does"))
}

/// The turn once it has ended, or as it is at the deadline.
async fn wait_for_end(conversation: &Conversation, id: Option<&str>, deadline: Instant) -> Result<Turn, ApiError> {
    let id = find_turn(conversation, id)?.id;
    let _ = timeout_at(deadline, conversation.ended(&id)).await;
    find_turn(conversation, Some(&id))
}

fn find_turn(conversation: &Conversation, id: Option<&str>) -> Result<Turn, ApiError> {
    conversation.turn(id).ok_or_else(|| match id {
        Some(id) => ApiError::not_found(format!("this conversation has no turn {id:?}")),
        None => ApiError::not_found("this conversation has had no turn yet"),
    })
}

fn unreadable(error: io::Error) -> ApiError {
    if descriptors::is_shortage(&error) {
        return descriptors::refusal("the history was not read");
    }
    ApiError::internal(format!("cannot read the conversation's history: {error}"))
}
