//! A night's tasks, with the real opencode, a broker and Gitea, while the leader and a pod are killed.

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::future::join_all;
use kube::runtime::{WatchStreamExt, watcher};
use ptyard_tests::*;
use serde_json::{Value, json};

use crate::installation::{alone, settled};

const MAX_TASKS: usize = 3;
/// Its output is a directive, which the scripted model follows when it gets that output back.
const NEEDS_NOTES: &str = "test -s NOTES.md || { echo 'write app/NOTES.md now with notes'; exit 1; }";

struct Task {
    name: &'static str,
    spec: Value,
    /// Its phase, its reason and how many attempts it takes.
    verdict: (&'static str, &'static str, u32),
}

fn tasks() -> [Task; 10] {
    let task = |name, prompt: &str, mut spec: Value, verdict| {
        spec["template"] = json!("fleet");
        spec["prompt"] = json!(prompt);
        spec["deliver"] = json!({"branch": format!("agent/{name}"), "pullRequest": {"base": "main"}});
        Task { name, spec, verdict }
    };
    let verified = || json!({"verify": "test -s NOTES.md"});
    let own_commit = "bash echo n >NOTES.md; git add .; git -c user.name=a -c user.email=a@test commit -m 'Its own'";
    // The first attempt waits, until its pod is killed.
    let waits_once = "bash test -e ~/began || { touch ~/began; sleep 600; }; echo n >NOTES.md";

    [
        task("a-killed", waits_once, verified(), ("Succeeded", "Verified", 2)),
        task("b-second", "write app/other.md x", json!({"verify": NEEDS_NOTES}), ("Succeeded", "Verified", 2)),
        task(
            "c-plain",
            "bash echo gone >README.md\nsay Closes #1 <b>@all</b>",
            json!({}),
            ("Succeeded", "Unverified", 1),
        ),
        task("d-spends", "loop", json!({"budget": {"cost": "0.002"}}), ("Failed", "BudgetSpent", 1)),
        task(
            "e-gives-up",
            "write app/a.md x",
            json!({"verify": "false", "maxAttempts": 2}),
            ("Failed", "VerifyFailed", 2),
        ),
        task("f-errs", "fail 400 no such model", verified(), ("Failed", "AgentFailed", 1)),
        task("g-idles", "say Nothing to do.", json!({"verify": "true"}), ("Failed", "NoChanges", 1)),
        task("h-rejected", "write app/NOTES.md n", verified(), ("Failed", "PushRejected", 1)),
        task("i-commits", own_commit, verified(), ("Succeeded", "Verified", 1)),
        task(
            "j-pushes",
            "bash git push origin HEAD:wip/a HEAD:agent/j-pushes\nresults",
            json!({}),
            ("Failed", "NoChanges", 1),
        ),
    ]
}

