//! The plans of single tasks, and the order of the queue.

use std::slice;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ptyard_api::{AgentTask, AgentTaskStatus};
use ptyard_protocol::broker::PullRequestOutcome;
use ptyard_protocol::link::{TaskStep, capability};
use serde_json::{Value, json};

use super::observed::Observed;
use super::plan::Plan;
use super::{planner, queue};
use crate::broker_link::Count;
use crate::clock::Now;
use crate::sidecar::{LinkState, SidecarState};

const START: &str = "2030-01-01T00:00:00Z";
const URL: &str = "https://git.test/team/app";

fn typed<T: serde::de::DeserializeOwned>(value: &Value) -> Option<Arc<T>> {
    (!value.is_null()).then(|| Arc::new(serde_json::from_value(value.clone()).unwrap()))
}

fn condition(kind: &str, status: &str, reason: &str) -> Value {
    json!({"type": kind, "status": status, "reason": reason, "message": "so it says", "lastTransitionTime": START})
}

/// A task in its first attempt, with all that it owns ready, and then these changes as a JSON merge patch.
fn plan(changes: &[Value]) -> (AgentTaskStatus, Plan) {
    let owner = |kind, uid| json!([{"apiVersion": "v", "kind": kind, "name": "fix", "uid": uid}]);
    let mut world = json!({
        "task": {
            "metadata": {"name": "fix", "uid": "task"},
            "spec": {"template": "t", "prompt": "p", "verify": "make", "deliver": {"branch": "agent/fix"}},
            "status": {"phase": "Running", "run": 1, "attempts": 1, "bootId": "a", "startedAt": START},
        },
        "template": {"metadata": {}, "spec": {"workspace": {"sources": [{"git": URL, "path": "app"}]}}},
        "workspace": {
            "metadata": {"name": "fix", "uid": "ws", "ownerReferences": owner("AgentTask", "task")},
            "spec": {},
            "status": {"phase": "Running", "bootId": "a", "conditions": [condition("Ready", "True", "Running")]},
        },
        "session": {"metadata": {"uid": "s", "ownerReferences": owner("Workspace", "ws")}, "spec": {"workspace": "fix", "workingDir": "app"}},
        "boot": "a",
        "report": {"attempt": {"run": 1, "number": 1, "changes": {"files": 1}}, "verify": "make"},
        "seconds": 0,
    });
    for change in changes {
        json_patch::merge(&mut world, change);
    }

    let sidecar = world["boot"].as_str().map(|boot| SidecarState {
        boot_id: boot.into(),
        call_capabilities: vec![capability::TASKS.into()],
        task: typed(&world["report"]),
        conversations: typed(&world["conversation"]).map(|it| ("s".into(), it)).into_iter().collect(),
        ..SidecarState::default()
    });
    let mut count = Count::default();
    count.granted_push = world["granted"].as_str().map(String::from);
    count.pull_request = typed::<PullRequestOutcome>(&world["outcome"]).map(Arc::unwrap_or_clone);
    let elapsed = Duration::from_secs(world["seconds"].as_u64().unwrap());

    planner::plan(&Observed {
        now: Now { wall: START.parse::<Timestamp>().unwrap() + elapsed, instant: Instant::now() },
        task: typed(&world["task"]).unwrap(),
        template: typed(&world["template"]),
        broker_name: world["broker"].is_object().then(|| "team".into()),
        broker: typed(&world["broker"]),
        workspace: typed(&world["workspace"]),
        session: typed(&world["session"]),
        claims: typed(&world["claim"]).into_iter().collect(),
        link: Some(LinkState { sidecar, outage: None }),
        count,
    })
}

