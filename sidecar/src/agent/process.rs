//! The workspace's one agent process: started on first use, started again after it dies, and its log.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ptyard_acp::profile::opencode::{OwnConfig, Verdict};
use ptyard_protocol::ApiError;
use ptyard_protocol::agent::{AgentAnswer, AgentPhase, AgentState};
use ptyard_protocol::link::AgentSettings;
use serde_json::json;
use tokio::time::timeout;

use super::peer::{Failure, Peer};
use crate::Host;
use crate::files::Root;
use crate::process::{Exit, Tag};
use crate::tail::Tail;

pub const PROTOCOL_VERSION: u64 = 1;
/// How long the agent may take over `initialize`, and over opening a session.
pub const START_TIMEOUT: Duration = Duration::from_secs(120);
/// How much of its stderr goes with the news of its death.
const STDERR_TAIL: u64 = 4096;
/// How often opencode is checked for one turn. Conversations in other directories may restart it meanwhile.
const CHECKS: usize = 4;

pub struct Process {
    pub host: Arc<Host>,
    pub files: Arc<Root>,
    pub log: Tail,
    /// Held while the process is started, so that there is only ever one.
    starting: tokio::sync::Mutex<()>,
    inner: Mutex<Inner>,
}

struct Inner {
    state: AgentState,
    peer: Option<Arc<Peer>>,
    tag: Tag,
    starts: u32,
    /// What the next start of opencode must allow for.
    learned: Option<OwnConfig>,
}

impl Process {
    pub(super) fn new(host: Arc<Host>, files: Arc<Root>) -> Arc<Self> {
        let inner = Inner { state: AgentState::default(), peer: None, tag: Tag::random(), starts: 0, learned: None };
        Arc::new(Self {
            host,
            files,
            log: Tail::default(),
            starting: tokio::sync::Mutex::new(()),
            inner: Mutex::new(inner),
        })
    }

    pub fn state(&self) -> AgentState {
        self.inner.lock().state.clone()
    }

    fn peer(&self) -> Option<Arc<Peer>> {
        self.inner.lock().peer.clone()
    }

    fn set(&self, change: impl FnOnce(&mut AgentState)) {
        change(&mut self.inner.lock().state);
        self.host.announce();
    }

    /// The initialized agent. A start goes on if the caller gives up.
    pub(super) async fn running(self: &Arc<Self>) -> Result<Arc<Peer>, Failure> {
        let process = self.clone();
        tokio::spawn(async move { process.ensure().await }).await.map_err(|error| error.to_string())?
    }

    /// The agent, once it is known to follow the workspace's settings in `directory`.
    pub(super) async fn checked(self: &Arc<Self>, directory: &Path) -> Result<Arc<Peer>, Failure> {
        for _ in 0..CHECKS {
            let peer = self.running().await?;
            let Some(opencode) = peer.opencode() else { return Ok(peer) };
            let verdict = opencode.check(peer.child.pid, directory).await;
            if !peer.is_usable() {
                continue;
            }
            match verdict.map_err(|error| format!("cannot check opencode's configuration: {error}"))? {
                Verdict::Proceed => return Ok(peer),
                Verdict::Refuse(refusal) => return Err(refusal.to_string().into()),
                Verdict::Restart(own) => {
                    let _ = peer.turns.subscribe().wait_for(|turns| *turns == 0).await;
                    self.inner.lock().learned = Some(own);
                    peer.dismiss("the agent was restarted to apply the policy to its own rules");
                }
            }
        }
        Err(String::from("cannot check opencode's configuration: it keeps changing, or opencode keeps ending").into())
    }

    /// Returns once no turn runs in a process that was started under other permissions. opencode asks only about what
    /// its configuration told it to, so a new turn there would escape a policy that has been tightened.
    pub(super) async fn outgrown(&self) {
        if let Some(peer) =
            self.peer().filter(|peer| peer.settings.permissions != self.host.settings().agent.permissions)
        {
            let _ = peer.turns.subscribe().wait_for(|turns| *turns == 0).await;
        }
    }

