//! What `log/commands` and `exec/interrupt` do with a conversation's commands.

use std::fmt::Write;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream;
use ptyard_protocol::agent::{AgentCommand, StopCause};
use ptyard_protocol::{ApiError, limits};
use tokio::sync::watch;
use tokio::time::timeout;

use super::log::CommandLog;
use crate::http::{self, Reply};

pub fn page(log: &CommandLog, after: u64) -> Reply {
    http::json(&log.page(after))
}

/// Server-sent events, until the conversation is erased.
pub fn events(log: Arc<CommandLog>, after: u64) -> Reply {
    let Some(changed) = log.follow() else {
        let message = format!("{} clients watch this conversation's commands, which is the limit", limits::CLIENTS);
        return Err(ApiError::too_many(message));
    };
    let follower = Follower { log, changed, after };
    Ok(http::response(http::EVENTS, http::stream(stream::try_unfold(follower, Follower::next))))
}

/// Ends the command with this id, or else the latest, and returns once it has gone. `record` is called unless it was
/// being ended already.
pub async fn interrupt(
    log: &CommandLog,
    id: Option<&str>,
    by: &str,
    record: impl FnOnce(&AgentCommand),
) -> Result<AgentCommand, ApiError> {
    let found = log.running().into_iter().rfind(|handle| id.is_none_or(|id| handle.command.id == id));
    let handle = found.ok_or_else(|| match id {
        Some(id) => ApiError::conflict(format!("the agent is running no command {id:?} in this conversation")),
        None => ApiError::conflict("the agent is running no command in this conversation"),
    })?;

    if handle.stop(StopCause::Interrupted, Some(by)) {
        record(&handle.command);
    }
    handle.gone.cancelled().await;
    Ok(handle.command.clone())
}

struct Follower {
    log: Arc<CommandLog>,
    changed: watch::Receiver<()>,
    after: u64,
}

impl Follower {
    /// The next events, or a comment that keeps a quiet stream open.
    async fn next(mut self) -> io::Result<Option<(Bytes, Self)>> {
        loop {
            let mut events = String::new();
            for entry in self.log.page(self.after).entries {
                let _ = write!(events, "id: {}\ndata: {}\n\n", entry.seq, serde_json::to_string(&entry)?);
                self.after = entry.seq;
            }

            if !events.is_empty() {
                return Ok(Some((events.into(), self)));
            }
            if self.log.is_complete() {
                return Ok(None);
            }
            if timeout(limits::PING_INTERVAL, self.changed.changed()).await.is_err() {
                return Ok(Some((Bytes::from_static(b":\n\n"), self)));
            }
        }
    }
}
