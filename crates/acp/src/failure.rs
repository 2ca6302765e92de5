//! Why the agent could not do what was asked of it.

use agent_client_protocol_schema::v1::ErrorCode;
use ptyard_protocol::ApiError;
use serde_json::{Value, json};

use crate::{json, rpc};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub message: String,
    /// The end of the agent's stderr, where it died.
    pub stderr: Option<String>,
    /// The agent's own error object, where it answered with one.
    pub error: Option<Value>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), stderr: None, error: None }
    }

    /// The agent answered with this error object. Agents often put the useful part in `data`.
    pub fn from_rpc(error: Value) -> Self {
        let message = error["message"].as_str().unwrap_or("the agent answered with an error");
        let data = &error["data"];
        let details = data.as_str().or(data["message"].as_str()).or(data["details"].as_str());

        let message = match details {
            Some(details) if !message.contains(details) => format!("{message}: {details}"),
            _ => message.to_owned(),
        };
        Self { message, stderr: None, error: Some(error) }
    }

    /// The error object for an ACP client.
    pub(crate) fn into_rpc(self) -> Value {
        if let Some(error) = self.error {
            return error;
        }
        let mut error = rpc::error(ErrorCode::InternalError, self.message);
        json::set(&mut error, "data", json!({"stderr": self.stderr}));
        error
    }
}

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> Self {
        let message = match failure.stderr {
            Some(stderr) => format!("{}; its stderr ends:\n{stderr}", failure.message),
            None => failure.message,
        };
        Self::new(422, "AgentFailed", message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agents_error_becomes_a_sentence_and_reaches_clients_unchanged() {
        let cases = [
            (json!({"message": "failed"}), "failed"),
            (json!({"message": "failed", "data": "no key"}), "failed: no key"),
            (json!({"message": "failed", "data": {"message": "no key"}}), "failed: no key"),
            (json!({"message": "failed", "data": {"details": "no key"}}), "failed: no key"),
            (json!({"message": "failed: no key", "data": "no key"}), "failed: no key"),
            (json!(7), "the agent answered with an error"),
        ];
        for (error, sentence) in cases {
            let failure = Failure::from_rpc(error.clone());
            assert_eq!(failure.message, sentence);
            assert_eq!(failure.into_rpc(), error);
        }
    }
}
