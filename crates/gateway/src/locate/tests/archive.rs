//! Tables for who answers where there is an archive.

use ptyard_protocol::archived::Archived;
use ptyard_protocol::routes::Operation;
use serde_json::{Value, json};

use super::{annotated, condition, object, owned_by, phase, query, shell_view, unready, workspace_view};
use crate::locate::decision::Obstacle;
use crate::locate::query::Query;
use crate::locate::source::LatestWork::{Final, Run, Unknown};
use crate::locate::source::{Fallback, Source, StandIn, source};
use crate::locate::view::{Subject, View};

/// A patch for a status with this phase, these reasons of `Ready` and `Archived`, and the truth that goes with each.
fn state(phase: &str, ready_reason: &str, archived_reason: &str) -> Value {
    let mut ready = condition("Ready", if ready_reason == phase { "True" } else { "False" }, "the state");
    ready["reason"] = json!(ready_reason);

    let truth = match archived_reason {
        "Archived" => "True",
        "Collecting" => "Unknown",
        _ => "False",
    };
    let mut archived = condition("Archived", truth, "the cause");
    archived["reason"] = json!(archived_reason);

    json!({"status": {"phase": phase, "conditions": [ready, archived]}})
}

fn complete() -> Value {
    state("Sleeping", "Sleeping", "Archived")
}

fn behind() -> Value {
    state("Sleeping", "Sleeping", "ArchiveDown")
}

#[track_caller]
fn stand_in(operation: Operation, view: &View) -> StandIn {
    match source(&query(operation), view) {
        Ok(Source::Archive(stand_in)) => *stand_in,
        other => panic!("the archive should answer, and not {other:?}"),
    }
}

/// Who answers, and for the archive what happens if it cannot.
fn outcome(operation: Operation, view: &View) -> &'static str {
    match source(&query(operation), view) {
        Ok(Source::Pod { .. }) => "pod",
        Ok(Source::Archive(stand_in)) if stand_in.is_being_pulled => "archive, after the pull",
        Ok(Source::Archive(stand_in)) if stand_in.refusal.is_some() => "archive, or refuse",
        Ok(Source::Archive(_)) => "archive, or pod",
        Err(Obstacle::Wait(_)) => "wait",
        Err(Obstacle::Wake(_)) => "wake",
        Err(Obstacle::Refuse(_)) => "refuse",
    }
}

#[test]
fn the_archive_stands_in_for_a_pod_that_is_not_coming() {
    use Operation::{ShellLog, ShellRun, ShellWait, ShellWatch};

    let cases = [
        ("running", ShellLog, json!({}), "pod"),
        ("asleep", ShellLog, complete(), "archive, or refuse"),
        ("suspended", ShellLog, phase("Suspended"), "archive, or refuse"),
        ("expired", ShellLog, phase("Expired"), "archive, or refuse"),
        ("stalled", ShellLog, unready("Failed", "Stalled", "no such image"), "archive, or refuse"),
        ("stopping", ShellLog, state("Suspended", "Stopping", "Collecting"), "archive, after the pull"),
        ("stopping, and pulled", ShellLog, state("Suspended", "Stopping", "Archived"), "archive, or refuse"),
        ("a pod only to collect from", ShellLog, state("Expired", "Expired", "Collecting"), "archive, or refuse"),
        ("an edit is pending", ShellLog, json!({"metadata": {"generation": 2}}), "wait"),
        ("a restart is pending", ShellLog, annotated("ptyard.dev/restartedAt", complete()), "wait"),
        ("a wait while asleep", ShellWait, complete(), "archive, or pod"),
        ("a wait while suspended", ShellWait, phase("Suspended"), "archive, or refuse"),
        ("work", ShellRun, complete(), "wake"),
        ("a live view", ShellWatch, complete(), "refuse"),
    ];
    for (case, operation, workspace, expected) in cases {
        assert_eq!(outcome(operation, &shell_view(workspace, json!({}))), expected, "{case}");
    }

    for (reason, expected) in [("Starting", "wait"), ("Unschedulable", "archive, or pod")] {
        let view = View { pod: None, ..shell_view(state("Pending", reason, "Collecting"), json!({})) };
        assert_eq!(outcome(ShellLog, &view), expected, "{reason}");
    }
}

#[test]
fn the_scope_comes_from_the_objects_and_never_from_the_call() {
    let view = shell_view(complete(), json!({}));
    let call = Query { uid: Some("other".into()), session_id: Some("other".into()), ..query(Operation::ShellLog) };

    let Ok(Source::Archive(stand_in)) = source(&call, &view) else { panic!("the archive should answer") };
    assert_eq!(stand_in.scope.workspace.namespace, "n");
    assert_eq!(stand_in.scope.workspace.uid, "workspace-1");
    assert_eq!(stand_in.scope.uid, "shell-1");
    assert_eq!(stand_in.scope.current_session.as_deref(), Some("session-1"));

    let leftover = shell_view(complete(), json!({"metadata": {"ownerReferences": owned_by("workspace-0")}}));
    assert_eq!(outcome(Operation::ShellLog, &leftover), "wait");
    assert_eq!(outcome(Operation::ConversationHistory, &workspace_view(complete())), "refuse");
}

