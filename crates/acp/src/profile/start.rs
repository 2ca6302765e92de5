//! What a profile adds to the agent's command, and why it may refuse to.

use ptyard_protocol::broker::Api;
use ptyard_protocol::link::AgentSettings;

/// Looks up the environment that the agent would otherwise get.
pub type Variable<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug, Default, PartialEq)]
pub struct Start {
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    /// Absolute paths of files and folders, to remove before the agent starts.
    pub removed: Vec<String>,
    /// Absolute paths, to make then.
    pub folders: Vec<String>,
    /// Absolute paths and their contents, to write then.
    pub files: Vec<(String, String)>,
}

/// Slash commands during which the agent would not follow the policy. A prompt that starts with one is not sent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct RefusedCommand {
    pub prefix: &'static str,
    pub cause: &'static str,
}

/// Settings that the agent cannot be made to follow. It is not started.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unsupported {
    #[error("this pod's sidecar does not know the agent {0:?}; restart the workspace to use this")]
    UnknownAgent(String),
    #[error("the agent needs a provider whose api is {api}, and the AccessBroker {broker} has none")]
    NoProvider { broker: String, api: &'static str },
    #[error("Codex reads and searches files without asking, so spec.agent.permissions.{0} must be Allow")]
    CodexReads(&'static str),
    #[error(
        "a repository's rules would let Codex run commands without asking, so spec.agent.projectConfig must be false"
    )]
    CodexProjectConfig,
    #[error("spec.agent.config.{0} could let Codex act without asking; remove it, and use spec.agent.permissions")]
    CodexSetting(String),
    #[error(
        "Gemini CLI starts MCP servers only where it also loads the repository's own settings and hooks, so \
         spec.agent.mcpServers needs projectConfig: true"
    )]
    GeminiMcpServers,
}

/// The first model that the broker lists by name for this API. Nothing without a broker, or if it lists none.
pub(super) fn brokered_model(settings: &AgentSettings, api: Api) -> Result<Option<&str>, Unsupported> {
    let Some(brokered) = &settings.brokered else { return Ok(None) };
    let Some(provider) = brokered.providers.iter().find(|provider| provider.api == api) else {
        let api = match api {
            Api::Anthropic => "Anthropic",
            Api::OpenAi => "OpenAI",
            Api::Gemini => "Gemini",
        };
        return Err(Unsupported::NoProvider { broker: brokered.broker.clone(), api });
    };
    Ok(provider.models.iter().flatten().map(String::as_str).find(|model| !model.contains(['*', '?'])))
}

/// For an agent that leaves out a repository's instructions along with its settings.
pub(super) fn reminder_to_read(file: &str) -> String {
    format!(
        "If the working directory has a file named {file} or AGENTS.md, read it before you work there, and follow it."
    )
}
