//! Workspace specs for the two agents under test: the real opencode with a scripted model, and a scripted agent.

use serde_json::{Value, json};

use crate::fixtures::repository;
use crate::namespace::Namespace;

pub async fn opencode(permissions: Value) -> Value {
    let service = Namespace::existing("ptyard-model").await.get("Service", "scripted-model").await;
    let model_host = service["spec"]["clusterIP"].as_str().unwrap();

    let config = std::fs::read_to_string(repository("hack/scripted-model/opencode.json")).unwrap();
    let config: Value = serde_json::from_str(&config.replace("MODEL_HOST", model_host)).unwrap();

    let offline = ["DISABLE_MODELS_FETCH", "DISABLE_LSP_DOWNLOAD", "DISABLE_DEFAULT_PLUGINS", "PURE"];
    let env = offline.map(|name| json!({"name": format!("OPENCODE_{name}"), "value": "1"}));
    json!({"env": env, "agent": {"config": config, "permissions": permissions}})
}

/// `tests/agent/agent.py` documents its flags and what it does with a prompt.
pub fn scripted(flags: &[&str]) -> Value {
    let source = std::fs::read_to_string(repository("tests/agent/agent.py")).unwrap();
    let command = [&["python3", "-c", &source], flags].concat();
    json!({"agent": {"command": command}})
}
