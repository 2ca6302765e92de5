//! What a tool answers, and how much of it.

use rmcp::model::{ContentBlock, IntoContents};

/// A model's context is small, so this is far below the API's default.
pub const DEFAULT_MAX_BYTES: usize = 12 * 1024;
/// Many MCP clients give up on a call after a minute.
pub const DEFAULT_TIMEOUT_MS: u64 = 50_000;

pub type Reply = Result<String, ToolError>;

/// It goes to the model as the tool's result, where the model can act on it, and not as an error of the protocol.
#[derive(Debug, PartialEq)]
pub struct ToolError(pub String);

impl From<ptyard_client::Error> for ToolError {
    fn from(error: ptyard_client::Error) -> Self {
        Self(error.to_string())
    }
}

impl IntoContents for ToolError {
    fn into_contents(self) -> Vec<ContentBlock> {
        self.0.into_contents()
    }
}

/// Cuts a text that is too long, and says so.
pub fn truncate(text: String, max_bytes: Option<usize>) -> String {
    let end = text.floor_char_boundary(max_bytes.unwrap_or(DEFAULT_MAX_BYTES));
    if end == text.len() {
        return text;
    }
    format!("{}\n[{} more bytes; raise maxBytes to see them]", &text[..end], text.len() - end)
}
