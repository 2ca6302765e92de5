//! The parts of one sidecar, and the few steps that involve several of them: starting, taking settings, agreeing to
//! sleep and shutting down.
//!
//! The server calls it. No part knows of it: what they share is the [`Host`].

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use ptyard_protocol::link::Settings;

use crate::agent::Bridge;
use crate::drive;
use crate::files::Root;
use crate::host::Host;
use crate::paths::Paths;
use crate::process::Reaper;
use crate::setup::Setup;
use crate::shell::Shells;
use crate::tunnel::Tunnels;
use crate::usage::Activity;

/// How long processes get to end when the pod stops.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);
/// A shutdown takes at least this long, so that the last reports and close frames can leave.
const SHUTDOWN_LINGER: Duration = Duration::from_millis(50);

pub struct Sidecar {
    pub host: Arc<Host>,
    pub shells: Shells,
    pub agent: Bridge,
    pub files: Arc<Root>,
    pub setup: Arc<Setup>,
    pub tunnels: Tunnels,
}

impl Sidecar {
    /// Reads what earlier boots left on the volume. It starts no process.
    pub fn open(paths: Paths, reaper: Reaper) -> io::Result<Self> {
        let files = Arc::new(Root::open(&paths.workspace)?);
        let host = Host::new(paths, reaper);
        drive::clear_scripts(&host);

        Ok(Self {
            shells: Shells::open(host.clone()),
            agent: Bridge::open(host.clone(), files.clone()),
            setup: Setup::start(host.clone()),
            tunnels: Tunnels::new(host.clone()),
            files,
            host,
        })
    }

    pub fn configure(&self, settings: Settings) {
        // The setup goes first, so that a pool's sources are out of the way before any call is let in.
        self.setup.configure(&settings.provision);
        self.host.configure(settings);
    }

    pub fn ask_to_sleep(&self, question: u64, idle: Duration) {
        self.host.ask_to_sleep(question, idle, self.activity());
    }

    /// Turns and calls are not looked at here, since they hold the workspace awake themselves.
    fn activity(&self) -> Activity {
        let is_working = self.setup.is_working() || self.shells.sessions().iter().any(|session| session.is_working());
        if is_working { Activity::Working } else { Activity::Idle }
    }

    /// Ends the work of a deleted Shell or AgentSession, and removes its records.
    pub async fn forget(&self, uid: &str) {
        tokio::join!(self.shells.forget(uid), self.agent.forget(uid));
    }

    pub async fn shut_down(&self) {
        // The records come first: what is ended from here on was lost with the pod, and did not exit by itself.
        self.host.stop();
        self.shells.abandon().await;

        let sessions = self.shells.sessions();
        let end_sessions = join_all(sessions.iter().map(|session| session.child.tree().end(SHUTDOWN_GRACE)));
        tokio::join!(end_sessions, self.agent.abandon(), tokio::time::sleep(SHUTDOWN_LINGER));
    }
}
