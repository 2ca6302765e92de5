//! Runs the setup's programs, one at a time, with their output in the setup's log.

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::Pid;
use tokio::net::unix::pipe;
use tokio::time::timeout;

use crate::host::Host;
use crate::process::{Child, DEFAULT_GRACE, Exit, Tag, output_pipe};
use crate::tail::Tail;

/// How long a program's last output may take to reach the log after its exit.
const LAST_OUTPUT: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("the image has no {program}")]
    Missing { program: String },
    #[error("cannot start {program}: {source}")]
    Start { program: String, source: io::Error },
    #[error("{program} {exit}")]
    Failed { program: String, exit: Exit },
}

pub struct Runner {
    host: Arc<Host>,
    log: Arc<Tail>,
    /// The latest program. It goes on running when the call that started it is dropped.
    child: Mutex<Option<Child>>,
}

impl Runner {
    pub fn new(host: Arc<Host>, log: Arc<Tail>) -> Self {
        Self { host, log, child: Mutex::default() }
    }

    /// Adds a line of our own to the log.
    pub fn note(&self, text: &str) {
        self.log.push(format!("[ptyard] {text}\n").as_bytes());
    }

    pub fn running_pid(&self) -> Option<Pid> {
        self.child.lock().as_ref().filter(|child| child.is_running()).map(|child| child.pid)
    }

    /// Runs a program to its end.
    pub async fn run(&self, command: Command) -> Result<(), RunError> {
        self.run_into(command, self.log.clone()).await
    }

    /// Runs a program to its end, and returns what it printed, which is kept out of the log.
    pub async fn output(&self, command: Command) -> Result<String, RunError> {
        let output = Arc::new(Tail::default());
        self.run_into(command, output.clone()).await?;
        Ok(output.since(0))
    }

    async fn run_into(&self, command: Command, log: Arc<Tail>) -> Result<(), RunError> {
        let program = command.get_program().display().to_string();
        let (child, output) = match self.spawn(command) {
            Ok(spawned) => spawned,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(RunError::Missing { program }),
            Err(source) => return Err(RunError::Start { program, source }),
        };
        *self.child.lock() = Some(child.clone());

        // A server that the script leaves running keeps the pipe, and goes on being logged.
        let collected = tokio::spawn(async move { log.collect(output).await });
        let exit = child.exited().await;
        let _ = timeout(LAST_OUTPUT, collected).await;

        match exit.code {
            0 => Ok(()),
            _ => Err(RunError::Failed { program, exit }),
        }
    }

    /// Ends the running program with all that it started, and notes why. Does nothing if none is running.
    pub async fn stop(&self, why: &str) {
        let latest = self.child.lock().take();
        if let Some(child) = latest
            && child.is_running()
        {
            self.note(why);
            child.tree().end(DEFAULT_GRACE).await;
        }
    }

    fn spawn(&self, mut command: Command) -> io::Result<(Child, pipe::Receiver)> {
        let (output, writer) = output_pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).envs(self.host.environment());

        // Nothing may fail after the start, or a program would run that is said not to have.
        let (child, _) = self.host.reaper.spawn(command, Tag::random(), false)?;
        Ok((child, output))
    }
}
