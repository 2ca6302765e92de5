//! The profile that `spec.agent.name` picks, and the one place that tells the agents apart.
//!
//! What must stay true: an agent with a profile asks before it edits, runs or fetches, or it is not started. The one
//! exception is a command of Codex's that only reads, which counts as `read`, and which `execute: Deny` also stops.

use ptyard_protocol::agent::Usage;
use ptyard_protocol::link::AgentSettings;
use serde_json::Value;

use super::start::{RefusedCommand, Start, Unsupported, Variable};
use super::{claude, codex, gemini};
use crate::mode;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Profile {
    /// Any `command`. So is opencode, which is recognised by its answer to `initialize`, whatever started it.
    #[default]
    Plain,
    Claude,
    Codex,
    Gemini,
}

impl Profile {
    pub fn of(settings: &AgentSettings) -> Result<Self, Unsupported> {
        match settings.name.as_deref() {
            None | Some("opencode") => Ok(Self::Plain),
            Some("claude") => Ok(Self::Claude),
            Some("codex") => Ok(Self::Codex),
            Some("gemini") => Ok(Self::Gemini),
            Some(other) => Err(Unsupported::UnknownAgent(other.into())),
        }
    }

    /// `home` is the workspace's home directory.
    pub fn start(self, settings: &AgentSettings, home: &str, variable: Variable) -> Result<Start, Unsupported> {
        match self {
            Self::Plain => Ok(Start::default()),
            Self::Claude => claude::start(settings, variable),
            Self::Codex => codex::start(settings, &format!("{home}/.ptyard/codex"), variable),
            Self::Gemini => gemini::start(settings, &format!("{home}/.ptyard/gemini")),
        }
    }

    /// Whether it runs its commands with bash, and with no other shell that every image has.
    pub fn needs_bash(self) -> bool {
        matches!(self, Self::Claude | Self::Gemini)
    }

    /// Whether the copy in its agent image uses the workspace's C library.
    pub fn needs_glibc(self) -> bool {
        self == Self::Claude
    }

    /// The name that it must give in `initialize`. An image may have another program under the same file name, which
    /// would ignore what makes it ask.
    pub(crate) fn expected_name(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Claude => Some("@agentclientprotocol/claude-agent-acp"),
            Self::Codex => Some("codex-acp"),
            Self::Gemini => Some("gemini-cli"),
        }
    }

    /// The others have asked already, and can reach the files themselves.
    pub(crate) fn is_offered_files(self) -> bool {
        self == Self::Plain
    }

    pub(crate) fn session_meta(self, settings: &AgentSettings) -> Option<Value> {
        (self == Self::Claude).then(|| claude::session_meta(settings))
    }

    /// For a conversation that has not chosen one.
    pub(crate) fn first_mode(self, settings: &AgentSettings) -> Option<&str> {
        (self == Self::Claude).then(|| claude::first_mode(settings))
    }

    pub(crate) fn refused_command(self, settings: &AgentSettings) -> Option<RefusedCommand> {
        if self == Self::Codex { codex::refused_command(settings) } else { None }
    }

    /// Why the mode may not be changed.
    pub(crate) fn objection_to_modes(self) -> Option<&'static str> {
        (self == Self::Codex).then_some("Codex's modes would let it act without asking; use spec.agent.permissions")
    }

    /// Whether it relies on a person to turn down edits in this mode, so that no policy may allow them.
    pub(crate) fn edits_need_a_person(self, mode: &str) -> bool {
        self == Self::Claude && mode == mode::PLAN
    }

    /// The mode that a `session/update` announces in a way of the agent's own.
    pub(crate) fn mode_in(self, update: &Value) -> Option<&str> {
        if self == Self::Gemini { gemini::mode_in(update) } else { None }
    }

    /// The tokens that a `session/update` reports in a way of the agent's own.
    pub(crate) fn usage_in(self, update: &Value) -> Option<Usage> {
        if self == Self::Codex { codex::usage_in(update) } else { None }
    }
}

#[cfg(test)]
mod tests;