/// The phase, the reason, and whatever is asked for.
fn outline(changes: &[Value]) -> String {
    let (_, plan) = plan(changes);
    let order = plan.order.map(|order| match order {
        TaskStep::Attempt(attempt) if attempt.resume.is_some() => format!("attempt {} from the branch", attempt.number),
        TaskStep::Attempt(attempt) => format!("attempt {} in {}", attempt.number, attempt.boot_id),
        TaskStep::Stop => "stop".into(),
        TaskStep::Commit(_) => "commit".into(),
        TaskStep::Push { commit, .. } => format!("push {commit}"),
    });

    let mut words = vec![plan.phase.to_string(), plan.verdict.reason.to_string()];
    words.extend(order);
    words.extend(plan.steps.iter().map(|step| format!("{:?}", step.purpose)));
    words.extend(plan.pull_request.map(|_| "pull request".into()));
    words.join(" ")
}

#[track_caller]
fn check(cases: &[(&[Value], &str)]) {
    for (changes, expected) in cases {
        assert_eq!(outline(changes), *expected, "for {}", json!(changes));
    }
}

fn spec(spec: Value) -> Value {
    json!({"task": {"spec": spec}})
}

fn status(status: Value) -> Value {
    json!({"task": {"status": status}})
}

fn attempt(attempt: Value) -> Value {
    json!({"report": {"attempt": attempt}})
}

fn state(state: &str) -> Value {
    attempt(json!({"state": state}))
}

fn turn_ended(reason: &str) -> Value {
    attempt(json!({"state": "TurnFailed", "stopReason": reason}))
}

fn new_boot() -> Value {
    json!({"boot": "b", "workspace": {"status": {"bootId": "b"}}})
}

fn broker() -> Value {
    json!({"broker": {"metadata": {}, "spec": {"git": [{"url": "https://git.test/team/", "forge": "Gitea"}]}}})
}

fn committed() -> Value {
    json!({"report": {"attempt": {"state": "Verified"}, "commit": {"Ok": {"branch": "agent/fix", "commit": "c"}}}})
}

fn granted() -> Value {
    let delivery = json!({"repository": URL, "branch": "agent/fix", "commit": "c", "verified": true, "since": START});
    let mut change = committed();
    change["task"] = json!({"status": {"delivery": delivery}});
    change
}

fn pushed() -> Value {
    json!({"report": {"push": {"Ok": "c"}}})
}

fn queued() -> Value {
    json!({"task": {"status": null}, "workspace": null, "session": null, "boot": null})
}

#[test]
fn each_way_that_a_task_ends_has_its_own_verdict() {
    let last = spec(json!({"maxAttempts": 1}));
    let unchanged = attempt(json!({"state": "Verified", "changes": {"files": 0}}));
    let no_delivery = spec(json!({"deliver": null}));
    let push_failed = |is_rejection| json!({"report": {"push": {"Err": {"isRejection": is_rejection}}}});

    check(&[
        (&[granted(), pushed()], "Succeeded Verified"),
        (&[committed(), pushed(), state("Unverified")], "Succeeded Unverified"),
        (&[granted(), status(json!({"delivery": {"pushed": true}})), json!({"report": null})], "Succeeded Verified"),
        (&[state("Verified"), no_delivery.clone()], "Succeeded Verified"),
        (&[state("VerifyFailed"), last.clone()], "Failed VerifyFailed"),
        (&[turn_ended("error")], "Failed AgentFailed"),
        (&[turn_ended("refusal")], "Failed AgentFailed"),
        (&[turn_ended("budget")], "Failed BudgetSpent"),
        (&[turn_ended("timeout")], "Failed TimedOut"),
        (&[turn_ended("cancelled")], "Cancelled Cancelled"),
        (&[granted(), push_failed(true)], "Failed PushRejected"),
        (&[granted(), push_failed(false)], "Failed DeliveryFailed"),
        (slice::from_ref(&unchanged), "Failed NoChanges"),
        (&[unchanged.clone(), no_delivery], "Succeeded NoChanges"),
        (&[state("Lost"), new_boot(), last], "Failed PodLost"),
        (&[state("Failed")], "Failed AttemptFailed"),
    ]);
}

