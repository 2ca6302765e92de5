//! Waits for a turn with nothing but a conversation's `log` routes, for a caller who may not use `exec/wait`.
//!
//! It answers what that route would, and never wakes a workspace.

use std::time::Duration;

use futures::TryStreamExt;
use ptyard_api::{AgentSession, AgentSessionPhase, PromptStatus, RESTARTED_AT, Reason, condition, is_requested};
use ptyard_protocol::agent::{ConversationPhase, Event, FinalMessage, Turn, TurnStatus, WaitTurn, stop_reason};
use ptyard_protocol::{ApiError, limits};
use tokio::time::{Instant, timeout_at};

use crate::client::Client;
use crate::conversation::Conversation;
use crate::error::{Error, Result};
use crate::sourced::Sourced;
use crate::turn_search::TurnSearch;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

impl Client {
    /// As [`Conversation::wait_sourced`], with only the right to read the conversation.
    pub async fn wait_for_turn_in_history(&self, name: &str, request: &WaitTurn) -> Result<Sourced<Turn>> {
        let deadline = Instant::now() + patience(request)?;
        let conversation = self.conversation(name);

        let mut found = scan(&conversation, request.id.clone()).await?;
        if request.id.is_none() && self.expects_first_prompt(name, found.value.turn()).await {
            let first = self.end_of_first_prompt(name, deadline).await?;
            found = scan(&conversation, first.as_ref().map(|prompt| prompt.id.clone())).await?;

            // A prompt that the sidecar refused is in no history.
            if found.value.turn().is_none()
                && let Some(PromptStatus { id, stop_reason, error, .. }) = first
            {
                let turn = Turn { id, status: TurnStatus::Completed, stop_reason, error, ..Turn::default() };
                return Ok(found.with(turn));
            }
        }
        if let Some(warning) = found.warning() {
            check_copy_that_is_behind(request, found.value.turn(), warning)?;
        }

        follow_to_end(&conversation, &mut found.value, deadline).await?;

        match found.value.turn().cloned() {
            Some(turn) if turn.status == TurnStatus::Completed => with_final_message(&conversation, turn).await,
            Some(turn) => Ok(found.with(turn)),
            None => Err(no_such_turn(request.id.as_deref())),
        }
    }

    /// Whether the latest turn is that of `spec.prompt`, and is not in the history yet. A caller who cannot read the
    /// AgentSession has only the history to go by.
    async fn expects_first_prompt(&self, name: &str, latest: Option<&Turn>) -> bool {
        let Ok(sessions) = self.api::<AgentSession>() else { return false };
        let Ok(session) = sessions.get(name).await else { return false };

        session.spec.prompt.is_some() && (latest.is_none() || sent_prompt(&session).is_none())
    }

    /// Nothing if the time is up first, or if the prompt will not be sent as things are.
    async fn end_of_first_prompt(&self, name: &str, deadline: Instant) -> Result<Option<PromptStatus>> {
        let check = |session: Option<&AgentSession>| {
            let Some(session) = session else { return Some(None) };
            match sent_prompt(session) {
                Some(prompt) if prompt.stop_reason.is_some() => Some(Some(prompt.clone())),
                _ if stays_without_pod(session) => Some(None),
                _ => None,
            }
        };

        let ended = self.wait_for(name, deadline.saturating_duration_since(Instant::now()), check).await?;
        Ok(ended.flatten())
    }
}

/// Such a copy can be trusted only for a turn that is named, has ended, and cannot have been sent again.
fn check_copy_that_is_behind(request: &WaitTurn, turn: Option<&Turn>, warning: &str) -> Result<()> {
    let Some(id) = &request.id else {
        return Err(ApiError::conflict(format!("the latest turn is not known, so give an id: {warning}")).into());
    };
    match turn.and_then(|turn| turn.stop_reason.as_deref()) {
        None | Some(stop_reason::LOST) => {
            Err(ApiError::conflict(format!("the result of turn {id:?} is not known: {warning}")).into())
        }
        Some(_) => Ok(()),
    }
}

