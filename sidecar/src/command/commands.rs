//! The commands of one workspace: how many may run, starting one, and seeing it to its end.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::OptionFuture;
use ptyard_protocol::command::{CommandExit, CommandStatus, Process};
use ptyard_protocol::{ApiError, limits};
use ptyard_records::layout;
use tokio::net::unix::pipe;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::capture::Memory;
use super::ender::Ender;
use super::ids::Ids;
use super::launch::{self, Input, Launched};
use super::output::Output;
use crate::disk;
use crate::host::{Hold, Host};
use crate::outside_work::{Work, WorkKind};
use crate::process::Child;
use crate::store::Runs;

/// A command holds back an eviction once it has run this long. Telling the operator of each would cost API writes.
const LONG_RUNNING: Duration = Duration::from_secs(1);

pub struct Commands {
    pub(super) host: Arc<Host>,
    pub(super) ids: Arc<Ids>,
    pub(super) memory: Memory,
    slots: Arc<Semaphore>,
    ender: Ender,
    /// Opened by the first command with an id.
    ledger: OnceLock<Arc<Runs>>,
}

/// A place among the commands that may run. It keeps the workspace awake.
pub struct Slot {
    _permit: OwnedSemaphorePermit,
    _hold: Hold,
    _work: Work,
}

pub struct Running {
    pub child: Child,
    pub stdin: Option<pipe::Sender>,
    pub output: Output,
    /// Finishes once the process has exited, or it and all that it started have been ended.
    pub exit: JoinHandle<CommandExit>,
}

impl Commands {
    pub fn new(host: Arc<Host>) -> Arc<Self> {
        Arc::new(Self {
            ids: Arc::default(),
            memory: Memory::new(host.budget().clone()),
            slots: Arc::new(Semaphore::new(limits::COMMANDS)),
            ender: Ender::default(),
            ledger: OnceLock::new(),
            host,
        })
    }

    pub(super) fn admit(&self) -> Result<Slot, ApiError> {
        match self.slots.clone().try_acquire_owned() {
            Ok(permit) => Ok(Slot {
                _permit: permit,
                _hold: self.host.hold(),
                _work: self.host.outside_work.begin(WorkKind::Command),
            }),
            Err(_) => Err(ApiError::too_many(format!(
                "this workspace is running {} commands, which is the limit; nothing was run",
                limits::COMMANDS
            ))),
        }
    }

    /// The ids on the volume. A later Workspace on the same volume has its own.
    pub(super) fn ledger(&self) -> &Arc<Runs> {
        self.ledger.get_or_init(|| {
            let folder = layout::commands(&self.host.paths.state, &self.host.settings().workspace_uid);
            Runs::open(self.host.clone(), &folder)
        })
    }

    /// `process` must have passed [`launch::check`]. After an error, nothing has been run.
    pub(super) async fn start(
        &self,
        slot: Slot,
        process: Process,
        input: Input,
        cancel: CancellationToken,
    ) -> Result<Running, ApiError> {
        let timeout = process.timeout_ms.map(Duration::from_millis);
        let prepare = async {
            self.host.until_set_up().await?;
            let host = self.host.clone();
            disk::blocking(move || launch::prepare(&host, &process)).await
        };
        let Some(prepared) = cancel.run_until_cancelled(prepare).await else {
            return Err(ApiError::conflict("the command was cancelled before it started; nothing was run"));
        };

        self.host.admit()?;
        let Launched { child, stdin, stdout, stderr } = launch::launch(&self.host, prepared?, input)?;

        let ended = CancellationToken::new();
        let output = Output::new(stdout, stderr, ended.clone());
        let supervised = supervise(self.host.clone(), self.ender.clone(), child.clone(), timeout, cancel);
        let exit = tokio::spawn(async move {
            let exit = supervised.await;
            ended.cancel();
            drop(slot);
            exit
        });
        Ok(Running { child, stdin, output, exit })
    }

    /// Returns once every command has been ended, and the ids are on the volume. The sidecar must be stopping.
    pub async fn abandon(&self) {
        let _all_free = self.slots.acquire_many(limits::COMMANDS as u32).await;
        if let Some(ledger) = self.ledger.get() {
            ledger.flush().await;
        }
    }
}

async fn supervise(
    host: Arc<Host>,
    ender: Ender,
    child: Child,
    timeout: Option<Duration>,
    cancel: CancellationToken,
) -> CommandExit {
    let started = Instant::now();
    let running_ms = || started.elapsed().as_millis() as u64;

    let time_is_up = OptionFuture::from(timeout.map(sleep));
    let mut protection = pin!(async {
        sleep(LONG_RUNNING).await;
        let _counted = host.count_long_command();
        std::future::pending().await
    });

    let status = tokio::select! {
        biased;
        exit = child.exited() => {
            let status = CommandStatus::Completed;
            return CommandExit { status, exit_code: Some(exit.code), signal: exit.signal, running_ms: running_ms() };
        }
        () = host.stopping() => CommandStatus::Lost,
        () = cancel.cancelled() => CommandStatus::Cancelled,
        Some(()) = time_is_up => CommandStatus::TimedOut,
        never = &mut protection => never,
    };

    ender.end(child.tree()).await;
    CommandExit { status, exit_code: None, signal: None, running_ms: running_ms() }
}
