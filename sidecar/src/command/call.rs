//! A command as one request and one answer.
//!
//! Without an id it lives as long as its call. With one it runs in a task, at most once: the id is on the volume before
//! the process starts.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ptyard_protocol::command::{Command, CommandExit, CommandStatus, Encoding, Process};
use ptyard_protocol::drive::Outcome as Recorded;
use ptyard_protocol::error::reason;
use ptyard_protocol::{ApiError, limits};
use ptyard_records::RunRecord;
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;

use super::answer;
use super::capture::{Capture, Finished};
use super::commands::{Commands, Running, Slot};
use super::ids::{Claim, Outcome};
use super::launch::{self, Input};
use crate::http::{self, Reply};
use crate::store::RunsError;

const DEFAULT_TIMEOUT_MS: u64 = 120_000;

/// A request that has been checked.
struct Job {
    process: Process,
    stdin: Vec<u8>,
    max_bytes: usize,
    encoding: Encoding,
}

impl Job {
    fn new(command: Command) -> Result<Self, ApiError> {
        let Command { mut process, stdin, stdin_base64, max_bytes, encoding, id: _ } = command;
        launch::check(&process)?;
        process.timeout_ms.get_or_insert(DEFAULT_TIMEOUT_MS);

        let stdin = match (stdin, stdin_base64) {
            (Some(_), Some(_)) => return Err(ApiError::bad_request("give stdin or stdinBase64, but not both")),
            // The program `base64` breaks its lines.
            (None, Some(encoded)) => BASE64_STANDARD
                .decode(encoded.replace(['\r', '\n'], ""))
                .map_err(|error| ApiError::bad_request(format!("stdinBase64 is not base64: {error}")))?,
            (text, None) => text.unwrap_or_default().into_bytes(),
        };

        let max_bytes = max_bytes.unwrap_or(limits::COMMAND_OUTPUT_DEFAULT);
        if !(1..=limits::COMMAND_OUTPUT).contains(&max_bytes) {
            return Err(ApiError::bad_request(format!("maxBytes must be 1 to {}", limits::COMMAND_OUTPUT)));
        }
        Ok(Self { process, stdin, max_bytes, encoding: encoding.unwrap_or_default() })
    }

    /// A retry may have less time left, so the timeout does not count.
    fn digest(&self) -> u64 {
        let Process { command, shell, cwd, env, timeout_ms: _ } = &self.process;
        let mut hasher = DefaultHasher::new();
        (command, shell, cwd, env, &self.stdin).hash(&mut hasher);
        hasher.finish()
    }
}

pub async fn run(commands: Arc<Commands>, mut command: Command) -> Reply {
    let id = command.id.take();
    http::check_id(id.as_deref())?;
    let job = Job::new(command)?;
    let encoding = job.encoding;

    let Some(id) = id else {
        let cancel = CancellationToken::new();
        let _cancel_on_hang_up = cancel.clone().drop_guard();
        return answer::respond(execute(&commands, commands.admit()?, job, cancel).await?, None);
    };

    let handle = match commands.ids.claim(&id, job.digest())? {
        Claim::Joined(handle) => handle,
        Claim::New(handle) => {
            let cancel = handle.cancel.clone();
            tokio::spawn(async move {
                let outcome = execute_once(&commands, &id, job, cancel).await;
                commands.ids.finish(id, outcome);
            });
            handle
        }
    };
    answer::respond(handle.outcome().await?, Some(encoding))
}

pub async fn cancel(commands: &Commands, id: &str) -> Outcome {
    if let Some(handle) = commands.ids.get(id) {
        handle.cancel.cancel();
        return handle.outcome().await;
    }

    match commands.ledger().find(id).await.map_err(|error| ledger_refusal(commands, &error))? {
        Some(earlier) => from_ledger(commands, &earlier),
        None => Err(ApiError::not_found(format!("this workspace has no command with the id {id:?}"))),
    }
}

async fn execute_once(commands: &Commands, id: &str, job: Job, cancel: CancellationToken) -> Outcome {
    let ledger = commands.ledger();
    if let Some(earlier) = ledger.find(id).await.map_err(|error| ledger_refusal(commands, &error))? {
        return from_ledger(commands, &earlier);
    }
    let slot = commands.admit()?;

    let boot_id = &commands.host.boot_id;
    let started =
        RunRecord { id: id.into(), session_id: boot_id.clone(), status: Recorded::Lost, ..Default::default() };
    let outcome = match ledger.record(started.clone()).await {
        // A command is how a backend makes room on a full volume. Its id is then in memory only.
        Ok(()) | Err(RunsError::Unwritable(_)) => execute(commands, slot, job, cancel).await,
        Err(error) => Err(ledger_refusal(commands, &error)),
    };

    match &outcome {
        Ok(finished) => {
            let status = match finished.exit.status {
                CommandStatus::Completed => Recorded::Completed,
                CommandStatus::TimedOut => Recorded::TimedOut,
                CommandStatus::Cancelled => Recorded::Cancelled,
                CommandStatus::Lost | CommandStatus::Unknown => Recorded::Lost,
            };
            // The write is queued, and the answer need not wait for it.
            drop(ledger.record(RunRecord { status, exit_code: finished.exit.exit_code, ..started }));
        }
        Err(_) => ledger.withdraw(id.into(), boot_id.clone()),
    }
    outcome
}

/// The answer for a command whose output is not in memory. An empty one could pass for what it printed.
fn from_ledger(commands: &Commands, earlier: &RunRecord) -> Outcome {
    let how = match (earlier.status, earlier.exit_code) {
        (Recorded::Completed, Some(code)) => format!("exited with code {code}"),
        (Recorded::TimedOut, _) => "timed out".into(),
        (Recorded::Cancelled, _) => "was cancelled".into(),
        _ => {
            let mut capture = Capture::new(&commands.memory, 0);
            capture.stdout.is_truncated = true;
            return Ok(Arc::new(Finished { exit: CommandExit::default(), capture, encoding: Encoding::Text }));
        }
    };

    let message = format!("the command with the id {:?} {how}, and its output is no longer kept", earlier.id);
    Err(ApiError::new(410, reason::GONE, message))
}

fn ledger_refusal(commands: &Commands, error: &RunsError) -> ApiError {
    error.refusal(commands.ledger(), "nothing was run")
}

async fn execute(commands: &Commands, slot: Slot, job: Job, cancel: CancellationToken) -> Outcome {
    let Job { process, stdin: input, max_bytes, encoding } = job;
    let make_room = || commands.ids.make_room();

    let mut input_share = commands.memory.share();
    if !input_share.grow(input.len(), make_room) {
        return Err(ApiError::too_many("other commands hold the memory that this one's input needs; nothing was run"));
    }

    let kind = if input.is_empty() { Input::EndOfFile } else { Input::Pipe };
    let Running { stdin, mut output, exit, .. } = commands.start(slot, process, kind, cancel).await?;

    let feed = async move {
        if let Some(mut stdin) = stdin {
            // A process need not read its input.
            let _ = stdin.write_all(&input).await;
        }
        drop((input, input_share));
        std::future::pending().await
    };
    let collect = async {
        let mut capture = Capture::new(&commands.memory, max_bytes);
        while let Some(piece) = output.next().await {
            capture.push(piece[0], &piece[1..], make_room);
        }
        Finished { exit: exit.await.unwrap_or_default(), capture, encoding }
    };

    tokio::select! {
        finished = collect => Ok(Arc::new(finished)),
        never = feed => never,
    }
}
