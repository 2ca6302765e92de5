//! The CustomResourceDefinitions: what the types derive, plus what a derive cannot say.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::schema::DNS_LABEL;
use crate::{AgentSession, Shell, Workspace, WorkspaceTemplate};

/// Where the files go, relative to the repository.
pub const FOLDERS: [&str; 2] = ["crds", "charts/ptyard/files/crds"];

const READY: &str = ".status.conditions[?(@.type==\"Ready\")]";

/// A column's name, type and path, and whether only `-o wide` shows it.
type Column<'a> = (&'a str, &'a str, &'a str, bool);

/// Each file's name and text.
pub fn files() -> Vec<(String, String)> {
    let label = json!({
        "rule": format!("size(self.metadata.name) <= 63 && self.metadata.name.matches('{DNS_LABEL}')"),
        "message": "the name must be a DNS label: at most 63 lower-case letters, digits and '-', with no dots",
    });
    let dotted = json!({
        "rule": "!self.metadata.name.contains('.') || self.metadata.name.startsWith(self.spec.workspace + '.')",
        "message": "a name with a dot must start with its workspace's name and the dot",
    });
    let (ready, reason) = (format!("{READY}.status"), format!("{READY}.reason"));
    let (ready, reason) = (("Ready", "string", ready.as_str(), false), ("Reason", "string", reason.as_str(), false));
    let (workspace, phase) =
        (("Workspace", "string", ".spec.workspace", false), ("Phase", "string", ".status.phase", false));

    let workspaces = [
        phase,
        ready,
        reason,
        ("Shells", "integer", ".status.shells", false),
        ("Agent", "string", ".status.agent.phase", false),
        ("Template", "string", ".spec.template", true),
        ("Pod", "string", ".status.pod", true),
        ("Claim", "string", ".status.volumeClaim", true),
        ("Last used", "date", ".status.lastUsedAt", true),
    ];
    let shells = [
        workspace,
        phase,
        ("Exit", "integer", ".status.exitCode", false),
        ("Restarts", "integer", ".status.restarts", false),
        ("Busy", "boolean", ".status.busy", false),
        ("Clients", "integer", ".status.clients", false),
        ("Signal", "string", ".status.signal", true),
        ("Directory", "string", ".status.cwd", true),
        ("Session", "string", ".status.sessionId", true),
    ];
    let sessions = [
        workspace,
        phase,
        ("Turns", "integer", ".status.turns", false),
        ("Last stop", "string", ".status.lastStopReason", false),
        ("Tokens", "integer", ".status.usage.totalTokens", false),
        ("Progress", "date", ".status.lastProgressAt", false),
    ];
    let templates =
        [ready, reason, ("Warm", "integer", ".spec.warm", false), ("Claimable", "integer", ".status.ready", false)];
    vec![
        file::<Workspace>(&label, &workspaces),
        file::<Shell>(&dotted, &shells),
        file::<AgentSession>(&dotted, &sessions),
        file::<WorkspaceTemplate>(&label, &templates),
    ]
}

fn file<K: CustomResourceExt>(name_rule: &Value, columns: &[Column<'_>]) -> (String, String) {
    let mut crd = json!(K::crd());
    let version = &mut crd["spec"]["versions"][0];
    let columns = columns.iter().chain(&[("Age", "date", ".metadata.creationTimestamp", false)]);
    let column = |(name, kind, path, wide): &Column<'_>| {
        let mut column = json!({"name": name, "type": kind, "jsonPath": path});
        if *wide {
            column["priority"] = json!(1);
        }
        column
    };
    version["additionalPrinterColumns"] = columns.map(column).collect();

    let root = &mut version["schema"]["openAPIV3Schema"];
    root["x-kubernetes-validations"] = json!([name_rule]);
    // Until the operator has looked, kstatus must see work in progress.
    root["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    if root["properties"]["spec"].get("required").is_none() {
        root["properties"]["spec"]["default"] = json!({});
    }
    tidy(&mut crd);
    crd.sort_all_objects();
    let text = serde_saphyr::to_string(&crd).expect("JSON can be written as YAML");
    (format!("{}.yaml", K::crd_name()), format!("# Generated from the types in api/ by `make crds`.\n{text}"))
}

/// Drops what the API server would drop, which GitOps tools would report as drift for ever, and formats that it warns about.
fn tidy(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, value| match (key.as_str(), &*value) {
                ("format", Value::String(format)) => !format.starts_with("uint"),
                ("nullable", Value::Bool(_)) | (_, Value::Null) => false,
                (_, Value::Array(items)) => !items.is_empty(),
                _ => true,
            });
            fields.values_mut().for_each(tidy);
        }
        Value::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(tidy);
        }
        Value::Number(number) => {
            *value =
                number.as_f64().filter(|float| float.fract() == 0.0).map_or(value.clone(), |whole| json!(whole as i64))
        }
        _ => {}
    }
}

#[test]
fn the_committed_files_are_current() {
    for folder in FOLDERS.map(|folder| format!("{}/../../{folder}", env!("CARGO_MANIFEST_DIR"))) {
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), files().len(), "{folder} has other files");
        for (name, text) in files() {
            assert!(
                std::fs::read_to_string(format!("{folder}/{name}")).unwrap() == text,
                "{folder}/{name} is stale: run `make crds`"
            );
        }
    }
}
