//! How a turn ended.

use ptyard_protocol::agent::stop_reason;
use serde_json::Value;

use crate::failure::Failure;

/// How much of an error is kept.
const ERROR_BYTES: usize = 2048;
/// The longest stop reason that is accepted from an agent.
const STOP_REASON_BYTES: usize = 64;
/// More of the agent's stderr than a sidecar puts into an end.
const STDERR_BYTES: usize = 16 * 1024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Ending {
    /// Text and not ACP's enum, since ptyard has reasons of its own and passes on those that an agent invents.
    pub stop_reason: String,
    pub error: Option<String>,
    pub stderr: Option<String>,
    /// The turn was lost before the agent had its prompt, so its id may be used again.
    pub is_unsent: bool,
}

impl Ending {
    pub fn cancelled() -> Self {
        Self { stop_reason: stop_reason::CANCELLED.into(), error: None, stderr: None, is_unsent: false }
    }

    pub fn lost() -> Self {
        let error = "the workspace's pod or sidecar stopped before the turn ended; the prompt was not sent again";
        Self::with_error(stop_reason::LOST, error.into())
    }

    /// A history tells it from other losses only by this text, so the text must stay.
    pub fn unsent() -> Self {
        let error = "the workspace's pod or sidecar stopped before the agent got the prompt; it can be sent again \
                     under the same id";
        Self { is_unsent: true, ..Self::with_error(stop_reason::LOST, error.into()) }
    }

    pub fn failed(error: String) -> Self {
        Self::with_error(stop_reason::ERROR, error)
    }

    pub fn with_error(stop_reason: &str, error: String) -> Self {
        Self { stop_reason: stop_reason.into(), error: Some(cut(error, ERROR_BYTES)), stderr: None, is_unsent: false }
    }

    /// What a history's entry says. The workspace's programs can have edited it to any length.
    pub fn recorded(stop_reason: String, error: Option<String>, stderr: Option<String>) -> Self {
        let unsent = Self::unsent();
        if stop_reason == unsent.stop_reason && error == unsent.error {
            return unsent;
        }
        Self {
            stop_reason: cut(stop_reason, STOP_REASON_BYTES),
            error: error.map(|error| cut(error, ERROR_BYTES)),
            stderr: stderr.map(|stderr| cut(stderr, STDERR_BYTES)),
            is_unsent: false,
        }
    }

    /// What the agent's response to the prompt says.
    pub fn answered(response: &Value) -> Self {
        match response["stopReason"].as_str() {
            Some(reason) if reason.len() <= STOP_REASON_BYTES => {
                Self { stop_reason: reason.into(), error: None, stderr: None, is_unsent: false }
            }
            _ => Self::failed("the agent ended the turn without a stop reason".into()),
        }
    }
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        Self { stderr: failure.stderr, ..Self::failed(failure.message) }
    }
}

fn cut(mut text: String, bytes: usize) -> String {
    text.truncate(text.floor_char_boundary(bytes));
    text
}
