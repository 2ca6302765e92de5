//! The records of one AgentTask. They are read from its pod or else from the archive, and wake nothing.

use ptyard_protocol::routes::Operation;
use ptyard_protocol::task::Summary;

use crate::body;
use crate::checkpoints::{Patch, read_patch};
use crate::endpoint::{Endpoint, NO_QUERY};
use crate::error::Result;
use crate::sourced::Sourced;

/// A handle on an AgentTask, by its name. Making one sends nothing. Each call answers 404 before the first attempt.
#[derive(Clone)]
pub struct Task {
    endpoint: Endpoint,
}

impl Task {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint }
    }

    /// For an AgentTask that must not be mistaken for another of its name.
    pub fn with_uid(self, uid: Option<String>) -> Self {
        Self { endpoint: self.endpoint.with_uid(uid) }
    }

    /// Its attempts, with the agent's final message in each.
    pub async fn summary(&self) -> Result<Sourced<Summary>> {
        body::read_sourced_json(self.endpoint.get(Operation::TaskSummary, NO_QUERY).await?).await
    }

    /// What `verify` printed in each attempt.
    pub async fn verify_log(&self) -> Result<Sourced<String>> {
        self.endpoint.get_text(Operation::TaskVerifyLog).await
    }

    /// All that it has changed in its repository, as of the end of its latest attempt.
    pub async fn diff(&self) -> Result<Sourced<Patch>> {
        read_patch(self.endpoint.get(Operation::TaskDiff, NO_QUERY).await?).await
    }
}