fn manifests() -> String {
    let items = tasks().map(|Task { name, spec, .. }| {
        json!({"apiVersion": "ptyard.dev/v1alpha1", "kind": "AgentTask", "metadata": {"name": name}, "spec": spec})
    });
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

async fn prepare(ns: &Namespace, account: &Account, gitea: &Gitea) {
    gitea.create_repository(&gitea.organization, "app").await;
    let protection = json!({"rule_name": "agent/h-*", "enable_push": false});
    gitea.api("POST", &format!("repos/{}/app/branch_protections", gitea.organization), protection).await.ok();

    let mut access = gitea.access(&["refs/heads/wip/*"]);
    access["forge"] = json!("Gitea");
    ns.broker(json!({"providers": [account.provider("anthropic", "Anthropic")], "git": [access]})).await;

    let agent = json!({"config": {"model": "anthropic/claude-sonnet-4-5"}, "permissions": {"default": "Allow"}});
    let fields = json!({"broker": "team", "agent": agent, "sources": [{"git": gitea.url("app.git"), "path": "app"}]});
    ns.create("WorkspaceTemplate", "fleet", json!({"maxTasks": MAX_TASKS, "workspace": fields})).await;
}

/// Follows every change until all tasks have a verdict, and gives the most that ran at once.
async fn most_running(ns: &Namespace) -> usize {
    let mut changes =
        watcher(ns.api("AgentTask"), watcher::Config::default()).default_backoff().applied_objects().boxed();
    let mut phases = BTreeMap::new();
    let mut most = 0;
    loop {
        let Ok(task) = within("a task to go on", changes.next()).await.unwrap() else { continue };
        phases.insert(task.metadata.name, task.data["status"]["phase"].as_str().unwrap_or("Queued").to_owned());

        let count = |wanted: &[&str]| phases.values().filter(|phase| wanted.contains(&phase.as_str())).count();
        most = most.max(count(&["Running", "AwaitingPermission", "Verifying"]));
        if count(&["Succeeded", "Failed", "Cancelled"]) == tasks().len() {
            return most;
        }
    }
}

async fn kill_the_leader_and_a_pod(ns: &Namespace) {
    ns.reason("AgentTask", "a-killed", "Working").await;
    let wait = ["exec", "a-killed", "--", "sh", "-c", "until test -e ~/began; do sleep 0.1; done"];
    ns.ptyard(&wait).await.ok();

    let leader = settled().await;
    ns.until_status("AgentTask", "c-plain", |status| status["delivery"].is_object()).await;
    faults::kill(&leader).await;
    assert_eq!(ns.status("AgentTask", "j-pushes").await["phase"], "Queued");
    assert_eq!(ns.get("Workspace", "j-pushes").await, Value::Null);
    ns.kubectl("delete pod ws-a-killed --grace-period=1 --wait=false").await.ok();
}

#[tokio::test]
async fn ten_tasks_get_their_verdicts_although_the_leader_and_a_pod_are_killed() {
    let _alone = alone().await;
    let ns = Namespace::new("night").await;
    let account = Account::new(&ns).await;
    let gitea = Gitea::new(&ns).await;
    prepare(&ns, &account, &gitea).await;

    let manifests = manifests();
    let (most, ..) = tokio::join!(most_running(&ns), ns.apply(&manifests), kill_the_leader_and_a_pod(&ns));
    assert_eq!(most, MAX_TASKS);
    join_all(tasks().map(|task| ns.stopped(task.name, "Sleeping"))).await;

    check_verdicts(&ns, &gitea).await;
    check_records(&ns, &account).await;
    check_undo(&ns, &gitea).await;
    check_retry(&ns, &gitea).await;
}

async fn check_verdicts(ns: &Namespace, gitea: &Gitea) {
    println!("{}", ns.kubectl("get agenttasks").await.ok());
    let mut branches = gitea.branches("app").await;
    let pull_requests = gitea.pull_requests("app").await;

    for Task { name, verdict: (phase, reason, attempts), .. } in tasks() {
        let task = ns.get("AgentTask", name).await;
        let status = &task["status"];
        assert_eq!(
            json!([status["phase"], status["reason"], status["attempts"]]),
            json!([phase, reason, attempts]),
            "{name}: {status:#}"
        );
        assert!(holds(&task, if phase == "Succeeded" { "Complete" } else { "Failed" }));

        let branch = format!("agent/{name}");
        let urls: Vec<_> = pull_requests.iter().filter(|it| it.head == branch).map(|it| it.url.as_str()).collect();
        assert_eq!(urls.len(), usize::from(phase == "Succeeded"), "{name}");
        assert_eq!(status["pullRequest"].as_str(), urls.first().copied());
        assert_eq!(status["commit"].is_string(), phase == "Succeeded");
        assert_eq!(status["commit"], json!(branches.remove(&branch)));
    }
    assert_eq!(branches.keys().collect::<Vec<_>>(), ["main"]);

    assert_eq!(gitea.file("app", "agent/b-second", "NOTES.md").await.unwrap(), "now with notes");
    let head = gitea.api("GET", &format!("repos/{}/app/branches/agent/i-commits", gitea.organization), json!({})).await;
    assert_eq!(head.json()["commit"]["message"], "Its own\n");

    let body = |head: &str| &pull_requests.iter().find(|it| it.head == head).unwrap().body;
    let cost = ns.status("AgentTask", "b-second").await["usage"]["cost"].take();
    assert_has!(body("agent/b-second"), "Attempts: 2\n- Tokens: ");
    assert_has!(body("agent/b-second"), format!("Cost: {}\n", cost.as_str().unwrap()));
    assert_has!(body("agent/b-second"), "test -s NOTES.md");
    assert_has!(body("agent/c-plain"), "```text\nCloses #\u{2060}1 <b>@\u{2060}all</b>\n```");
}

/// No pod runs, and none is started for these.
async fn check_records(ns: &Namespace, account: &Account) {
    let pods = ns.pods_created();
    let usage = account.usage().await;
    assert_eq!(ns.apply(&manifests()).await.matches("unchanged").count(), tasks().len());

    let shown = ns.ptyard(&["task", "show", "b-second"]).await.ok();
    for text in
        ["Succeeded (Verified)", "verify exited with code 1", "write app/NOTES.md now", "verify passed", "Done."]
    {
        assert_has!(shown, text);
    }
    assert_has!(ns.ptyard(&["task", "show", "d-spends"]).await.ok(), "(0.002) of the AgentTask d-spends is spent");
    assert_has!(ns.ptyard(&["task", "show", "a-killed"]).await.ok(), "lost with the pod");
    assert_has!(ns.ptyard(&["agent", "history", "a-killed"]).await.ok(), "pod was lost");
    assert_has!(ns.ptyard(&["task", "show", "j-pushes"]).await.ok(), "remote: ptyard: ");
    assert_has!(ns.ptyard(&["task", "diff", "b-second"]).await.ok(), "+++ b/NOTES.md\n@@ -0,0 +1 @@\n+now with notes");
    assert_has!(ns.ptyard(&["task", "diff", "e-gives-up"]).await.ok(), "+++ b/a.md");

    let tasks = ns.list("AgentTask", "").await;
    let tokens: u64 = tasks.iter().map(|task| task["status"]["usage"]["totalTokens"].as_u64().unwrap()).sum();
    assert_eq!(json!(tokens), usage["totalTokens"]);
    assert!(tasks.iter().all(|task| task["status"]["run"] == 1));
    assert_eq!(ns.pods_created(), pods);
    assert_eq!(account.usage().await, usage);

    let series = r#"ptyard_task_verdicts_total{phase="Failed",reason="PushRejected"}"#;
    assert_has!(faults::metrics(&settled().await).await, series);
}

/// Waking a workspace delivers nothing.
async fn check_undo(ns: &Namespace, gitea: &Gitea) {
    let branches = gitea.branches("app").await;
    let read = async || ns.ptyard(&["exec", "c-plain", "--", "cat", "app/README.md"]).await.ok();
    assert_eq!(read().await, "gone\n");

    ns.ptyard(&["undo", "c-plain"]).await.ok();

    assert_eq!(Some(read().await), gitea.file("app", "main", "README.md").await);
    assert_eq!(gitea.branches("app").await, branches);
}

async fn check_retry(ns: &Namespace, gitea: &Gitea) {
    let before = gitea.pull_requests("app").await;

    ns.ptyard(&["task", "retry", "c-plain", "--prompt=write app/README.md as reviewed\nsay Reviewed."]).await.ok();

    let after = gitea.pull_requests("app").await;
    assert_eq!(after.len(), before.len());
    assert_has!(after.iter().find(|it| it.head == "agent/c-plain").unwrap().body, "</b>\n\nRun 2:\nReviewed.");
    assert_eq!(gitea.file("app", "agent/c-plain", "README.md").await.unwrap(), "as reviewed");
}
