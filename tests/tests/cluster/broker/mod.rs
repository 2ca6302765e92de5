//! Workspaces with an AccessBroker: the real opencode, SDKs, git, Gitea, pip and npm. Only the model is scripted.

mod budgets;
mod egress;
mod git;
mod keys;
mod lifecycle;
mod providers;

use ptyard_tests::*;
use serde_json::{Value, json};

/// A model call by a program of the workspace's, which prints the answer and its status.
const CALL: &str = r#"curl -s -w ' %{http_code}' $ANTHROPIC_BASE_URL/v1/messages \
    -d '{"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "say hello"}]}'"#;

/// The real opencode with a broker. All that it is told is a model's name.
fn with_opencode(model: &str) -> Value {
    json!({"broker": "team", "agent": {"config": {"model": model}, "permissions": {"default": "Allow"}}})
}

/// The condition's message, once it has this reason.
async fn message(ns: &Namespace, workspace: &str, kind: &str, reason: &str) -> String {
    let workspace = ns.until("Workspace", workspace, |it| condition(it, kind)["reason"] == reason).await;
    condition(&workspace, kind)["message"].as_str().unwrap().into()
}
