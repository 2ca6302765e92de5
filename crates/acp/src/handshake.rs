//! `initialize`: what the bridge says to the agent, what the agent answered, and what clients are told of that.

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES, FileSystemCapabilities, Implementation, SessionCloseCapabilities, SessionResumeCapabilities,
};
use serde_json::{Value, json};

use crate::json;
use crate::profile::opencode;

pub(crate) const VERSION: ProtocolVersion = ProtocolVersion::V1;

/// An agent's answer to `initialize`, in a version that we speak.
pub(crate) struct Handshake {
    response: Value,
}

impl Handshake {
    /// The parameters of our `initialize`.
    pub fn request() -> Value {
        let fs = FileSystemCapabilities::new().read_text_file(true).write_text_file(true);
        json!({
            "protocolVersion": VERSION,
            "clientCapabilities": {"fs": fs, "terminal": false},
            "clientInfo": Implementation::new("ptyard", env!("CARGO_PKG_VERSION")),
        })
    }

    /// Fails with the version that the agent speaks.
    pub fn accept(mut response: Value) -> Result<Self, Value> {
        if json::read(&response["protocolVersion"]) == Some(VERSION) {
            Ok(Self { response })
        } else {
            Err(json::take(&mut response, "protocolVersion"))
        }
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