#[test]
fn an_attempt_begins_once_and_a_lost_pod_costs_one() {
    let unbegun = json!({"task": {"status": {"attempts": 0, "bootId": null}}, "report": null});
    let workspace = |status: Value| json!({"workspace": {"status": status}});
    let broker_down = [condition("Ready", "True", "Running"), condition("BrokerReady", "False", "BrokerDown")];

    check(&[
        (&[unbegun.clone(), json!({"workspace": null, "session": null})], "Running Starting CreateWorkspace"),
        (&[unbegun.clone(), json!({"session": null})], "Running Starting CreateSession"),
        (&[unbegun.clone(), workspace(json!({"conditions": broker_down}))], "Running BrokerDown"),
        (
            &[unbegun.clone(), workspace(json!({"conditions": [condition("Ready", "False", "CloneFailed")]}))],
            "Running CloneFailed",
        ),
        (&[unbegun], "Running Working attempt 1 in a"),
        (&[json!({"report": null})], "Running Working attempt 1 in a"),
        (&[], "Running Working"),
        (
            &[json!({"conversation": {"state": {"phase": "AwaitingPermission"}}})],
            "AwaitingPermission AwaitingPermission",
        ),
        (&[state("Verifying")], "Verifying Verifying"),
        (&[state("VerifyFailed")], "Running Working attempt 2 in a"),
        // The sidecar that says so is on its way out.
        (&[state("Lost")], "Running Working"),
        (&[json!({"boot": null})], "Running Working"),
        (&[state("Lost"), new_boot()], "Running Working attempt 2 in b"),
        (&[state("Verified"), new_boot()], "Running Delivering commit"),
        // It is about the run before this one.
        (&[state("Verified"), status(json!({"run": 2}))], "Running Working attempt 1 in a"),
    ]);
}

#[test]
fn a_push_waits_for_its_grant_and_is_carried_through() {
    let echo = json!({"granted": "c"});
    let with_pull_request = [granted(), pushed(), broker(), spec(json!({"deliver": {"pullRequest": {}}}))];
    let answered = |outcome: Value| [&with_pull_request[..], &[json!({"outcome": outcome})]].concat();

    check(&[
        (&[committed()], "Running Delivering push c"),
        (&[committed(), broker()], "Running Delivering"),
        (&[granted(), broker(), json!({"granted": "earlier"})], "Running Delivering"),
        (&[granted(), broker(), echo.clone(), new_boot()], "Running Delivering push c"),
        (
            &[granted(), spec(json!({"cancel": true, "timeout": "1s"})), json!({"seconds": 60})],
            "Running Delivering push c",
        ),
        (&[granted(), json!({"seconds": 1800})], "Failed DeliveryFailed"),
        (&[granted(), pushed(), json!({"seconds": 1800})], "Succeeded Verified"),
        (&with_pull_request, "Running Delivering pull request"),
        (&answered(json!({"id": "task-0", "url": "u"})), "Running Delivering pull request"),
        (&answered(json!({"id": "task-1", "error": "503"})), "Running Delivering pull request"),
        (&answered(json!({"id": "task-1", "error": "403", "isFinal": true})), "Failed PullRequestFailed"),
        (&answered(json!({"id": "task-1", "url": "u", "isFinal": true})), "Succeeded Verified"),
    ]);

    assert_eq!(plan(&[granted(), echo]).0.branch, None);
    assert_eq!(plan(&[granted(), pushed()]).0.branch.as_deref(), Some("agent/fix"));
}

#[test]
fn a_cancel_or_a_timeout_first_ends_the_attempt() {
    let cancel = spec(json!({"cancel": true}));
    let late = json!({"seconds": 4 * 3600 + 1});
    let stopping = status(json!({"stoppingSince": START}));

    check(&[
        (&[queued(), cancel.clone()], "Cancelled Cancelled"),
        (slice::from_ref(&cancel), "Running Stopping stop"),
        (&[cancel.clone(), committed()], "Cancelled Cancelled"),
        (&[cancel.clone(), stopping.clone(), json!({"seconds": 30})], "Cancelled Cancelled"),
        // The cancel was taken back, too late.
        (&[stopping, state("Stopped")], "Cancelled Cancelled"),
        (slice::from_ref(&late), "Running Stopping stop"),
        (&[late.clone(), state("Stopped")], "Failed TimedOut"),
        (&[queued(), late.clone()], "Queued Queued"),
    ]);
}

