//! The CustomResourceDefinitions: what the types derive, plus what a derive cannot say.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::access_broker::AccessBroker;
use crate::agent_session::AgentSession;
use crate::agent_task::AgentTask;
use crate::schema::{BROKER_NAME_LENGTH, DNS_LABEL};
use crate::shell::Shell;
use crate::template::WorkspaceTemplate;
use crate::workspace::Workspace;

/// Where the files go, relative to the repository.
pub const FOLDERS: [&str; 2] = ["crds", "charts/ptyard/files/crds"];

/// A column of `kubectl get`.
struct Column {
    name: &'static str,
    kind: &'static str,
    path: &'static str,
    /// Only `-o wide` shows it.
    wide: bool,
}

impl Column {
    const fn new(name: &'static str, kind: &'static str, path: &'static str) -> Self {
        Self { name, kind, path, wide: false }
    }

    const fn wide(self) -> Self {
        Self { wide: true, ..self }
    }

    fn definition(&self) -> Value {
        let mut definition = json!({"name": self.name, "type": self.kind, "jsonPath": self.path});
        if self.wide {
            definition["priority"] = json!(1);
        }
        definition
    }
}

const WORKSPACE: Column = Column::new("Workspace", "string", ".spec.workspace");
const PHASE: Column = Column::new("Phase", "string", ".status.phase");
const READY: Column = Column::new("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#);
const REASON: Column = Column::new("Reason", "string", r#".status.conditions[?(@.type=="Ready")].reason"#);
const TOKENS: Column = Column::new("Tokens", "integer", ".status.usage.totalTokens");
const COST: Column = Column::new("Cost", "string", ".status.usage.cost");
const BUDGET: Column = Column::new("Budget", "string", r#".status.conditions[?(@.type=="WithinBudget")].reason"#);
const AGE: Column = Column::new("Age", "date", ".metadata.creationTimestamp");

const WORKSPACE_COLUMNS: &[Column] = &[
    PHASE,
    READY,
    REASON,
    Column::new("Shells", "integer", ".status.shells"),
    Column::new("Agent", "string", ".status.agent.phase"),
    Column::new("Template", "string", ".spec.template").wide(),
    Column::new("Pod", "string", ".status.pod").wide(),
    Column::new("Claim", "string", ".status.volumeClaim").wide(),
    Column::new("Last used", "date", ".status.lastUsedAt").wide(),
    AGE,
    // After the released columns, which scripts read by position.
    TOKENS,
    COST,
    BUDGET,
];

const SHELL_COLUMNS: &[Column] = &[
    WORKSPACE,
    PHASE,
    Column::new("Exit", "integer", ".status.exitCode"),
    Column::new("Restarts", "integer", ".status.restarts"),
    Column::new("Busy", "boolean", ".status.busy"),
    Column::new("Clients", "integer", ".status.clients"),
    REASON,
    Column::new("Signal", "string", ".status.signal").wide(),
    Column::new("Directory", "string", ".status.cwd").wide(),
    Column::new("Session", "string", ".status.sessionId").wide(),
    AGE,
];

const AGENT_SESSION_COLUMNS: &[Column] = &[
    WORKSPACE,
    PHASE,
    Column::new("Turns", "integer", ".status.turns"),
    Column::new("Last stop", "string", ".status.lastStopReason"),
    TOKENS,
    Column::new("Progress", "date", ".status.lastProgressAt"),
    REASON,
    AGE,
];

const TEMPLATE_COLUMNS: &[Column] = &[
    READY,
    REASON,
    Column::new("Warm", "integer", ".spec.warm"),
    Column::new("Claimable", "integer", ".status.ready"),
    AGE,
];

const BROKER_COLUMNS: &[Column] =
    &[READY, REASON, Column::new("Pods", "integer", ".status.pods"), TOKENS, COST, BUDGET, AGE];

const TASK_COLUMNS: &[Column] = &[
    PHASE,
    Column::new("Reason", "string", ".status.reason"),
    Column::new("Attempts", "integer", ".status.attempts"),
    Column::new("Changes", "string", ".status.changes.summary"),
    COST,
    Column::new("Branch", "string", ".status.branch"),
    AGE,
    Column::new("Template", "string", ".spec.template").wide(),
    Column::new("Priority", "integer", ".spec.priority").wide(),
    TOKENS.wide(),
    Column::new("Pull request", "string", ".status.pullRequest").wide(),
];

/// Each file's name and text.
pub fn files() -> Vec<(String, String)> {
    let prefixed_by_workspace = json!({
        "rule": "!self.metadata.name.contains('.') || self.metadata.name.startsWith(self.spec.workspace + '.')",
        "message": "a name with a dot must start with its workspace's name and the dot",
    });

    vec![
        file::<Workspace>(&dns_label(63), WORKSPACE_COLUMNS),
        file::<Shell>(&prefixed_by_workspace, SHELL_COLUMNS),
        file::<AgentSession>(&prefixed_by_workspace, AGENT_SESSION_COLUMNS),
        file::<WorkspaceTemplate>(&dns_label(63), TEMPLATE_COLUMNS),
        file::<AccessBroker>(&dns_label(BROKER_NAME_LENGTH), BROKER_COLUMNS),
        file::<AgentTask>(&dns_label(63), TASK_COLUMNS),
    ]
}

fn dns_label(length: usize) -> Value {
    json!({
        "rule": format!("size(self.metadata.name) <= {length} && self.metadata.name.matches('{DNS_LABEL}')"),
        "message": format!("the name must be a DNS label: at most {length} lower-case letters, digits and '-', with no dots"),
    })
}

fn file<K: CustomResourceExt>(name_rule: &Value, columns: &[Column]) -> (String, String) {
    let mut crd = json!(K::crd());
    let version = &mut crd["spec"]["versions"][0];
    version["additionalPrinterColumns"] = columns.iter().map(Column::definition).collect();

    let root = &mut version["schema"]["openAPIV3Schema"];
    root["x-kubernetes-validations"] = json!([name_rule]);
    // Until the operator has looked, kstatus must see work in progress.
    root["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    if root["properties"]["spec"].get("required").is_none() {
        root["properties"]["spec"]["default"] = json!({});
    }

    tidy(&mut crd);
    // Otherwise the order would depend on whether another crate in the build turns on serde_json's `preserve_order`.
    crd.sort_all_objects();

    let yaml = serde_saphyr::to_string(&crd).expect("JSON can be written as YAML");
    let name = format!("{}.yaml", K::crd_name());
    (name, format!("# Generated from the types in crates/api/ by `make crds`.\n{yaml}"))
}

/// Drops what the API server would drop, which GitOps tools would report as drift for ever, and formats that it warns
/// about.
fn tidy(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, value| is_kept(key, value));
            for value in fields.values_mut() {
                tidy(value);
            }
        }
        Value::Array(items) => {
            items.retain(|item| !item.is_null());
            for item in items {
                tidy(item);
            }
        }
        Value::Number(number) => {
            if let Some(float) = number.as_f64()
                && float.fract() == 0.0
            {
                *value = json!(float as i64);
            }
        }
        _ => {}
    }
}

fn is_kept(key: &str, value: &Value) -> bool {
    match (key, value) {
        ("format", Value::String(format)) => !format.starts_with("uint"),
        ("nullable", Value::Bool(_)) | (_, Value::Null) => false,
        (_, Value::Array(items)) => !items.is_empty(),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_committed_files_are_current() {
        for folder in FOLDERS {
            let folder = format!("{}/../../{folder}", env!("CARGO_MANIFEST_DIR"));
            assert_eq!(fs::read_dir(&folder).unwrap().count(), files().len(), "{folder} has other files");

            for (name, text) in files() {
                let committed = fs::read_to_string(format!("{folder}/{name}")).unwrap();
                assert!(committed == text, "{folder}/{name} is stale: run `make crds`");
            }
        }
    }
}
