//! The attach protocol and the read-only views of a terminal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::ApiError;
use crate::limits;
use crate::skip::is_false;

/// The WebSocket subprotocol.
pub const SUBPROTOCOL: &str = "v1.ptyard.dev";

/// A browser offers this, with a ticket behind it, as a second subprotocol.
pub const TICKET_PREFIX: &str = "ticket.ptyard.dev.";

/// The answer of `attach/ticket` and `log/ticket`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ticket {
    pub ticket: String,
    /// In RFC 3339 form.
    pub expires_at: String,
}

/// WebSocket close codes.
pub mod close {
    /// The process ended. An `exit` frame came first.
    pub const EXITED: u16 = 1000;
    /// The connection ended and the session did not. Reconnect with the offset.
    pub const TRY_AGAIN: u16 = 1013;
    /// The caller no longer has the right to this stream.
    pub const REVOKED: u16 = 4403;
    /// The session is gone and nobody saw it exit.
    pub const LOST: u16 = 4410;
}

/// A terminal's size in cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Default for Size {
    fn default() -> Self {
        Self { cols: 80, rows: 24 }
    }
}

impl Size {
    /// The size, if a terminal can have it.
    pub fn checked(self) -> Result<Self, ApiError> {
        if self == self.clamped() {
            return Ok(self);
        }

        let Self { cols, rows } = self;
        Err(ApiError::bad_request(format!(
            "a terminal cannot be {cols}x{rows}: cols must be 1 to {} and rows 1 to {}",
            limits::COLS,
            limits::ROWS
        )))
    }

    /// The nearest size that a terminal can have.
    pub fn clamped(self) -> Self {
        Self { cols: self.cols.clamp(1, limits::COLS), rows: self.rows.clamp(1, limits::ROWS) }
    }
}

/// The query of `attach` and `log/watch`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AttachQuery {
    /// Attach to this session and no other.
    pub session_id: Option<String>,
    /// Resume at this byte.
    pub offset: Option<u64>,
    /// With `rows`, a writer's size. It applies before the snapshot is drawn.
    pub cols: Option<u16>,
    pub rows: Option<u16>,
    /// Any name for this writer. With one, its input is counted, so that it can resume that exactly too.
    pub client_id: Option<String>,
}

/// A text frame from the server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ServerFrame {
    /// Always first. `offset` numbers the next binary byte.
    Hello {
        session_id: String,
        offset: u64,
        cols: u16,
        rows: u16,
        /// With a `clientId`: how many bytes of that client's input have been taken.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        input_offset: Option<u64>,
    },
    /// With a `clientId`: its input has been taken up to here. Sent at least every 64 KiB.
    Ack {
        input_offset: u64,
    },
    /// Escape sequences that redraw the terminal as it is at `offset`, which numbers the next binary byte.
    Snapshot {
        data: String,
        offset: u64,
    },
    Resize {
        cols: u16,
        rows: u16,
    },
    /// Follows the last byte of output.
    Exit {
        exit_code: Option<i32>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signal: Option<String>,
    },
    /// Something that a person should know, such as that a drain is waiting. It is not part of the output.
    Notice {
        message: String,
    },
    /// A client's frame was refused. The stream goes on.
    Error {
        message: String,
    },
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// A text frame from the client.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ClientFrame {
    Resize {
        cols: u16,
        rows: u16,
    },
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// The query of `log` and `log/screen`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct LogQuery {
    /// The current session, or the one before it. Default: the current one.
    pub session_id: Option<String>,
    /// Start at this byte. Default: the oldest that is kept.
    pub offset: Option<u64>,
    /// The terminal's own bytes, not plain text.
    #[serde(skip_serializing_if = "is_false")]
    pub raw: bool,
    /// Keep sending until the session ends.
    #[serde(skip_serializing_if = "is_false")]
    pub follow: bool,
}

/// The query of `log/cast`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CastQuery {
    /// Default: the current session.
    pub session_id: Option<String>,
}

/// The content type of `log/cast`.
pub const CAST_TYPE: &str = "application/x-asciicast";

/// The answer of `log/screen`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Screen {
    pub session_id: String,
    /// The visible rows, each ending in a newline, without trailing blanks or trailing empty rows.
    pub text: String,
    pub cols: u16,
    pub rows: u16,
    /// Counted from 0.
    pub cursor_col: u16,
    pub cursor_row: u16,
    /// Whether a full-screen program has switched to the alternate screen.
    pub alternate: bool,
    pub offset: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_use_the_documented_keys() {
        let hello = ServerFrame::Hello { session_id: "s".into(), offset: 7, cols: 80, rows: 24, input_offset: None };
        let text = r#"{"type":"hello","sessionId":"s","offset":7,"cols":80,"rows":24}"#;
        assert_eq!(serde_json::to_string(&hello).unwrap(), text);
    }

    #[test]
    fn unknown_frames_and_fields_are_ignored() {
        assert_eq!(serde_json::from_str::<ServerFrame>(r#"{"type":"new","a":1}"#).unwrap(), ServerFrame::Unknown);

        let resize = serde_json::from_str::<ClientFrame>(r#"{"type":"resize","cols":1,"rows":2,"dpi":3}"#).unwrap();
        assert_eq!(resize, ClientFrame::Resize { cols: 1, rows: 2 });
    }
}
