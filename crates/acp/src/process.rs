//! The life cycle of the workspace's one agent process: started on first use, ended when it must be, and started again.
//!
//! The bridge drives it. There is never more than one process: the next is launched only after the last has gone.

use std::time::Duration;

use agent_client_protocol_schema::v1::AGENT_METHOD_NAMES;
use ptyard_protocol::agent::{AgentPhase, AgentState};
use ptyard_protocol::link::AgentSettings;

use crate::effect::Effect;
use crate::failure::Failure;
use crate::handshake::{Handshake, Unsuitable};
use crate::ids::Ticket;
use crate::outbox::{Caller, Outbox};
use crate::profile::opencode::OwnConfig;
use crate::rpc::Outcome;
use crate::time::Time;

/// How long the agent may take over `initialize`, and over opening a session.
pub const START_TIMEOUT: Duration = Duration::from_secs(120);

/// Why we end the agent. The turns that this interrupts fail with the text.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Dismissal {
    #[error("the agent was stopped")]
    Stopped,
    #[error("the agent was restarted to apply new settings")]
    NewSettings,
    #[error("the agent was restarted to apply the policy to its own rules")]
    OwnRules,
    #[error("the agent was restarted because it ignored a cancel")]
    IgnoredCancel,
    #[error("the agent closed its output")]
    ClosedOutput,
    #[error("the agent stopped reading its input")]
    StoppedReading,
    #[error(transparent)]
    Unsuitable(Unsuitable),
    #[error("the agent refused to initialize: {0}")]
    RefusedInitialize(String),
    #[error("the agent did not answer initialize within {} s", START_TIMEOUT.as_secs())]
    InitializeTimeout,
}

/// How the process ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Exit {
    pub code: i32,
    pub signal: Option<String>,
    /// The end of what it wrote to stderr.
    pub stderr: Option<String>,
}

/// What the end of a process means for those who depended on it.
pub(crate) struct Loss {
    pub failure: Failure,
    pub waiters: Waiters,
}

/// What becomes of those who were waiting for the process, or for a session in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waiters {
    /// It never got ready, and another start would go the same way.
    AllFail,
    /// Those for whom it was being checked, or was opening a session, fail. The others get the next process.
    PreparingFail,
    /// The next process has other settings, or this one was ended over another conversation, so the next may well do it.
    AllRetry,
}

#[derive(Default)]
pub(crate) struct Process {
    state: AgentState,
    launches: u32,
    current: Option<Instance>,
    /// Callers that wait for it to be ready. Each is an open connection.
    waiters: Vec<Ticket>,
    /// What the next start of opencode must allow for.
    learned: Option<OwnConfig>,
}

struct Instance {
    settings: AgentSettings,
    stage: Stage,
    health: Health,
}

enum Stage {
    Launching,
    Initializing { deadline: Duration },
    Ready(Handshake),
}

#[derive(PartialEq)]
enum Health {
    Good,
    /// It still serves other conversations, and is ended once they are idle.
    IgnoredCancel,
    Dismissed(Dismissal),
    /// It has ended by itself, and its last output is being read.
    Exited,
}

impl Instance {
    fn is_usable(&self) -> bool {
        matches!(self.health, Health::Good | Health::IgnoredCancel)
    }

    /// The turn timeout is the bridge's own. The process reads the rest when it starts.
    fn is_outdated(&self, settings: &AgentSettings) -> bool {
        let AgentSettings {
            name,
            command,
            config,
            project_config,
            permissions,
            mcp_servers,
            brokered,
            turn_timeout_ms: _,
        } = &self.settings;
        *name != settings.name
            || *command != settings.command
            || *mcp_servers != settings.mcp_servers
            || *config != settings.config
            || *project_config != settings.project_config
            || *permissions != settings.permissions
            || *brokered != settings.brokered
    }
}

impl Process {
    pub fn state(&self) -> &AgentState {
        &self.state
    }

    /// Whether there is a process, even one that is starting or ending.
    pub fn exists(&self) -> bool {
        self.current.is_some()
    }

    /// Whether it can be given new work, now or once it has started.
    pub fn is_usable(&self) -> bool {
        self.current.as_ref().is_some_and(Instance::is_usable)
    }

    /// Its answer to `initialize`, while it can be given new work.
    pub fn ready(&self) -> Option<&Handshake> {
        match &self.current {
            Some(instance @ Instance { stage: Stage::Ready(handshake), .. }) if instance.is_usable() => Some(handshake),
            _ => None,
        }
    }

    /// The settings that it was started with, if it has said that it is opencode.
    pub fn opencode_settings(&self) -> Option<&AgentSettings> {
        match &self.current {
            Some(Instance { stage: Stage::Ready(handshake), settings, .. }) if handshake.is_opencode() => {
                Some(settings)
            }
            _ => None,
        }
    }

    pub fn is_outdated(&self, settings: &AgentSettings) -> bool {
        self.current.as_ref().is_some_and(|instance| instance.is_outdated(settings))
    }

    /// Whether it was started under other permissions. opencode asks only about what its configuration told it to, so
    /// a new turn there would escape a policy that has been tightened.
    pub fn has_other_policy(&self, settings: &AgentSettings) -> bool {
        self.current.as_ref().is_some_and(|instance| instance.settings.permissions != settings.permissions)
    }

    pub fn has_ignored_a_cancel(&self) -> bool {
        self.current.as_ref().is_some_and(|instance| instance.health == Health::IgnoredCancel)
    }

    pub fn deadline(&self) -> Option<Duration> {
        match &self.current {
            Some(instance @ Instance { stage: Stage::Initializing { deadline }, .. }) if instance.is_usable() => {
                Some(*deadline)
            }
            _ => None,
        }
    }

