//! The session routes of a workspace's agent process.

use ptyard_protocol::agent::{AgentAnswer, StartAgent};
use ptyard_protocol::routes::Operation;

use crate::endpoint::Endpoint;
use crate::error::Result;
use crate::sourced::Sourced;

/// A handle on a workspace's agent process. Making one sends nothing.
#[derive(Clone)]
pub struct Agent {
    endpoint: Endpoint,
}

impl Agent {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint }
    }

    /// As [`Conversation::archived`](crate::Conversation::archived), for the log.
    pub fn archived(self) -> Self {
        Self { endpoint: self.endpoint.archived() }
    }

    /// Fails with 409 if it is running, unless `if_needed`.
    pub async fn start(&self, if_needed: bool) -> Result<AgentAnswer> {
        self.endpoint.post_json(Operation::AgentStart, &StartAgent { if_needed }).await
    }

    /// Running turns fail.
    pub async fn stop(&self) -> Result<AgentAnswer> {
        self.endpoint.post_json(Operation::AgentStop, &StartAgent::default()).await
    }

    pub async fn restart(&self) -> Result<AgentAnswer> {
        self.endpoint.post_json(Operation::AgentRestart, &StartAgent::default()).await
    }

    /// Its stderr, and the lines of its stdout that were not JSON-RPC.
    pub async fn log(&self) -> Result<String> {
        Ok(self.log_sourced().await?.value)
    }

    pub async fn log_sourced(&self) -> Result<Sourced<String>> {
        self.endpoint.get_text(Operation::AgentLog).await
    }
}
