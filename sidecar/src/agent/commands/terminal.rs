//! Runs the command of an ACP terminal, and tells the state machine how it goes.

use std::sync::Arc;

use ptyard_acp::{Bridge, ConversationId, TerminalCommand};
use ptyard_protocol::ApiError;
use ptyard_protocol::agent::AgentCommand;
use ptyard_protocol::command::Process;

use super::log::CommandLog;
use super::runner::{Job, Runner};
use crate::{command, disk};

/// Gives the state machine an event.
pub type Tell = Box<dyn Fn(&dyn Fn(&mut Bridge)) + Send + Sync>;

pub struct Terminal {
    pub conversation: ConversationId,
    pub id: String,
    pub tell: Tell,
}

impl Terminal {
    /// It tells nothing before it has returned.
    pub fn start(self, runner: &Arc<Runner>, log: &Arc<CommandLog>, turn: String, command: TerminalCommand) {
        let TerminalCommand { process, line } = command;
        let directory = runner.host.paths.workspace.join(process.cwd.as_deref().unwrap_or_default());
        let cwd = directory.components().as_path().display().to_string();

        let job = runner.admit(log, Some(turn), AgentCommand { id: self.id.clone(), command: line, cwd });
        tokio::spawn(async move {
            if let Err(error) = self.run(job, process).await {
                (self.tell)(&|machine| {
                    machine.command_started(&self.conversation, &self.id, Err(error.message.clone()))
                });
            }
        });
    }

    async fn run(&self, job: Result<Job, ApiError>, process: Process) -> Result<(), ApiError> {
        let Self { conversation, id, tell } = self;
        let job = job?;
        let host = job.runner.host.clone();
        let prepare = async move {
            command::check(&process)?;
            disk::blocking(move || command::prepare(&host, &process)).await
        };

        let mut running = job.start(prepare).await?;
        tell(&|machine| machine.command_started(conversation, id, Ok(())));
        while let Some(piece) = running.next().await {
            tell(&|machine| machine.command_printed(conversation, id, &piece));
        }
        let exit = running.finish().await;
        tell(&|machine| machine.command_ended(conversation, id, exit.code, exit.signal.clone()));
        Ok(())
    }
}
