//! The commands of one workspace: processes with pipes and no terminal.

use ptyard_protocol::command::{CancelCommand, Command, CommandResult, Process};
use ptyard_protocol::routes::Operation;

use crate::command_stream::CommandStream;
use crate::endpoint::Endpoint;
use crate::error::Result;

/// A handle on a workspace's commands. Making one sends nothing.
#[derive(Clone)]
pub struct Commands {
    endpoint: Endpoint,
}

impl Commands {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint }
    }

    /// Runs a process to its end. Without an `id`, dropping the call cancels it.
    pub async fn run(&self, command: &Command) -> Result<CommandResult> {
        self.endpoint.post_json(Operation::Command, command).await
    }

    /// Ends the command with this id, and all that it started.
    pub async fn cancel(&self, id: &str) -> Result<CommandResult> {
        self.endpoint.post_json(Operation::CommandCancel, &CancelCommand { id: id.into() }).await
    }

    /// Starts a process whose pipes are streamed, with no limit on their size.
    pub async fn stream(&self, process: Process) -> Result<CommandStream> {
        CommandStream::open(&self.endpoint, process).await
    }
}