#[test]
fn what_cannot_work_is_found_in_the_queue() {
    let template = |fields: Value| json!({"template": {"spec": {"workspace": fields}}});
    let pull_request = spec(json!({"deliver": {"pullRequest": {}}}));
    let no_forge = json!({"broker": {"spec": {"git": [{"url": URL}]}}});

    check(&[
        (&[queued(), json!({"template": null})], "Queued TemplateNotFound"),
        (&[queued(), template(json!({"storage": {"ephemeral": true}}))], "Queued InvalidStorage"),
        (&[queued(), template(json!({"storage": {"existingClaim": "c"}}))], "Queued InvalidStorage"),
        (&[queued(), json!({"workspace": {"metadata": {}, "spec": {}}})], "Queued NameTaken"),
        (&[queued(), json!({"session": {"metadata": {}, "spec": {"workspace": "w"}}})], "Queued NameTaken"),
        (&[queued(), json!({"claim": {"metadata": {}}})], "Queued NameTaken"),
        (&[queued(), spec(json!({"budget": {"cost": "1"}}))], "Queued InvalidBudget"),
        (&[queued(), spec(json!({"workingDir": "apple"}))], "Queued InvalidDelivery"),
        (&[queued(), spec(json!({"workingDir": "./app/src/"}))], "Queued Queued"),
        (&[queued(), pull_request.clone()], "Queued InvalidDelivery"),
        (&[queued(), broker(), no_forge, pull_request.clone()], "Queued InvalidDelivery"),
        (&[queued(), broker(), spec(json!({"deliver": {"branch": "main"}}))], "Queued InvalidDelivery"),
        (&[queued(), broker(), pull_request], "Queued Queued"),
    ]);
}

#[test]
fn only_a_new_annotation_runs_a_task_again() {
    let conditions = [condition("Ready", "False", "VerifyFailed")];
    let failed =
        status(json!({"phase": "Failed", "restartedAt": "1", "branch": "agent/fix", "conditions": conditions}));
    let cancelled = status(json!({"phase": "Cancelled", "conditions": [condition("Ready", "False", "Stopped")]}));
    let annotated = |annotations: Value| json!({"task": {"metadata": {"annotations": annotations}}});
    let retried = annotated(json!({"ptyard.dev/restartedAt": "2", "ptyard.dev/fresh": "1"}));

    check(&[
        (&[failed.clone(), spec(json!({"prompt": "other", "maxAttempts": 9}))], "Failed VerifyFailed"),
        (&[failed.clone(), annotated(json!({"ptyard.dev/restartedAt": "1"}))], "Failed VerifyFailed"),
        (&[failed.clone(), json!({"workspace": null})], "Failed VerifyFailed"),
        (&[failed.clone(), retried.clone()], "Queued Queued"),
        (&[cancelled, spec(json!({"cancel": true})), retried.clone()], "Cancelled Stopped"),
        (slice::from_ref(&retried), "Running Working"),
        (&[status(json!({"discardedWorkspace": "ws"}))], "Running Starting DeleteWorkspace"),
    ]);

    let (next, _) = plan(&[failed.clone(), retried.clone()]);
    assert_eq!((next.run, next.attempts, next.discarded_workspace), (Some(2), Some(0), None));
    assert_eq!(next.branch.as_deref(), Some("agent/fix"));
    let (fresh, _) = plan(&[failed, retried, annotated(json!({"ptyard.dev/fresh": "2"}))]);
    assert_eq!((fresh.discarded_workspace.as_deref(), fresh.starts_over), (Some("ws"), Some(true)));
}