#[test]
fn a_copy_is_complete_only_while_the_condition_is_true() {
    let archived = |workspace| stand_in(Operation::ShellLog, &shell_view(workspace, json!({}))).archived;

    assert_eq!(archived(complete()), Archived::Complete);
    assert_eq!(archived(behind()).warning(), Some("the archive's copy may be behind: the cause"));
    assert_ne!(archived(state("Sleeping", "Stopping", "Collecting")), Archived::Complete);
    assert_ne!(archived(phase("Sleeping")), Archived::Complete);
}

#[test]
fn nothing_brings_back_files_that_are_gone() {
    let expired = |status| stand_in(Operation::ShellLog, &shell_view(json!({"status": status}), json!({})));

    assert!(expired(json!({"phase": "Expired"})).remedy.unwrap().contains("restartedAt"));

    let deleted = expired(json!({"phase": "Expired", "filesDeleted": true}));
    assert_eq!(deleted.state, "workspace \"demo\" has expired and its files are gone");
    assert_eq!(deleted.remedy, None);
}

#[test]
fn a_shells_latest_work_is_known_only_if_nothing_can_have_followed_it() {
    let job = |mut patch: Value| {
        patch["spec"]["command"] = json!(["make"]);
        patch
    };
    let cases = [
        ("a job that exited", complete(), job(phase("Exited")), Final),
        ("status names the job's session", behind(), job(phase("Exited")), Final),
        ("a job that restarts at the next wake", complete(), job(phase("Suspended")), Unknown),
        ("a job that is to be restarted", complete(), job(unready("Lost", "Reconciling", "")), Unknown),
        (
            "a job that is asked to restart",
            complete(),
            job(annotated("ptyard.dev/restartedAt", phase("Exited"))),
            Unknown,
        ),
        ("a job that never ran", complete(), job(json!({"status": {"phase": "Stopped", "sessionId": null}})), Unknown),
        ("the latest run", complete(), phase("Suspended"), Run),
        ("an interactive shell that ended for good", complete(), phase("Exited"), Final),
        ("a later run may be missing", behind(), phase("Suspended"), Unknown),
    ];

    for (case, workspace, shell, expected) in cases {
        assert_eq!(stand_in(Operation::ShellWait, &shell_view(workspace, shell)).latest_work, expected, "{case}");
    }
}

#[test]
fn the_latest_turn_is_known_only_if_none_is_missing_or_due() {
    let unsent = json!({"spec": {"prompt": "go"}});
    let sent = json!({"spec": {"prompt": "go"}, "status": {"prompt": {"id": "a", "bootId": "b", "podUid": "p"}}});
    let cases = [
        ("no first prompt", complete(), json!({}), Final),
        ("sent", complete(), sent.clone(), Final),
        ("unsent", complete(), unsent, Unknown),
        ("to be sent again", complete(), annotated("ptyard.dev/restartedAt", sent), Unknown),
        ("a later turn may be missing", behind(), json!({}), Unknown),
    ];

    for (case, workspace, patch, expected) in cases {
        let session = object(json!({"metadata": {"uid": "session-1"}, "spec": {"workspace": "demo"}}), patch);
        let view = View { subject: Some(Subject::AgentSession(session)), ..workspace_view(workspace) };
        assert_eq!(stand_in(Operation::ConversationWait, &view).latest_work, expected, "{case}");
    }
}

#[test]
fn the_archive_backs_a_running_pod_for_a_sessions_output() {
    let fallback = |call: &Query, workspace, shell| -> Option<Box<Fallback>> {
        let Ok(Source::Pod { fallback, .. }) = source(call, &shell_view(workspace, shell)) else { panic!("it runs") };
        fallback
    };
    let running = || state("Running", "Running", "Collecting");
    let current = query(Operation::ShellCast);
    let earlier = Query { session_id: Some("session-0".into()), ..current.clone() };
    let of_last_pod = json!({"status": {"phase": "Exited", "bootId": "boot-0"}});

    assert!(fallback(&query(Operation::ShellWait), running(), json!({})).is_none());
    assert!(fallback(&current, running(), json!({})).unwrap().is_own_session);
    assert!(!fallback(&earlier, running(), json!({})).unwrap().is_own_session);
    assert!(!fallback(&current, running(), of_last_pod).unwrap().is_own_session);

    assert_eq!(fallback(&earlier, running(), json!({})).unwrap().archived, Archived::Complete);
    let full = state("Running", "Running", "ArchiveFull");
    assert_ne!(fallback(&earlier, full, json!({})).unwrap().archived, Archived::Complete);
}

#[test]
fn a_call_that_asks_for_the_archive_never_reaches_a_pod() {
    let call = Query { archived: true, ..query(Operation::ShellLog) };
    let cases = [
        ("running", state("Running", "Running", "Archived"), "behind"),
        ("starting", state("Pending", "Starting", "Collecting"), "behind"),
        ("unschedulable", state("Pending", "Unschedulable", "Collecting"), "behind"),
        ("a restart is pending", annotated("ptyard.dev/restartedAt", complete()), "behind"),
        ("asleep", complete(), "complete"),
    ];

    for (case, workspace, expected) in cases {
        let Ok(Source::Archive(stand_in)) = source(&call, &shell_view(workspace, json!({}))) else { panic!("{case}") };
        assert_eq!(stand_in.archived.as_str(), expected, "{case}");
        assert_eq!(stand_in.scope.uid, "shell-1", "{case}");
        assert!(stand_in.refusal.is_some(), "{case}");
    }
}
