//! What the API server asks an aggregated API about itself.

use ptyard_protocol::{GROUP, PREFIX, VERSION};
use serde_json::{Value, json};

/// Subresources only: with nothing to list, neither `kubectl get` nor a namespace's deletion calls the gateway.
const RESOURCES: [(&str, &str, &[&str]); 9] = [
    ("agentsessions/attach", "AgentSessionAttach", &["create", "get"]),
    ("agentsessions/exec", "AgentSessionExec", &["create"]),
    ("agentsessions/log", "AgentSessionLog", &["get"]),
    ("shells/attach", "ShellAttach", &["create", "get"]),
    ("shells/exec", "ShellExec", &["create"]),
    ("shells/log", "ShellLog", &["get"]),
    ("workspaces/exec", "WorkspaceExec", &["create"]),
    ("workspaces/log", "WorkspaceLog", &["get"]),
    ("workspaces/proxy", "WorkspaceProxy", &["create", "delete", "get", "update"]),
];

pub fn document(path: &str) -> Option<Value> {
    let (group_version, info) =
        (format!("{GROUP}/{VERSION}"), json!({"title": "ptyard session API", "version": VERSION}));
    let version = json!({"groupVersion": group_version, "version": VERSION});
    let group = json!({"kind": "APIGroup", "apiVersion": "v1", "name": GROUP, "versions": [version], "preferredVersion": version});
    let resource = |(name, kind, verbs): &(&str, &str, &[&str])| json!({"name": name, "singularName": "", "namespaced": true, "kind": kind, "verbs": verbs});
    Some(match path.trim_end_matches('/') {
        "/apis" => json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": [group]}),
        PREFIX => {
            let resources: Vec<_> = RESOURCES.iter().map(resource).collect();
            json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": group_version, "resources": resources})
        }
        "/openapi/v2" => json!({"swagger": "2.0", "info": info, "paths": {}}),
        "/openapi/v3" => json!({"paths": {&PREFIX[1..]: {"serverRelativeURL": format!("/openapi/v3{PREFIX}")}}}),
        other if other.strip_prefix("/openapi/v3") == Some(PREFIX) => {
            json!({"openapi": "3.0.0", "info": info, "paths": {}})
        }
        other if other.strip_prefix("/apis/") == Some(GROUP) => group,
        _ => return None,
    })
}
