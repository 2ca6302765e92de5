//! JSON-RPC 2.0 messages, to and from both the agent and attached clients.
//!
//! Ids, parameters and results stay raw JSON, so that fields and methods that we do not know pass through. A message
//! can be 16 MiB long, so its parts are moved and never copied.

use agent_client_protocol_schema::v1::{Error, ErrorCode};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use crate::json;

/// A response's `result`, or its `error` object.
pub type Outcome = Result<Value, Value>;

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Response { id: Value, outcome: Outcome },
}

#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error(transparent)]
    NotJson(#[from] serde_json::Error),
    #[error("the JSON value is not a JSON-RPC message")]
    NotAMessage,
}

impl Message {
    /// Reads one message. It may lack the `jsonrpc` member, and have a null `error` beside its `result`.
    pub fn parse(bytes: &[u8]) -> Result<Self, ParseError> {
        Self::from_value(serde_json::from_slice(bytes)?)
    }

    pub(crate) fn from_value(value: Value) -> Result<Self, ParseError> {
        let Value::Object(mut fields) = value else {
            return Err(ParseError::NotAMessage);
        };
        let id = fields.remove("id");
        let method = fields.remove("method");
        let params = fields.remove("params").unwrap_or_else(|| json!({}));

        match (id, method) {
            (Some(id), Some(Value::String(method))) => Ok(Self::Request { id, method, params }),
            (None, Some(Value::String(method))) => Ok(Self::Notification { method, params }),
            (Some(id), None) => {
                let outcome = match fields.remove("error") {
                    None | Some(Value::Null) => Ok(fields.remove("result").ok_or(ParseError::NotAMessage)?),
                    Some(error) => Err(error),
                };
                Ok(Self::Response { id, outcome })
            }
            _ => Err(ParseError::NotAMessage),
        }
    }

    pub(crate) fn request(id: u64, method: &str, params: Value) -> Self {
        Self::Request { id: id.into(), method: method.into(), params }
    }

    pub(crate) fn notification(method: &str, params: Value) -> Self {
        Self::Notification { method: method.into(), params }
    }

    /// The response to a request that cannot be served now.
    pub fn internal_error(id: Value, message: String) -> Self {
        Self::Response { id, outcome: Err(error(ErrorCode::InternalError, message)) }
    }

    /// The response to a request that nobody serves.
    pub fn method_not_found(id: Value, method: &str) -> Self {
        let error = error(ErrorCode::MethodNotFound, format!("method not found: {method}"));
        Self::Response { id, outcome: Err(error) }
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("jsonrpc", "2.0")?;

        match self {
            Self::Request { id, method, params } => {
                map.serialize_entry("id", id)?;
                map.serialize_entry("method", method)?;
                map.serialize_entry("params", params)?;
            }
            Self::Notification { method, params } => {
                map.serialize_entry("method", method)?;
                map.serialize_entry("params", params)?;
            }
            Self::Response { id, outcome } => {
                map.serialize_entry("id", id)?;
                match outcome {
                    Ok(result) => map.serialize_entry("result", result)?,
                    Err(error) => map.serialize_entry("error", error)?,
                }
            }
        }
        map.end()
    }
}

/// An error object of our own.
pub(crate) fn error(code: ErrorCode, message: impl Into<String>) -> Value {
    json::write(&Error::new(code.into(), message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_read_leniently_and_written_in_full() {
        let cases = [
            (r#"{"id":"a","method":"m"}"#, r#"{"jsonrpc":"2.0","id":"a","method":"m","params":{}}"#),
            (r#"{"id":1.5,"method":"m","params":[]}"#, r#"{"jsonrpc":"2.0","id":1.5,"method":"m","params":[]}"#),
            (r#"{"method":"m","params":{"x":1}}"#, r#"{"jsonrpc":"2.0","method":"m","params":{"x":1}}"#),
            (r#"{"id":1,"result":null,"error":null}"#, r#"{"jsonrpc":"2.0","id":1,"result":null}"#),
            (r#"{"id":null,"error":"odd"}"#, r#"{"jsonrpc":"2.0","id":null,"error":"odd"}"#),
        ];
        for (read, written) in cases {
            let message = Message::parse(read.as_bytes()).unwrap();
            assert_eq!(serde_json::to_string(&message).unwrap(), written);
        }
    }

    #[test]
    fn other_json_is_not_a_message() {
        for text in ["[1,2,3]", "{}", r#"{"id":1}"#, r#"{"id":1,"method":7}"#] {
            assert!(matches!(Message::parse(text.as_bytes()), Err(ParseError::NotAMessage)), "{text}");
        }
        assert!(matches!(Message::parse(b"{"), Err(ParseError::NotJson(_))));
    }
}