    pub fn has_waiters(&self) -> bool {
        !self.waiters.is_empty()
    }

    pub fn add_waiter(&mut self, ticket: Ticket) {
        self.waiters.push(ticket);
    }

    pub fn remove_waiter(&mut self, ticket: Ticket) {
        self.waiters.retain(|waiter| *waiter != ticket);
    }

    /// Gives them its answer to `initialize`, if it is ready.
    pub fn answer_waiters(&mut self, out: &mut Outbox) {
        let Some(handshake) = self.ready() else { return };
        for ticket in &self.waiters {
            out.answer(*ticket, Ok(handshake.response().clone()));
        }
        self.waiters.clear();
    }

    pub fn fail_waiters(&mut self, failure: &Failure, out: &mut Outbox) {
        for ticket in self.waiters.drain(..) {
            out.answer(ticket, Err(failure.clone()));
        }
    }

    pub fn launch(&mut self, settings: &AgentSettings, out: &mut Outbox) {
        self.state = AgentState { phase: AgentPhase::Starting, restarts: self.launches, ..AgentState::default() };
        self.launches = self.launches.saturating_add(1);
        self.current = Some(Instance { settings: settings.clone(), stage: Stage::Launching, health: Health::Good });

        out.push(Effect::Launch { settings: settings.clone(), own: self.learned.take().unwrap_or_default() });
        out.push(Effect::Report);
    }

    pub fn spawned(&mut self, pid: i32, now: Time, out: &mut Outbox) {
        let Some(instance) = &mut self.current else { return };
        instance.stage = Stage::Initializing { deadline: now.after(START_TIMEOUT) };
        self.state.pid = Some(pid);

        out.call(Caller::Process, AGENT_METHOD_NAMES.initialize, Handshake::request(&instance.settings));
        out.push(Effect::Report);
    }

    /// The agent answered `initialize`.
    pub fn initialized(&mut self, outcome: Outcome, out: &mut Outbox) {
        let Some(instance) = &mut self.current else { return };
        if !instance.is_usable() {
            return;
        }
        match outcome.map(|response| Handshake::accept(response, &instance.settings)) {
            Ok(Ok(handshake)) => {
                instance.stage = Stage::Ready(handshake);
                self.state.phase = AgentPhase::Running;
                out.push(Effect::Report);
            }
            Ok(Err(cause)) => self.dismiss(Dismissal::Unsuitable(cause), out),
            Err(error) => self.dismiss(Dismissal::RefusedInitialize(Failure::from_rpc(error).message), out),
        }
    }

    pub fn time_passed(&mut self, now: Time, out: &mut Outbox) {
        if now.has_reached(self.deadline()) {
            self.dismiss(Dismissal::InitializeTimeout, out);
        }
    }

    pub fn ignored_cancel(&mut self) {
        self.set_health(Health::IgnoredCancel);
    }

    /// Ends it. The first reason counts, and none does once it has exited by itself.
    pub fn dismiss(&mut self, reason: Dismissal, out: &mut Outbox) {
        if self.is_usable() {
            self.set_health(Health::Dismissed(reason));
            out.push(Effect::EndAgent);
        }
    }

    pub fn restart_with(&mut self, own: OwnConfig, out: &mut Outbox) {
        self.learned = Some(own);
        self.dismiss(Dismissal::OwnRules, out);
    }

    pub fn exited(&mut self) {
        self.set_health(Health::Exited);
    }

    fn set_health(&mut self, health: Health) {
        if let Some(instance) = &mut self.current
            && instance.is_usable()
        {
            instance.health = health;
        }
    }

    /// The process has ended, and all that it wrote has been read.
    pub fn gone(&mut self, exit: Exit, settings: &AgentSettings, out: &mut Outbox) -> Option<Loss> {
        let message = match &exit.signal {
            Some(signal) => format!("the agent was ended by {signal}"),
            None => format!("the agent exited with code {}", exit.code),
        };
        self.state.pid = None;
        self.state.exit_code = Some(exit.code);
        self.state.signal = exit.signal;

        self.ended(Failure { message, stderr: exit.stderr, error: None }, settings, out)
    }

    /// The process has gone, or could not be spawned. `settings` are those of the next one.
    pub fn ended(&mut self, mut failure: Failure, settings: &AgentSettings, out: &mut Outbox) -> Option<Loss> {
        let instance = self.current.take()?;
        let was_ready = matches!(instance.stage, Stage::Ready(_));
        let is_outdated = instance.is_outdated(settings);
        let dismissal = match instance.health {
            Health::Dismissed(reason) => Some(reason),
            _ => None,
        };

        self.state.phase = match dismissal {
            Some(Dismissal::Stopped | Dismissal::NewSettings) => AgentPhase::Stopped,
            _ if !was_ready => AgentPhase::Failed,
            Some(_) => AgentPhase::Stopped,
            None => AgentPhase::Exited,
        };
        out.push(Effect::AgentStopped(self.state.clone()));
        out.push(Effect::Report);

        let waiters = match dismissal {
            Some(Dismissal::NewSettings | Dismissal::OwnRules | Dismissal::IgnoredCancel) => Waiters::AllRetry,
            _ if was_ready => Waiters::PreparingFail,
            Some(Dismissal::Stopped) => Waiters::AllFail,
            _ if is_outdated => Waiters::AllRetry,
            _ => Waiters::AllFail,
        };
        if let Some(reason) = dismissal {
            failure.message = reason.to_string();
        }

        out.fail_calls(&failure);
        if waiters == Waiters::AllFail {
            self.fail_waiters(&failure, out);
        }
        Some(Loss { failure, waiters })
    }
}