fn patience(request: &WaitTurn) -> Result<Duration> {
    let patience = request.timeout_ms.map_or(DEFAULT_TIMEOUT, Duration::from_millis);
    if patience > limits::TIMEOUT {
        return Err(ApiError::bad_request(format!("timeoutMs must be at most {}", limits::TIMEOUT.as_millis())).into());
    }
    Ok(patience)
}

/// The turn of `spec.prompt`, unless a restart is about to replace it.
fn sent_prompt(session: &AgentSession) -> Option<&PromptStatus> {
    let status = session.status.as_ref()?;
    if is_requested(session, RESTARTED_AT, &status.restarted_at) {
        return None;
    }
    status.prompt.as_ref()
}

/// The phase is `Suspended` while the workspace is asleep too, but an unsent prompt wakes it.
fn stays_without_pod(session: &AgentSession) -> bool {
    let Some(status) = &session.status else { return false };
    status.phase == Some(AgentSessionPhase::Suspended)
        && condition::reason(&status.conditions) != Some(Reason::Sleeping)
}

/// Reads the history as it is now.
async fn scan(conversation: &Conversation, id: Option<String>) -> Result<Sourced<TurnSearch>> {
    let mut search = TurnSearch::new(id);
    let source = read_on(conversation, &mut search).await?;

    search.settle();
    Ok(source.with(search))
}

async fn read_on(conversation: &Conversation, search: &mut TurnSearch) -> Result<Sourced<()>> {
    let mut source = Sourced::default();

    let mut pages = conversation.pages(search.last_seq());
    while let Some(page) = pages.try_next().await? {
        for entry in &page.value {
            search.read(entry);
        }
        source = page.with(());
    }
    Ok(source)
}

async fn follow_to_end(conversation: &Conversation, search: &mut TurnSearch, deadline: Instant) -> Result<()> {
    let mut entries = conversation.follow(search.last_seq());
    let mut may_have_ended = true;

    while search.is_open() {
        if may_have_ended && search.has_seen_notice() {
            check_for_unseen_end(conversation, search).await?;
        }
        let Ok(next) = timeout_at(deadline, entries.try_next()).await else { break };
        let Some(entry) = next? else { break };
        search.read(&entry);
        may_have_ended = matches!(entry.event, Event::Notice { .. } | Event::TurnEnded { .. });
    }
    Ok(())
}

/// Fails if the turn's end is in a part of the history that is missing, where it would be waited for in vain.
async fn check_for_unseen_end(conversation: &Conversation, search: &TurnSearch) -> Result<()> {
    let state = conversation.status().await?;
    if state.phase != ConversationPhase::Idle || state.queued > 0 {
        return Ok(());
    }

    // No turn is open, so the history now has all the ends that it will get.
    let mut ahead = search.clone();
    read_on(conversation, &mut ahead).await?;
    if ahead.is_open() {
        return Err(
            ApiError::conflict("the turn has ended, but the part of the history that says how is missing").into()
        );
    }
    Ok(())
}

async fn with_final_message(conversation: &Conversation, turn: Turn) -> Result<Sourced<Turn>> {
    let mut message = FinalMessage::of(&turn);
    let mut source = Sourced::default();

    let mut pages = conversation.pages(turn.seq);
    while !message.is_complete()
        && let Some(page) = pages.try_next().await?
    {
        for entry in &page.value {
            message.read(entry);
        }
        source = page.with(());
    }

    Ok(source.with(Turn { message: Some(message.into_text()), ..turn }))
}

fn no_such_turn(id: Option<&str>) -> Error {
    match id {
        Some(id) => ApiError::not_found(format!("this conversation has no turn {id:?}")).into(),
        None => ApiError::not_found("this conversation has had no turn yet").into(),
    }
}
