//! The main process of a workspace's container. It owns the terminals and the coding agent, and is the only source of
//! truth about them. It knows nothing of Kubernetes.
//!
//! ```text
//! server ─┬─ link: orders in, reports out
//!         ├─ shell (terminal, drive) ─┐
//!         ├─ agent ───────────────────┼─ process
//!         ├─ setup ───────────────────┘
//!         └─ files, tunnel
//! ```
//!
//! Everything runs on one thread, except disk I/O that may block.

mod agent;
mod clock;
mod crypto;
mod disk;
mod drive;
mod files;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod host;
mod http;
mod ids;
pub mod install;
mod paths;
mod process;
mod server;
mod setup;
mod shell;
mod socket;
mod store;
mod sys;
mod tail;
mod tunnel;
mod usage;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use host::Host;
pub use paths::Paths;
pub use setup::answer_git;
use tokio::signal::unix::{SignalKind, signal};

#[allow(unused_imports, reason = "until every module imports these from where they live")]
use self::{clock::now_ms, crypto::provider as crypto, disk::blocking, ids::is_uid, ids::new_id};

/// How long processes get to end when the pod stops.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

struct Sidecar {
    host: Arc<Host>,
    shells: shell::Shells,
    agent: agent::Bridge,
    files: Arc<files::Files>,
    setup: Arc<setup::Setup>,
    tunnels: tunnel::Tunnels,
    fence: parking_lot::Mutex<server::Fence>,
}

/// Serves until SIGTERM.
pub async fn run(paths: Paths, port: u16) -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let files = Arc::new(files::Files::open(&paths.workspace)?);
    let host = Host::new(paths, process::Reaper::start()?);
    drive::clear_scripts(&host);
    let (shells, agent) = (shell::Shells::open(host.clone()), agent::Bridge::open(host.clone(), files.clone()));
    let (setup, tunnels) = (setup::Setup::start(host.clone()), tunnel::Tunnels::new(host.clone()));
    let sidecar = Arc::new(Sidecar { host, shells, agent, files, setup, tunnels, fence: Default::default() });
    tokio::select! {
        failed = server::serve(sidecar.clone(), port) => return failed,
        _ = terminate.recv() => {}
    }

    // The records come first: what is ended from here on was lost with the pod, and did not exit by itself.
    sidecar.host.stop();
    sidecar.shells.abandon().await;
    let trees = sidecar.shells.sessions().into_iter().map(|session| session.child.tree().end(SHUTDOWN_GRACE));
    tokio::join!(
        futures::future::join_all(trees),
        sidecar.agent.abandon(),
        tokio::time::sleep(Duration::from_millis(50))
    );
    Ok(())
}