    async fn ensure(self: &Arc<Self>) -> Result<Arc<Peer>, Failure> {
        let _starting = self.starting.lock().await;
        let settings = self.host.settings().agent.clone();
        if let Some(peer) = self.peer() {
            // The deadline is the bridge's own; the rest the process reads when it starts.
            let outdated =
                peer.settings != AgentSettings { turn_timeout_ms: peer.settings.turn_timeout_ms, ..settings.clone() };
            if outdated && *peer.turns.borrow() == 0 {
                peer.dismiss("the agent was restarted to apply new settings");
            }
            if peer.is_usable() {
                return Ok(peer);
            }
            peer.dead().await;
        }
        if self.host.is_asleep() {
            return Err(String::from("the pod is stopping").into());
        }
        let started = self.launch(settings).await;
        self.set(|state| match &started {
            Ok(peer) if peer.is_alive() => state.phase = AgentPhase::Running,
            Ok(_) => {}
            Err(_) => state.phase = AgentPhase::Failed,
        });
        started
    }

    async fn launch(self: &Arc<Self>, settings: AgentSettings) -> Result<Arc<Peer>, Failure> {
        let tag = {
            let mut inner = self.inner.lock();
            inner.state = AgentState { phase: AgentPhase::Starting, restarts: inner.starts, ..AgentState::default() };
            (inner.starts, inner.tag) = (inner.starts + 1, inner.tag.next());
            inner.tag
        };
        let own = self.inner.lock().learned.take().unwrap_or_default();
        let peer = Peer::spawn(self, settings, own, tag).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                "the agent's program (spec.agent.command, by default opencode) was not found in the image".into()
            }
            _ => format!("cannot start the agent: {error}"),
        })?;
        self.inner.lock().peer = Some(peer.clone());
        self.set(|state| state.pid = Some(peer.child.pid.as_raw_nonzero().get()));

        let hello = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": false},
            "clientInfo": {"name": "ptyard", "version": env!("CARGO_PKG_VERSION")},
        });
        let problem = match timeout(START_TIMEOUT, peer.call("initialize", hello, |_| {})).await {
            Ok(Ok(hello)) if hello["protocolVersion"] == PROTOCOL_VERSION => {
                let _ = peer.hello.set(hello);
                return Ok(peer);
            }
            Ok(Ok(hello)) => format!(
                "the agent speaks ACP version {}, and ptyard speaks {PROTOCOL_VERSION}",
                hello["protocolVersion"]
            ),
            Ok(Err(failure)) => format!("the agent refused to initialize: {}", failure.message),
            Err(_) => format!("the agent did not answer initialize within {} s", START_TIMEOUT.as_secs()),
        };
        peer.dismiss(&problem);
        Err(peer.dead().await)
    }

    pub(super) fn ended(&self, peer: &Arc<Peer>, exit: &Exit, dismissed: bool) {
        self.inner.lock().peer.take_if(|current| Arc::ptr_eq(current, peer));
        self.set(|state| {
            let phase = if dismissed { AgentPhase::Stopped } else { AgentPhase::Exited };
            *state = AgentState { phase, pid: None, exit_code: Some(exit.code), signal: exit.signal.clone(), ..*state };
        });
    }

    pub async fn start(self: &Arc<Self>, if_needed: bool) -> Result<AgentAnswer, ApiError> {
        if !if_needed && self.peer().is_some_and(|peer| peer.is_usable()) {
            return Err(ApiError::conflict("the agent is already running"));
        }
        let peer = self.running().await.map_err(|failure| {
            let stderr = failure.stderr.map(|stderr| format!("; its stderr ends:\n{stderr}")).unwrap_or_default();
            ApiError::new(422, "AgentFailed", failure.message + &stderr)
        })?;
        let capabilities = peer.hello.get().map(|hello| hello["agentCapabilities"].clone()).unwrap_or_default();
        Ok(AgentAnswer { state: self.state(), capabilities })
    }

    pub async fn stop(&self) -> AgentAnswer {
        if let Some(peer) = self.peer() {
            peer.dismiss("the agent was stopped");
            peer.dead().await;
        }
        AgentAnswer { state: self.state(), ..AgentAnswer::default() }
    }

    /// The end of what the log has gained since an offset.
    pub(super) fn last_words(&self, since: u64) -> Option<String> {
        let tail = self.log.since(since.max(self.log.end().saturating_sub(STDERR_TAIL)));
        Some(tail.trim_end().to_owned()).filter(|tail| !tail.is_empty())
    }
}
