//! Tables for the routes of a task, and for those of a conversation's checkpoints and commands.

use ptyard_protocol::routes::Operation::{self, *};
use serde_json::{Value, json};

use super::Expected::{Forward, Refuse, Wake};
use super::{check, object, phase, query, workspace_view};
use crate::locate::decision::destination;
use crate::locate::query::Query;
use crate::locate::source::{Source, source};
use crate::locate::view::{Subject, View};

fn owner(change: Value) -> Value {
    let mut owner = json!({"apiVersion": "ptyard.dev/v1alpha1", "kind": "AgentTask", "name": "demo", "uid": "task-1"});
    owner["controller"] = true.into();
    owner.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
    json!({"metadata": {"ownerReferences": [owner]}})
}

fn task_view(patch: Value) -> View {
    let view = workspace_view(patch);
    View { subject: view.workspace.clone().map(Subject::Workspace), ..view }
}

fn conversation_view(patch: Value) -> View {
    let session = json!({"metadata": {"name": "demo", "uid": "talk-1"}, "spec": {"workspace": "demo"}});
    View { subject: Some(Subject::AgentSession(object(session, json!({})))), ..workspace_view(patch) }
}

#[test]
fn a_tasks_records_are_those_of_the_workspace_that_it_controls() {
    let summary = query(TaskSummary);
    assert_eq!(destination(&summary, &task_view(owner(json!({})))).unwrap().uid, "workspace-1");

    let others = [
        ("no workspace", View::default()),
        ("a user's workspace", task_view(json!({}))),
        ("another task's", task_view(owner(json!({"name": "other"})))),
        ("another kind's", task_view(owner(json!({"kind": "Job"})))),
        ("another group's", task_view(owner(json!({"apiVersion": "example.com/v1"})))),
        ("not its controller", task_view(owner(json!({"controller": false})))),
    ];
    for (case, view) in others {
        check(case, &summary, &view, Refuse(404, "does not exist in the namespace \"n\", or has not started"));
        assert!(source(&Query { archived: true, ..summary.clone() }, &view).is_err(), "{case}");
    }
}

#[test]
fn with_no_pod_the_archive_answers_for_a_task() {
    for name in ["Sleeping", "Suspended", "Expired"] {
        let mut patch = owner(json!({}));
        patch["status"]["phase"] = name.into();

        let Ok(Source::Archive(stand_in)) = source(&query(TaskDiff), &task_view(patch)) else { panic!("for {name}") };
        assert_eq!(stand_in.scope.workspace.uid, "workspace-1");
        assert!(stand_in.refusal.is_some(), "it must not go on to wake a workspace that is {name}");
    }
}

#[test]
fn only_an_undo_wakes_a_workspace() {
    let cases = [
        (ConversationUndo, Wake),
        (ConversationDiff, Refuse(409, "does not wake it")),
        (ConversationCommands, Refuse(409, "the agent's commands went with its pod")),
        (ConversationInterrupt, Refuse(409, "no command is running")),
    ];

    for (operation, expected) in cases {
        check(&format!("{operation:?}"), &query(operation), &conversation_view(phase("Sleeping")), expected);
    }
}

#[test]
fn a_pod_of_an_earlier_release_must_be_restarted() {
    let cases: [(&str, &[Operation]); 3] = [
        ("checkpoints", &[ConversationCheckpoints, ConversationDiff, ConversationUndo]),
        ("agent-commands", &[ConversationCommands, ConversationInterrupt]),
        ("tasks", &[TaskSummary, TaskVerifyLog, TaskDiff]),
    ];

    for (capability, operations) in cases {
        for operation in operations {
            let query = Query { capability: operation.route().capability(), ..query(*operation) };
            let announcing = |word: &str| {
                let mut patch = owner(json!({}));
                patch["status"]["capabilities"] = json!([word]);
                if capability == "tasks" { task_view(patch) } else { conversation_view(patch) }
            };

            check(capability, &query, &announcing("commands"), Refuse(409, "restart the workspace to use this"));
            check(capability, &query, &announcing(capability), Forward);
        }
    }
}

#[test]
fn a_call_reaches_no_other_workspace_than_the_one_whose_files_it_was_authorized_for() {
    let view = conversation_view(json!({}));
    let authorized = |workspace: &str| Query { workspace: Some(workspace.into()), ..query(ConversationDiff) };

    check("the same", &authorized("demo"), &view, Forward);
    check("another", &authorized("other"), &view, Refuse(409, "has been replaced"));
    assert!(source(&Query { archived: true, ..authorized("other") }, &view).is_err());
}
