//! What comes before a conversation uses the agent: its directory must exist, and opencode must be known to follow the
//! workspace's settings there.
//!
//! The conversation owns this. A result is used once, so opencode is checked again for every turn.

use crate::effect::ConversationEffect;
use crate::failure::Failure;
use crate::handshake::Handshake;
use crate::ids::{ConversationId, Token};
use crate::outbox::Outbox;
use crate::profile::opencode::{OwnConfig, Verdict};

/// How many opencode processes one turn may try.
const ATTEMPTS: usize = 4;

pub(crate) struct Preflight {
    conversation: ConversationId,
    state: State,
    /// The processes that were tried in vain. One that was restarted for another conversation's sake does not count.
    attempts: usize,
}

enum State {
    Idle,
    ResolvingDirectory,
    Checking {
        token: Token,
        directory: String,
    },
    Passed {
        directory: String,
    },
    /// opencode has rules of its own, and must be started again with these in mind.
    NeedsRestart(OwnConfig),
    /// That restart has begun.
    Restarting,
}

impl Preflight {
    pub fn new(conversation: ConversationId) -> Self {
        Self { conversation, state: State::Idle, attempts: 0 }
    }

    /// The conversation's directory, once the agent may be used there.
    pub fn passed(&self) -> Option<&str> {
        match &self.state {
            State::Passed { directory } => Some(directory),
            _ => None,
        }
    }

    /// Whether the current process is being checked, or has been found good.
    pub fn is_under_way(&self) -> bool {
        matches!(self.state, State::ResolvingDirectory | State::Checking { .. } | State::Passed { .. })
    }

    pub fn is_checking(&self) -> bool {
        matches!(self.state, State::Checking { .. })
    }

    /// Starts it, unless it has been started.
    pub fn begin(&mut self, working_dir: Option<&str>, out: &mut Outbox) -> Result<(), Failure> {
        if !matches!(self.state, State::Idle) {
            return Ok(());
        }
        if self.attempts >= ATTEMPTS {
            return Err(cannot_check("it keeps changing"));
        }
        self.state = State::ResolvingDirectory;
        out.push_for(&self.conversation, ConversationEffect::ResolveDirectory(working_dir.map(String::from)));
        Ok(())
    }

    pub fn directory_resolved(
        &mut self,
        directory: Result<String, String>,
        agent: &Handshake,
        out: &mut Outbox,
    ) -> Result<(), Failure> {
        if !matches!(self.state, State::ResolvingDirectory) {
            return Ok(());
        }
        self.state = State::Idle;
        let directory = directory.map_err(Failure::new)?;

        if agent.is_opencode() {
            let token = out.new_token();
            out.push_for(&self.conversation, ConversationEffect::CheckOpencode { token, directory: directory.clone() });
            self.state = State::Checking { token, directory };
        } else {
            self.state = State::Passed { directory };
        }
        Ok(())
    }

    pub fn checked(&mut self, answered: Token, verdict: Result<Verdict, String>) -> Result<(), Failure> {
        let directory = match &mut self.state {
            State::Checking { token, directory } if *token == answered => std::mem::take(directory),
            _ => return Ok(()),
        };

        self.state = State::Idle;
        match verdict.map_err(|cause| cannot_check(&cause))? {
            Verdict::Proceed => self.state = State::Passed { directory },
            Verdict::Restart(own) => self.state = State::NeedsRestart(own),
            Verdict::Refuse(refusal) => return Err(Failure::new(refusal.to_string())),
        }
        Ok(())
    }

    /// What opencode must be restarted with. The caller restarts it.
    pub fn take_restart(&mut self) -> Option<OwnConfig> {
        let State::NeedsRestart(own) = &mut self.state else { return None };
        let own = std::mem::take(own);
        self.state = State::Restarting;
        Some(own)
    }

    /// Those who needed the agent have had it, or have failed or left. A check that is running is left to end, so that
    /// there is never more than one.
    pub fn finish(&mut self) {
        self.attempts = 0;
        if !self.is_checking() {
            self.state = State::Idle;
        }
    }

    pub fn agent_gone(&mut self) {
        if !matches!(self.state, State::Idle | State::NeedsRestart(_)) {
            self.attempts += 1;
        }
        self.state = State::Idle;
    }
}

fn cannot_check(cause: &str) -> Failure {
    Failure::new(format!("cannot check opencode's configuration: {cause}"))
}