#[test]
fn a_retry_goes_on_from_its_branch_until_it_is_told_to_start_over() {
    let delivered = status(json!({"branch": "agent/fix", "commit": "earlier"}));
    let over = status(json!({"startsOver": true}));
    let unchanged = attempt(json!({"state": "Verified", "changes": {"files": 0}}));
    let other_branch = spec(json!({"deliver": {"branch": "agent/other"}}));
    let expired = json!({"task": {"status": {"attempts": 0}}, "workspace": {"status": {"phase": "Expired"}}});

    check(&[
        (&[delivered.clone(), json!({"report": null})], "Running Working attempt 1 from the branch"),
        (&[delivered.clone(), json!({"report": null}), new_boot()], "Running Working attempt 2 from the branch"),
        (&[delivered.clone(), json!({"report": null}), over.clone()], "Running Working attempt 1 in a"),
        (&[delivered.clone(), expired], "Running Starting DeleteWorkspace"),
        (&[delivered.clone(), unchanged.clone()], "Running Delivering commit"),
        (&[delivered.clone(), unchanged.clone(), over.clone()], "Failed NoChanges"),
        (&[delivered, unchanged, other_branch], "Failed NoChanges"),
    ]);
    assert_eq!(plan(&[granted(), pushed(), over]).0.starts_over, None);
}

#[test]
fn a_push_goes_to_the_repository_that_was_cloned_whatever_the_template_says_by_then() {
    let (begun, _) = plan(&[json!({"task": {"status": {"attempts": 0, "bootId": null}}})]);
    let sources = json!([{"git": "https://git.test/team/other", "path": "app"}]);
    let edited = json!({"template": {"spec": {"workspace": {"sources": sources}}}});

    let (status, _) = plan(&[status(json!({"source": begun.source})), edited, committed()]);

    assert_eq!(status.delivery.unwrap().repository, URL);
}

#[test]
fn a_verify_that_was_saved_on_windows_is_the_same_script() {
    let (_, plan) = plan(&[spec(json!({"verify": "\u{feff}test -f a\r\ntrue\r\n"})), json!({"report": null})]);

    let Some(TaskStep::Attempt(order)) = plan.order else { panic!("{plan:?}") };
    assert_eq!(order.verify.unwrap(), "test -f a\ntrue\n");
}

#[test]
fn the_queue_goes_by_priority_and_then_by_age() {
    let task = |name: &str, priority: i32, second: u32, phase: &str, reason: &str| -> AgentTask {
        let queued_at = format!("2030-01-01T00:00:{second:02}Z");
        let status =
            json!({"phase": phase, "queuedAt": queued_at, "conditions": [condition("Ready", "False", reason)]});
        let spec = json!({"prompt": "p", "priority": priority});
        serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec, "status": status})).unwrap()
    };
    let tasks = [
        task("young", 0, 9, "Queued", "Queued"),
        task("old", 0, 1, "Queued", "Queued"),
        task("urgent", 5, 20, "Queued", "Queued"),
        task("stalled", 9, 0, "Queued", "NameTaken"),
        task("verifying", 0, 0, "Verifying", "Verifying"),
        task("done", 0, 0, "Succeeded", "Verified"),
        AgentTask { status: None, ..task("unseen", 1, 0, "Queued", "") },
    ];
    let cases: [(Option<u32>, &[&str]); 5] = [
        (Some(0), &[]),
        (Some(1), &[]),
        (Some(3), &["urgent"]),
        (Some(4), &["urgent", "old"]),
        (None, &["urgent", "old", "young"]),
    ];

    for (limit, expected) in cases {
        let line = queue::next_in_line(&tasks.each_ref(), limit);
        let names: Vec<_> = line.iter().filter_map(|task| task.metadata.name.as_deref()).collect();
        assert_eq!(names, expected, "for {limit:?}");
    }
}
