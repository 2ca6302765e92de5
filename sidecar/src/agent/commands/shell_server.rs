//! The sidecar's end of opencode's shell: the socket on which wrappers hand over commands.
//!
//! Whoever can reach the socket already runs programs as the workspace's user, so it grants nothing.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use ptyard_protocol::agent::{AgentCommand, StopCause};
use ptyard_protocol::link::AgentSettings;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::runner::{Job, NOT_STARTED, Running};
use super::shell_link;
use super::wire::{self, Kind, Request};
use crate::command::Prepared;
use crate::disk;
use crate::host::Host;
use crate::process::Environment;

/// How many requests are read, or wait for their tool call, at once.
const READERS: usize = 8;
/// How long a wrapper may take to send its request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a command waits for the tool call that tells its conversation.
const TOOL_CALL_WAIT: Duration = Duration::from_secs(2);
/// Between two looks for that, and after a failure to accept.
const PAUSE: Duration = Duration::from_millis(20);

pub enum Admission {
    Taken(Job),
    /// Its conversation is not known yet.
    Later,
    Declined,
}

/// Is given a command, and whether that has waited long enough.
type Admit = Arc<dyn Fn(&AgentCommand, bool) -> Admission + Send + Sync>;

/// Dropping it stops taking commands.
pub struct ShellServer {
    /// For the agent's process.
    pub variables: Vec<(String, String)>,
    task: JoinHandle<()>,
}

impl ShellServer {
    /// Changes the settings with which the agent is started. Nothing for another agent than opencode.
    pub async fn start(
        host: &Host,
        settings: &mut AgentSettings,
        admit: impl Fn(&AgentCommand, bool) -> Admission + Send + Sync + 'static,
    ) -> io::Result<Option<Self>> {
        if !shell_link::is_for_opencode(settings) {
            return Ok(None);
        }
        let folder = host.paths.run.join(wire::FOLDER);
        let socket = folder.join(wire::SOCKET);
        let environment = Environment::new(host.environment());
        let mut changed = settings.clone();

        let install = move || {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&folder)?;
            let variables = shell_link::install(&folder, &environment, &mut changed)?;
            io::Result::Ok((variables, changed))
        };
        let (variables, changed) = disk::blocking(install).await?;
        let listener = UnixListener::bind(socket)?;

        *settings = changed;
        Ok(Some(Self { variables, task: tokio::spawn(accept(listener, Arc::new(admit))) }))
    }
}

impl Drop for ShellServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(listener: UnixListener, admit: Admit) {
    let readers = Arc::new(Semaphore::new(READERS));
    while let Ok(reader) = readers.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((socket, _)) => drop(tokio::spawn(serve(socket, reader, admit.clone()))),
            Err(_) => sleep(PAUSE).await,
        }
    }
}

async fn serve(mut socket: UnixStream, reader: OwnedSemaphorePermit, admit: Admit) {
    let admitted = take_request(&mut socket, &admit).await;
    drop(reader);

    let Some((job, request)) = admitted else {
        let _ = socket.write_all(&Kind::Declined.frame(&[])).await;
        return;
    };

    let code = match job.start(async move { Ok(prepare(request)) }).await {
        Ok(running) => relay(running, &mut socket).await,
        Err(error) => {
            let _ = socket.write_all(&Kind::Output.frame(format!("ptyard: {}\n", error.message).as_bytes())).await;
            NOT_STARTED
        }
    };
    let _ = socket.write_all(&Kind::Exit.frame(&[code as u8])).await;
}

async fn take_request(socket: &mut UnixStream, admit: &Admit) -> Option<(Job, Request)> {
    let request = timeout(REQUEST_TIMEOUT, read_request(socket)).await.ok()??;
    let id = format!("{:08x}", fastrand::u32(..));
    let command = AgentCommand { id, command: request.line.clone(), cwd: request.cwd.clone() };

    let deadline = Instant::now() + TOOL_CALL_WAIT;
    loop {
        match admit(&command, Instant::now() >= deadline) {
            Admission::Taken(job) => return Some((job, request)),
            Admission::Declined => return None,
            Admission::Later => {}
        }
        // A wrapper that has gone meanwhile wants nothing run.
        if timeout(PAUSE, socket.read_u8()).await.is_ok() {
            return None;
        }
    }
}

async fn read_request(socket: &mut UnixStream) -> Option<Request> {
    let mut line = Vec::new();
    BufReader::new(socket.take(wire::REQUEST_BYTES as u64)).read_until(b'\n', &mut line).await.ok()?;
    // A wrapper that could not send all of it runs the command itself.
    serde_json::from_slice(line.strip_suffix(b"\n")?).ok()
}

fn prepare(request: Request) -> Prepared {
    let mut command = Command::new(&request.shell);
    command.arg("-c").arg(request.line).current_dir(request.cwd).env_clear().envs(request.variables);
    Prepared::new(command, request.shell)
}

/// Returns the exit code. The command is read no faster than the agent reads, as if it were the agent's own child.
async fn relay(mut running: Running, socket: &mut UnixStream) -> i32 {
    let handle = running.handle();
    let (mut from_wrapper, mut to_wrapper) = socket.split();

    let cancel_on_hang_up = async {
        let _ = from_wrapper.read_u8().await;
        handle.stop(StopCause::Cancelled, None);
        std::future::pending().await
    };
    let copy = async {
        while let Some(piece) = running.next().await {
            let _ = to_wrapper.write_all(&Kind::Output.frame(&piece)).await;
        }
        running.finish().await.code
    };
    tokio::select! {
        code = copy => code,
        never = cancel_on_hang_up => never,
    }
}
