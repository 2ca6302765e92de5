//! What every part of the sidecar shares: paths, the boot id, the reaper, and the workspace's settings and use.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ptyard_protocol::ApiError;
use ptyard_protocol::link::{self, Settings, SetupReport, UsageReport};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::paths::Paths;
use crate::process::Reaper;
use crate::usage::Usage;

pub struct Host {
    pub paths: Paths,
    pub boot_id: String,
    pub reaper: Reaper,
    settings: Mutex<Option<Arc<Settings>>>,
    setup: Mutex<SetupReport>,
    usage: Mutex<Usage>,
    /// Fires when anything that the operator is told about has changed.
    changed: watch::Sender<()>,
    stopping: CancellationToken,
}

impl Host {
    pub fn new(paths: Paths, reaper: Reaper) -> Arc<Self> {
        Arc::new(Self {
            paths,
            boot_id: crate::new_id(),
            reaper,
            settings: Mutex::new(None),
            setup: Mutex::default(),
            usage: Mutex::new(Usage::new()),
            changed: watch::Sender::new(()),
            stopping: CancellationToken::new(),
        })
    }

    /// A host that reaps nothing, since it shares its process with other tests.
    #[cfg(any(test, feature = "fuzz"))]
    pub fn for_tests(state: &std::path::Path) -> Arc<Self> {
        Self::new(Paths { state: state.into(), ..Paths::default() }, Reaper::default())
    }

    pub fn announce(&self) {
        self.changed.send_replace(());
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Waits until `check` finds something.
    pub async fn until<T>(&self, check: impl FnMut() -> Option<T>) -> T {
        until(self.subscribe(), check).await
    }

    pub fn configure(&self, settings: Settings) {
        // Time spent waiting in a warm pool is not the new owner's idleness.
        if self.settings().workspace_uid != settings.workspace_uid {
            self.touch();
        }
        *self.settings.lock() = Some(Arc::new(settings));
        self.announce();
    }

    pub fn is_configured(&self) -> bool {
        self.settings.lock().is_some()
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.lock().clone().unwrap_or_default()
    }

    /// What every process gets on top of the container's environment.
    pub fn environment(&self) -> Vec<(String, String)> {
        let settings = self.settings();
        settings.env.iter().cloned().chain([("PTYARD_WORKSPACE".into(), settings.workspace.clone())]).collect()
    }

    pub fn setup(&self) -> SetupReport {
        self.setup.lock().clone()
    }

    pub fn report_setup(&self, report: SetupReport) {
        *self.setup.lock() = report;
        self.announce();
    }

    pub fn usage(&self) -> UsageReport {
        self.usage.lock().report.clone()
    }

    /// Notes that the workspace is in use.
    pub fn touch(&self) {
        if self.usage.lock().touch() {
            self.announce();
        }
    }

    /// Counts as use until it is dropped.
    pub fn hold(self: &Arc<Self>) -> Hold {
        self.usage.lock().holds += 1;
        Hold(self.clone())
    }

    /// Lets new work in, unless the workspace has agreed to sleep.
    pub fn admit(&self) -> Result<(), ApiError> {
        if self.is_asleep() {
            return Err(ApiError::new(503, link::ASLEEP, "the workspace's pod is stopping; try again"));
        }
        self.touch();
        Ok(())
    }

    pub fn is_asleep(&self) -> bool {
        self.usage.lock().report.asleep || self.stopping.is_cancelled()
    }

    pub fn ask_to_sleep(&self, question: u64, idle: Duration, working: bool) {
        self.usage.lock().ask(question, idle, working);
        self.announce();
    }

    /// A `workingDir`, or why it cannot be used.
    pub fn directory(&self, relative: Option<&str>) -> Result<PathBuf, String> {
        let directory: PathBuf = self.paths.workspace.join(relative.unwrap_or_default()).components().collect();
        if directory.is_dir() {
            Ok(directory)
        } else {
            Err(format!("the directory {} does not exist", directory.display()))
        }
    }

    pub fn stop(&self) {
        self.stopping.cancel();
    }

    pub async fn stopping(&self) {
        self.stopping.cancelled().await;
    }
}

pub struct Hold(Arc<Host>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.usage.lock().holds -= 1;
        self.0.touch();
    }
}

/// Calls `check` now and after each change, until it finds something. The sender must outlive the wait.
pub async fn until<T>(mut changed: watch::Receiver<()>, mut check: impl FnMut() -> Option<T>) -> T {
    loop {
        if let Some(found) = check() {
            return found;
        }
        if changed.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}
