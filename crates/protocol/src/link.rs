//! The link between the leading operator and a sidecar: JSON text frames on one WebSocket.
//!
//! Orders carry intent down and are all idempotent. Reports carry truth up: everything first, then changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::agent::{AgentState, ConversationState, Turn};
use crate::attach::Size;

/// The link's path on the sidecar.
pub const PATH: &str = "/v1/link";
/// The gateway asks here before it forwards new work to a workspace that may sleep. It counts as use.
pub const ADMIT_PATH: &str = "/v1/admit";
/// The reason with which a sidecar refuses work once it has agreed to sleep.
pub const ASLEEP: &str = "Asleep";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Order {
    /// Precedes every other order on a connection. A sidecar holds any that come earlier, but for `Renew`.
    Configure(Settings),
    Start(Start),
    /// Ends a shell's process tree if this is its session.
    #[serde(rename_all = "camelCase")]
    Stop {
        uid: String,
        session_id: String,
    },
    /// A session that ended under an earlier boot, for a sidecar whose volume does not record it.
    Remember(ShellReport),
    /// The Shell or AgentSession is gone: end its work and drop its record.
    Forget {
        uid: String,
    },
    Converse(Converse),
    /// Asks whether the workspace has been idle this long. If so, it refuses all work from then on.
    #[serde(rename_all = "camelCase")]
    Sleep {
        question: u64,
        idle_ms: u64,
    },
    /// A new key and certificate, as PEM.
    Renew {
        identity: String,
    },
    #[serde(other)]
    Unknown,
}

impl Order {
    /// The UID of the Shell or AgentSession that the order is about. An order for the whole workspace has none.
    pub fn uid(&self) -> Option<&str> {
        match self {
            Self::Start(Start { uid, .. })
            | Self::Stop { uid, .. }
            | Self::Remember(ShellReport { uid, .. })
            | Self::Forget { uid }
            | Self::Converse(Converse { uid, .. }) => Some(uid),
            Self::Configure(_) | Self::Sleep { .. } | Self::Renew { .. } | Self::Unknown => None,
        }
    }
}

/// The parts of a Workspace that a running sidecar can apply.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    pub workspace: String,
    pub workspace_uid: String,
    pub agent: AgentSettings,
    /// The Workspace's own variables, for a warm pod that started without them.
    pub env: Vec<(String, String)>,
    pub provision: Provision,
}

/// What to put on the volume.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Provision {
    /// Changes with the Workspace's own sources and setup, and not with its template's. It is empty in the stand-in
    /// settings of a workspace whose template is missing, which a sidecar takes only if it had no others.
    pub revision: String,
    pub sources: Vec<Source>,
    pub sources_digest: String,
    pub script: Option<String>,
    pub script_digest: String,
    /// Whether the pod waits in a warm pool.
    pub pool: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    pub url: String,
    pub reference: Option<String>,
    pub path: String,
    pub secret: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AgentSettings {
    pub command: Vec<String>,
    pub config: serde_json::Map<String, serde_json::Value>,
    /// Whether opencode may read a repository's own configuration.
    pub project_config: bool,
    /// By ACP tool kind, with the key `default` for the rest.
    pub permissions: BTreeMap<String, Policy>,
    pub turn_timeout_ms: u64,
}

impl AgentSettings {
    pub fn policy(&self, kind: &str) -> Policy {
        self.permissions.get(kind).or(self.permissions.get("default")).copied().unwrap_or(Policy::Ask)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Policy {
    Allow,
    Deny,
    #[serde(other)]
    Ask,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Restart {
    Always,
    OnFailure,
    #[default]
    #[serde(other)]
    Never,
}

impl Restart {
    /// Whether another session follows one that ended with this code, or with none.
    pub fn applies(self, exit_code: Option<i32>) -> bool {
        self == Self::Always || (self == Self::OnFailure && exit_code != Some(0))
    }
}

/// Starts a session, after ending the one before it. A known `session_id` starts nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Start {
    pub uid: String,
    pub name: String,
    pub session_id: String,
    /// Another boot refuses the order.
    pub boot_id: String,
    /// Empty for an interactive shell.
    pub command: Vec<String>,
    pub working_dir: Option<String>,
    pub env: Vec<(String, String)>,
    pub size: Size,
    /// The operator does the restarting. This only tells calls whether to wait for the next session.
    pub restart: Restart,
    /// Keep the session's output on the volume.
    pub record: bool,
}

/// Makes a conversation known, and sends its first prompt.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Converse {
    pub uid: String,
    pub name: String,
    pub working_dir: Option<String>,
    pub prompt: Option<FirstPrompt>,
    /// Whether a first prompt is still to come, as during the setup.
    pub expect_prompt: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FirstPrompt {
    pub id: String,
    /// Another boot refuses the prompt.
    pub boot_id: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Report {
    Hello(Hello),
    Shell(ShellReport),
    Conversation(ConversationReport),
    Agent(AgentState),
    Setup(SetupReport),
    Usage(UsageReport),
    /// A shell or conversation has been forgotten.
    Gone {
        uid: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Hello {
    pub version: String,
    pub capabilities: Vec<String>,
    /// New each time the sidecar starts.
    pub boot_id: String,
    pub shells: Vec<ShellReport>,
    pub conversations: Vec<ConversationReport>,
    pub agent: AgentState,
    pub setup: SetupReport,
    pub usage: UsageReport,
    /// Whether the sidecar can do without settings on this connection. The first release's say so once their boot
    /// has been given any. Later ones never do.
    pub configured: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SetupPhase {
    Done,
    /// It is tried again by itself, ever more slowly.
    Failed,
    #[default]
    #[serde(other)]
    Running,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SetupReport {
    pub revision: String,
    pub phase: SetupPhase,
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct UsageReport {
    /// The last use, in milliseconds since the Unix epoch. It lags by up to a minute, except in an answer.
    pub used_ms: i64,
    pub asleep: bool,
    /// The last `question` that was answered.
    pub answered: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ShellReport {
    pub uid: String,
    pub name: String,
    /// The latest session.
    pub session: Session,
    pub busy: bool,
    pub clients: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SessionPhase {
    Running,
    Exited,
    /// It could not be started.
    Failed,
    #[default]
    #[serde(other)]
    Lost,
}

/// One process of a Shell. The sidecar also stores this, so it holds no command, output or environment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Session {
    pub session_id: String,
    pub phase: SessionPhase,
    pub pid: Option<i32>,
    pub started_ms: i64,
    pub finished_ms: Option<i64>,
    pub exit_code: Option<i32>,
    pub signal: Option<String>,
    pub cwd: Option<String>,
    /// Whether it ended because a `stop` asked it to.
    pub stopped: bool,
    /// Why it could not be started.
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// A CamelCase word.
    pub reason: String,
    pub message: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ConversationReport {
    pub uid: String,
    pub name: String,
    /// The Workspace that it began in. A retained volume can hold an earlier Workspace's conversations.
    pub workspace_uid: String,
    pub state: ConversationState,
    /// The turn of `spec.prompt`.
    pub first_turn: Option<Turn>,
}
