//! `initialize`: what the bridge says to the agent, what the agent answered, and what clients are told of that.

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES, FileSystemCapabilities, Implementation, SessionCloseCapabilities, SessionResumeCapabilities,
};
use ptyard_protocol::link::AgentSettings;
use serde_json::{Value, json};

use crate::profile::{Profile, RefusedCommand, opencode};
use crate::{json, mcp};

const VERSION: ProtocolVersion = ProtocolVersion::V1;

/// Why an agent that has answered `initialize` cannot be used.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Unsuitable {
    #[error("the agent speaks ACP version {0}, and ptyard speaks {VERSION}")]
    Version(Value),
    #[error("the program in the image is {name}, and spec.agent.name needs {expected:?}; remove it, or use command")]
    OtherProgram { name: Value, expected: &'static str },
    #[error(transparent)]
    McpServer(#[from] mcp::UnsupportedTransport),
}

/// An agent's answer to `initialize`, in a version that we speak.
pub(crate) struct Handshake {
    response: Value,
    profile: Profile,
    session_params: Value,
    first_mode: Option<String>,
    refused_command: Option<RefusedCommand>,
}

impl Handshake {
    /// The parameters of our `initialize`.
    pub fn request(settings: &AgentSettings) -> Value {
        let has_files = profile_of(settings).is_offered_files();
        let fs = FileSystemCapabilities::new().read_text_file(has_files).write_text_file(has_files);
        json!({
            "protocolVersion": VERSION,
            "clientCapabilities": {"fs": fs, "terminal": true},
            "clientInfo": Implementation::new("ptyard", env!("CARGO_PKG_VERSION")),
        })
    }

    /// `settings` are those that the agent was started with.
    pub fn accept(mut response: Value, settings: &AgentSettings) -> Result<Self, Unsuitable> {
        if json::read(&response["protocolVersion"]) != Some(VERSION) {
            return Err(Unsuitable::Version(json::take(&mut response, "protocolVersion")));
        }
        let profile = profile_of(settings);
        let name = &response["agentInfo"]["name"];
        if let Some(expected) = profile.expected_name().filter(|expected| name != expected) {
            return Err(Unsuitable::OtherProgram { name: name.clone(), expected });
        }

        let servers = mcp::servers(&settings.mcp_servers, &response["agentCapabilities"]["mcpCapabilities"])?;
        let mut session_params = json!({"mcpServers": servers});
        if let Some(meta) = profile.session_meta(settings) {
            json::set(&mut session_params, "_meta", meta);
        }
        let first_mode = profile.first_mode(settings).map(String::from);
        Ok(Self { response, profile, session_params, first_mode, refused_command: profile.refused_command(settings) })
    }

    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// The parameters of a request that opens a session in this directory.
    pub fn session_params(&self, directory: &str) -> Value {
        let mut params = self.session_params.clone();
        json::set(&mut params, "cwd", directory);
        params
    }

    /// The mode of a conversation that has not chosen one, where that is not left to the agent.
    pub fn first_mode(&self) -> Option<&str> {
        self.first_mode.as_deref()
    }

    /// Why the agent must not get a prompt with these parameters.
    pub fn objection_to(&self, prompt: &Value) -> Option<&'static str> {
        let RefusedCommand { prefix, cause } = self.refused_command?;
        let mut texts = prompt["prompt"].as_array()?.iter().filter_map(|block| block["text"].as_str());
        texts.any(|text| text.trim_start().starts_with(prefix)).then_some(cause)
    }

    pub fn response(&self) -> &Value {
        &self.response
    }

    pub fn is_opencode(&self) -> bool {
        opencode::is_opencode(&self.response)
    }

    /// The method that reopens an earlier session. `session/resume` is better, as it replays nothing.
    pub fn reopen_method(&self) -> Option<&'static str> {
        let capabilities = &self.response["agentCapabilities"];
        let resume: Option<SessionResumeCapabilities> = json::read(&capabilities["sessionCapabilities"]["resume"]);

        if resume.is_some() {
            Some(AGENT_METHOD_NAMES.session_resume)
        } else if capabilities["loadSession"] == true {
            Some(AGENT_METHOD_NAMES.session_load)
        } else {
            None
        }
    }

    pub fn closes_sessions(&self) -> bool {
        let close = &self.response["agentCapabilities"]["sessionCapabilities"]["close"];
        json::read::<SessionCloseCapabilities>(close).is_some()
    }
}

/// An agent whose name has no profile is never started.
fn profile_of(settings: &AgentSettings) -> Profile {
    Profile::of(settings).unwrap_or_default()
}

/// The agent's own answer to `initialize`, with the capabilities that the bridge decides.
pub(crate) fn for_client(mut response: Value) -> Value {
    let mut capabilities = json::take(&mut response, "agentCapabilities");
    if !capabilities.is_object() {
        capabilities = json!({});
    }
    json::set(&mut capabilities, "loadSession", true);
    json::set(&mut capabilities, "mcpCapabilities", json!({}));
    json::set(&mut capabilities, "sessionCapabilities", json!({"close": {}, "resume": {}}));

    json::set(&mut response, "agentCapabilities", capabilities);
    // An agent's ways to log in are commands for the client's machine. In a workspace it has its key already.
    json::set(&mut response, "authMethods", json!([]));
    response
}
