//! Other people's clients: xterm.js, and the official MCP and ACP SDKs.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::fixtures::repository;
use crate::output::Output;
use crate::program::program;

/// Runs a script of `tests/node`. `variables` are `NAME=value`.
pub async fn node(script: &str, variables: &[&str], arguments: &[&str], input: Value) -> Output {
    let script = repository(&format!("tests/node/{script}"));
    let command = [variables, &["node", &script], arguments].concat();
    program("env", &command, &input.to_string()).await.exits(0)
}

/// The state of an 80×24 xterm.js after these bytes.
pub async fn xterm(bytes: &[u8]) -> Value {
    let input = json!({"cols": 80, "rows": 24, "chunks": [BASE64_STANDARD.encode(bytes)]});
    node("xterm.mjs", &[], &[], input).await.json()
}
