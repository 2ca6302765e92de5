//! Runs git in a task's repository, with the user's own configuration, as the agent's git has it.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::host::Host;
use crate::process::{BoundedError, Bounds, Environment, Finished, run_bounded};
use crate::setup;

const TIMEOUT: Duration = Duration::from_secs(600);
/// Enough for a list of about 100,000 files.
const OUTPUT_BYTES: usize = 8 * 1024 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git {0}")]
    Run(#[from] BoundedError),
    #[error("git {}: {}", .0.exit, last_complaint(&.0.stderr))]
    Failed(Finished),
}

#[derive(Clone)]
pub struct Git {
    pub host: Arc<Host>,
    pub directory: PathBuf,
    pub stop: CancellationToken,
}

impl Git {
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = setup::git_command();
        Environment::new(self.host.environment()).apply(&mut command);
        // Some of its messages are read here.
        command.env("LC_ALL", "C").current_dir(&self.directory).args(arguments);
        command
    }

    /// Gives stdout if it succeeds.
    pub async fn output(&self, command: Command) -> Result<Vec<u8>, GitError> {
        let bounds = Bounds { stdout_bytes: OUTPUT_BYTES, timeout: TIMEOUT, stop: &self.stop };
        let finished = run_bounded(&self.host.reaper, command, bounds).await?;
        if finished.exit.code == 0 { Ok(finished.stdout) } else { Err(GitError::Failed(finished)) }
    }

    /// The same, without the last line's end.
    pub async fn text(&self, command: Command) -> Result<String, GitError> {
        let output = self.output(command).await?;
        Ok(String::from_utf8_lossy(&output).trim_end_matches('\n').into())
    }

    pub async fn run(&self, arguments: &[&str]) -> Result<String, GitError> {
        self.text(self.command(arguments)).await
    }

    /// For a command whose failure is its answer "no".
    pub async fn ask(&self, arguments: &[&str]) -> Result<Option<String>, GitError> {
        match self.run(arguments).await {
            Ok(answer) => Ok(Some(answer)),
            Err(GitError::Failed(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// git's own last error. What a server has said is left out, since this goes into status.
fn last_complaint(stderr: &str) -> &str {
    let mut complaints =
        stderr.lines().filter_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")));
    complaints.next_back().unwrap_or("it gave no cause")
}
