//! Tables for the decision: what a call to the Shell `demo` does, for each state of the cluster.

mod archive;
mod tasks;

use std::sync::Arc;

use ptyard_protocol::routes::Operation;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::decision::{Destination, Obstacle, destination, subject_uid};
use super::query::Query;
use super::view::{Subject, View};

/// What a call should come to, with a part of the message.
#[derive(Debug)]
enum Expected {
    Forward,
    Wake,
    Wait(&'static str),
    Refuse(u16, &'static str),
}

use Expected::{Forward, Refuse, Wait, Wake};

const TIME: &str = "2025-01-01T00:00:00Z";
const NOT_FOUND: Expected = Refuse(404, "shells \"demo\" not found in the namespace \"n\"");

#[track_caller]
fn check(case: &str, query: &Query, view: &View, expected: Expected) {
    let outcome = destination(query, view);

    let is_expected = match (&outcome, &expected) {
        (Ok(_), Forward) | (Err(Obstacle::Wake(_)), Wake) => true,
        (Err(Obstacle::Wait(cause)), Wait(text)) => cause.contains(text),
        (Err(Obstacle::Refuse(error)), Refuse(code, text)) => error.code == *code && error.message.contains(text),
        _ => false,
    };
    assert!(is_expected, "{case}: expected {expected:?}, got {outcome:?}");
}

fn query(operation: Operation) -> Query {
    Query {
        namespace: "n".into(),
        name: "demo".into(),
        route: operation.route(),
        uid: None,
        task_uid: None,
        workspace: None,
        resumes: false,
        session_id: None,
        archived: false,
        capability: None,
    }
}

fn run() -> Query {
    query(Operation::ShellRun)
}

fn resume() -> Query {
    Query { resumes: true, ..query(Operation::ShellAttach) }
}

/// An object, changed by something like a merge patch.
fn object<K: DeserializeOwned>(mut base: Value, patch: Value) -> Arc<K> {
    fn merge(base: &mut Value, patch: Value) {
        match patch {
            Value::Object(fields) => {
                for (key, value) in fields {
                    merge(&mut base[key], value);
                }
            }
            other => *base = other,
        }
    }

    merge(&mut base, patch);
    Arc::new(serde_json::from_value(base).unwrap())
}

fn owned_by(uid: &str) -> Value {
    json!([{"apiVersion": "ptyard.dev/v1alpha1", "kind": "Workspace", "name": "demo", "uid": uid}])
}

/// A patch for a status in which `Ready` is false, and the condition `kind` is true.
fn unready(phase: &str, kind: &str, message: &str) -> Value {
    let conditions = [condition("Ready", "False", message), condition(kind, "True", message)];
    json!({"status": {"phase": phase, "conditions": conditions}})
}

fn condition(kind: &str, status: &str, message: &str) -> Value {
    json!({"type": kind, "status": status, "reason": "Any", "message": message, "lastTransitionTime": TIME})
}

fn phase(phase: &str) -> Value {
    json!({"status": {"phase": phase}})
}

fn annotated(key: &str, mut patch: Value) -> Value {
    patch["metadata"]["annotations"][key] = json!("now");
    patch
}

/// A running workspace with its pod, and no Shell.
fn workspace_view(patch: Value) -> View {
    let workspace = json!({
        "metadata": {"namespace": "n", "name": "demo", "uid": "workspace-1", "generation": 1},
        "spec": {},
        "status": {"observedGeneration": 1, "phase": "Running", "pod": "ws-demo", "bootId": "boot-1"},
    });

    View { workspace: Some(object(workspace, patch)), pod: Some(object(pod(), json!({}))), ..View::default() }
}

fn pod() -> Value {
    json!({"metadata": {"uid": "pod-1", "ownerReferences": owned_by("workspace-1")}, "status": {"podIP": "10.0.0.1"}})
}

/// That workspace with a running Shell.
fn shell_view(workspace_patch: Value, shell_patch: Value) -> View {
    let shell = json!({
        "metadata": {"name": "demo", "uid": "shell-1", "generation": 1, "ownerReferences": owned_by("workspace-1")},
        "spec": {"workspace": "demo"},
        "status": {"observedGeneration": 1, "phase": "Running", "bootId": "boot-1", "sessionId": "session-1"},
    });

    View { subject: Some(Subject::Shell(object(shell, shell_patch))), ..workspace_view(workspace_patch) }
}

#[test]
fn a_call_goes_to_the_workspaces_pod_under_its_objects_uid() {
    let view = shell_view(json!({"status": {"stopsWhenIdle": true}}), json!({}));

    let Destination { uid, address, may_sleep } = destination(&run(), &view).unwrap();
    assert_eq!(uid, "shell-1");
    assert_eq!(address.pod_uid, "pod-1");
    assert_eq!(address.ip.to_string(), "10.0.0.1");
    assert!(may_sleep);
}

#[test]
fn a_missing_default_shell_is_waited_for_unless_the_workspace_says_why_not() {
    let cases = [
        ("just created", json!({"status": {"observedGeneration": -1}}), Wait("has not acted")),
        ("no status at all", json!({"status": null}), Wait("has not acted")),
        ("running, and the shell was deleted", json!({}), Wait("has not been made yet")),
        ("over a quota", unready("Running", "Reconciling", "exceeded quota"), Wait("exceeded quota")),
        ("the shell was refused", unready("Running", "Stalled", "denied by policy"), Refuse(409, "denied by policy")),
        ("the spec is invalid", unready("Failed", "Stalled", "bad podTemplate"), Refuse(409, "bad podTemplate")),
        ("suspended", phase("Suspended"), Refuse(409, "is suspended")),
        ("expired", phase("Expired"), Refuse(410, "has expired")),
        ("asleep", phase("Sleeping"), Wake),
        ("none is wanted", json!({"spec": {"defaultShell": false}}), NOT_FOUND),
        ("being deleted", json!({"metadata": {"deletionTimestamp": TIME}}), NOT_FOUND),
    ];

    for (case, workspace, expected) in cases {
        check(case, &run(), &workspace_view(workspace), expected);
    }
}

#[test]
fn a_failed_setup_does_not_keep_the_default_shell_from_being_made() {
    let mut workspace = unready("Running", "Stalled", "the setup failed");
    workspace["status"]["conditions"][0]["reason"] = json!("SetupFailed");

    check("failed setup", &run(), &workspace_view(workspace), Wait("has not been made yet"));
}

#[test]
fn a_refusal_of_an_earlier_spec_does_not_end_the_wait() {
    let mut edited = unready("Running", "Stalled", "denied by policy");
    edited["metadata"]["generation"] = json!(2);

    check("edited", &run(), &workspace_view(edited), Wait("has not acted"));
}

#[test]
fn the_template_decides_on_a_default_shell_where_the_workspace_does_not() {
    let cases = [
        ("the template is missing", None, None, Wait("has not been made yet")),
        ("neither says", None, Some(json!({})), Wait("has not been made yet")),
        ("the template wants none", None, Some(json!({"defaultShell": false})), NOT_FOUND),
        ("the workspace wants one", Some(true), Some(json!({"defaultShell": false})), Wait("has not been made yet")),
        ("the workspace wants none", Some(false), Some(json!({"defaultShell": true})), NOT_FOUND),
    ];

    for (case, own, defaults, expected) in cases {
        let mut view = workspace_view(json!({"spec": {"template": "t", "defaultShell": own}}));
        if let Some(defaults) = defaults {
            view.template = Some(object(json!({"metadata": {}, "spec": {"workspace": defaults}}), json!({})));
        }
        check(case, &run(), &view, expected);
    }
}

#[test]
fn what_nobody_will_make_is_not_found() {
    let workspace = workspace_view(json!({}));
    let by_uid = Query { uid: Some("shell-1".into()), ..run() };

    check("no workspace of its name", &run(), &View::default(), NOT_FOUND);
    check("a shell that the caller has seen", &by_uid, &workspace, NOT_FOUND);
    check("a session to come back to", &resume(), &workspace, NOT_FOUND);
    check("a conversation", &query(Operation::ConversationPrompt), &workspace, Refuse(404, "agentsessions \"demo\""));
    check("a workspace", &query(Operation::Files), &View::default(), Refuse(404, "workspaces \"demo\""));
}

#[test]
fn a_shell_left_by_an_earlier_workspace_of_the_name_takes_no_call() {
    let leftover = json!({"metadata": {"ownerReferences": owned_by("workspace-0")}, "status": {"phase": "Exited"}});

    check("leftover", &run(), &shell_view(json!({}), leftover), Wait("earlier workspace"));
}

#[test]
fn a_ticket_waits_for_its_object_and_for_nothing_else() {
    let ticket = query(Operation::ShellAttachTicket);

    assert!(matches!(subject_uid(&ticket, &workspace_view(json!({}))), Err(Obstacle::Wait(_))));
    assert_eq!(subject_uid(&ticket, &shell_view(phase("Suspended"), json!({}))).unwrap(), "shell-1");
}

#[test]
fn the_workspaces_state_comes_before_the_shells() {
    let log = || query(Operation::ShellLog);
    let cases = [
        ("an edit is pending", run(), json!({"metadata": {"generation": 2}}), Wait("has not acted")),
        ("a restart is pending", run(), annotated("ptyard.dev/restartedAt", json!({})), Wait("has not acted")),
        ("the sidecar has not reported", run(), json!({"status": {"bootId": null}}), Wait("workspace \"demo\"")),
        ("suspended", run(), phase("Suspended"), Refuse(409, "is suspended")),
        ("suspended, on resuming", resume(), phase("Suspended"), Refuse(410, "has no pod")),
        ("expired", run(), phase("Expired"), Refuse(410, "has expired")),
        (
            "deleted",
            run(),
            json!({"status": {"phase": "Expired", "filesDeleted": true}}),
            Refuse(410, "files are gone"),
        ),
        ("asleep", run(), phase("Sleeping"), Wake),
        ("asked to wake", run(), annotated("ptyard.dev/wakeAt", phase("Sleeping")), Wait("workspace \"demo\"")),
        ("asleep, for a log", log(), phase("Sleeping"), Refuse(409, "is asleep")),
        ("asleep, on resuming", resume(), phase("Sleeping"), Refuse(410, "has no pod")),
        ("failed for good", run(), unready("Failed", "Stalled", "no such image"), Refuse(409, "no such image")),
        ("a failed setup can be repaired", run(), unready("Running", "Stalled", "setup failed"), Forward),
    ];

    for (case, query, workspace, expected) in cases {
        check(case, &query, &shell_view(workspace, json!({})), expected);
    }
}

#[test]
fn a_shell_waits_for_its_workspace_to_be_created() {
    let view = View { workspace: None, pod: None, ..shell_view(json!({}), json!({})) };

    check("no workspace", &run(), &view, Wait("workspace \"demo\" does not exist"));
}

#[test]
fn only_the_workspaces_own_live_pod_takes_calls() {
    let cases = [
        ("another's", json!({"metadata": {"ownerReferences": owned_by("workspace-0")}})),
        ("being deleted", json!({"metadata": {"deletionTimestamp": TIME}})),
        ("without an address", json!({"status": {"podIP": null}})),
    ];

    for (case, patch) in cases {
        let view = View { pod: Some(object(pod(), patch)), ..shell_view(json!({}), json!({})) };
        check(case, &run(), &view, Wait("workspace \"demo\""));
    }
}

#[test]
fn a_call_waits_for_a_session_that_is_coming_and_is_refused_if_none_is() {
    let cases = [
        ("an edit is pending", json!({"metadata": {"generation": 2}}), Wait("shell \"demo\"")),
        ("a restart is pending", annotated("ptyard.dev/restartedAt", json!({})), Wait("shell \"demo\"")),
        ("pending", phase("Pending"), Wait("shell \"demo\"")),
        ("suspended", phase("Suspended"), Wait("shell \"demo\"")),
        ("stalled", unready("Pending", "Stalled", "too many shells"), Refuse(409, "too many shells")),
        ("running under an earlier boot", json!({"status": {"bootId": "boot-0"}}), Wait("shell \"demo\"")),
        ("starting", unready("Running", "Reconciling", "starting"), Wait("starting")),
        ("lost, and to be restarted", unready("Lost", "Reconciling", "restarting"), Wait("restarting")),
        ("lost for good", phase("Lost"), Forward),
        ("exited", phase("Exited"), Forward),
        ("failed to start", phase("Failed"), Forward),
        ("never started", json!({"status": {"phase": "Stopped", "sessionId": null}}), Refuse(409, "shell \"demo\"")),
    ];

    for (case, shell, expected) in cases {
        check(case, &run(), &shell_view(json!({}), shell), expected);
    }
}

#[test]
fn the_sidecar_alone_says_whether_a_session_can_be_resumed() {
    check("pending", &resume(), &shell_view(json!({}), phase("Pending")), Forward);
}
