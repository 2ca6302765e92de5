//! One TCP connection to a pod's loopback, as one WebSocket: `workspaces/{name}/proxy/ports/{port}`.
//!
//! Binary frames are the connection's bytes. The server closes with 1000 once both sides have sent `eof`. Any other
//! end is a reset.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The close code once both directions have ended in order.
pub const FINISHED: u16 = 1000;
/// The close code for a TCP connection that broke.
pub const RESET: u16 = 1011;
/// The most that either end puts in one frame.
pub const PIECE: usize = 64 * 1024;

/// A text frame of a tunnel, in either direction.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum TunnelFrame {
    /// The sender has no more bytes, and still reads.
    Eof,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

impl TunnelFrame {
    pub fn is_eof(text: &str) -> bool {
        matches!(serde_json::from_str(text), Ok(Self::Eof))
    }
}
