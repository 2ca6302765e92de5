//! AgentTasks with the scripted agent. `operator/tasks.rs` has the real opencode, a broker and pull requests.

use futures::future::join_all;
use ptyard_tests::*;
use serde_json::{Value, json};

/// The template `t`, whose one source is the test's repository, at `app`.
async fn with_template(ns: &Namespace, secret: &str) -> git::Repository {
    let repository = git::Repository::new(ns).await;
    let mut fields = agents::scripted(&["--prose"]);
    fields["sources"] = json!([repository.source(secret, json!({"path": "app"}))]);
    ns.create("WorkspaceTemplate", "t", json!({"workspace": fields})).await;
    repository
}

async fn run(ns: &Namespace, name: &str, prompt: &str, flags: &[&str]) -> Output {
    ns.ptyard(&[&["task", "run", "--template=t"], flags, &[name, prompt]].concat()).await
}

#[tokio::test]
async fn five_ends_get_five_lines_and_only_what_passed_is_pushed() {
    let ns = Namespace::new("verdicts").await;
    let repository = with_template(&ns, "https").await;
    let hook = r#"printf '#!/bin/sh\n! grep -q rejected' >hooks/pre-receive; chmod +x hooks/pre-receive"#;
    repository.in_server(hook).await;

    let tasks = [
        ("pushes", "sh echo 3 >version.txt\nsay It is 3.", 0, "Succeeded Verified 1 1 file +1 -1 agent/pushes"),
        ("gives-up", "sh echo x >version.txt", 1, "Failed VerifyFailed 2 1 file +1 -1"),
        ("errs", "error the provider is overloaded", 1, "Failed AgentFailed 1 none"),
        ("rejected", "sh echo 4 >version.txt", 1, "Failed PushRejected 1 1 file +1 -1"),
        ("idles", "say Nothing to do.", 1, "Failed NoChanges 1 none"),
    ];
    let outputs = join_all(tasks.map(async |(name, prompt, code, _)| {
        let flags = ["--verify=grep '[0-9]' version.txt", "--max-attempts=2", &format!("--branch=agent/{name}")];
        run(&ns, name, prompt, &flags).await.exits(code)
    }))
    .await;
    assert_eq!(outputs[0].stdout, "It is 3.\n");
    assert_has!(outputs[2].stderr, "the provider is overloaded");

    let table = ns.kubectl("get agenttasks").await.ok();
    for (name, _, _, expected) in tasks {
        let row: Vec<_> = table.lines().find(|row| row.starts_with(name)).unwrap().split_whitespace().collect();
        assert_eq!(row[1..row.len() - 1].join(" "), expected, "{table}");
    }
    assert_eq!(repository.git("branch --format=%(refname:short)").await, "agent/pushes\nfeature\nmain\n");
    assert_eq!(repository.git("show agent/pushes:version.txt").await, "3\n");
    ns.event("gives-up", "VerifyFailed").await;

    // A retry goes on from the branch. A fresh one starts over, and still moves the branch only forward.
    ns.ptyard(&["task", "retry", "pushes", "--prompt=sh echo more >notes"]).await.ok();
    assert_eq!(repository.git("ls-tree --name-only agent/pushes").await, "notes\nversion.txt\n");
    let second = repository.git("rev-parse agent/pushes").await;
    assert_has!(ns.get("AgentTask", "pushes").await["metadata"]["annotations"]["ptyard.dev/firstPrompt"], "It is 3.");
    ns.ptyard(&["task", "retry", "pushes", "--fresh", "--prompt=sh echo 5 >version.txt"]).await.ok();
    assert_eq!(repository.git("ls-tree --name-only agent/pushes").await, "version.txt\n");
    assert_eq!(repository.git("rev-parse agent/pushes^2").await, second);

    ns.expire("gives-up").await;
    assert_has!(ns.ptyard(&["task", "show", "gives-up"]).await.ok(), "verify exited with code 1");
    assert_has!(ns.ptyard(&["task", "diff", "gives-up"]).await.ok(), "-2\n+x\n");
    ns.ptyard(&["task", "delete", "gives-up"]).await.ok();
    ns.gone("Workspace", "gives-up").await;
}

#[tokio::test]
async fn a_task_waits_for_a_permission_and_is_ended_by_a_cancel_or_its_timeout() {
    let ns = Namespace::new("task-ends").await;
    let repository = with_template(&ns, "ssh").await;

    let prompt = "sh echo 3 >version.txt\nask execute";
    run(&ns, "asks", prompt, &["--no-wait", "--branch=agent/asks", "--title=Set $V to \"3\""]).await.ok();
    ns.phase("AgentTask", "asks", "AwaitingPermission").await;
    assert_has!(ns.ptyard(&["task", "cancel", "asks"]).await.exits(0).stderr, "Cancelled");
    ns.stopped("asks", "Sleeping").await;
    assert_has!(ns.ptyard(&["task", "diff", "asks"]).await.ok(), "+3");
    ns.ptyard(&["task", "wait", "asks"]).await.exits(130);
    assert_eq!(repository.git("branch --list agent/*").await, "");

    ns.ptyard(&["task", "retry", "asks", "--no-wait"]).await.ok();
    ns.phase("AgentTask", "asks", "AwaitingPermission").await;
    ns.ptyard(&["agent", "approve", "asks"]).await.ok();
    assert_has!(ns.ptyard(&["task", "wait", "asks"]).await.exits(0).stderr, "Succeeded (Unverified)");
    assert_eq!(repository.git("show agent/asks:version.txt").await, "3\n");
    assert_eq!(repository.git("log -1 --format=%s agent/asks").await, "Set $V to \"3\", run 2\n");
    assert_has!(ns.ptyard(&["task", "cancel", "asks"]).await.refused(), "too late");

    run(&ns, "hangs", "say done", &["--no-wait", "--verify=echo began; sleep 600"]).await.ok();
    ns.phase("AgentTask", "hangs", "Verifying").await;
    ns.patch("AgentTask", "hangs", json!({"spec": {"timeout": "1s"}})).await;
    ns.ptyard(&["task", "wait", "hangs"]).await.exits(124);
}

#[tokio::test]
async fn what_cannot_run_is_refused_or_stalls_with_its_cause_and_takes_nothing_over() {
    let ns = Namespace::new("task-stalls").await;
    for branch in ["a b", "-a", "a..b", "a/", "refs/heads/a", "a.lock", "a:b", "a[b", r"a\b", "a\nb"] {
        let spec = json!({"spec": {"prompt": "p", "deliver": {"branch": branch}}});
        let refusal = ns.try_create("AgentTask", "a", spec).await.unwrap_err();
        assert_has!(refusal.to_string(), "must be a name that git takes for a branch");
    }
    assert_has!(run(&ns, "a", "p", &[]).await.refused(), "there is no template \"t\"");

    ns.create("WorkspaceTemplate", "t", json!({"maxTasks": 0, "workspace": {"storage": {"ephemeral": true}}})).await;
    assert_has!(run(&ns, "a", "p", &[]).await.exits(125).stderr, "needs a new volume");
    ns.create("Workspace", "a", json!({"suspend": true})).await;
    ns.patch("WorkspaceTemplate", "t", json!({"spec": {"workspace": null}})).await;
    ns.reason("AgentTask", "a", "NameTaken").await;
    assert_eq!(ns.get("Workspace", "a").await["metadata"]["ownerReferences"], Value::Null);

    ns.delete("Workspace", "a").await;
    ns.reason("AgentTask", "a", "Queued").await;
    let change = ns.kubectl(r#"patch agenttask a --type=merge -p {"spec":{"template":null}}"#).await;
    assert_has!(change.refused(), "template cannot be changed");
}

#[tokio::test]
async fn the_official_mcp_client_runs_a_task() {
    let ns = Namespace::new("task-tools").await;
    with_template(&ns, "token").await;
    let wait = json!({"name": "fix", "timeoutMs": 55_000});
    let task =
        json!({"name": "fix", "template": "t", "prompt": "sh echo 3 >version.txt\nsay Done.", "branch": "é/fix"});

    let calls = [
        ("create_task", task, "created"),
        ("wait_task", wait.clone(), "fix: "),
        ("wait_task", wait.clone(), "fix: "),
        ("wait_task", wait, "pushed to é/fix"),
        ("task_diff", json!({"name": "fix"}), "-2\n+3"),
        ("list_tasks", json!({}), "Succeeded  Unverified"),
        ("cancel_task", json!({"name": "fix"}), "ended already"),
        ("retry_task", json!({"name": "fix", "prompt": "stall"}), "will run again"),
        ("cancel_task", json!({"name": "fix"}), "being cancelled"),
        ("wait_task", json!({"name": "fix"}), "fix: Cancelled"),
    ];
    let input = calls.each_ref().map(|(name, arguments, _)| json!({"name": name, "arguments": arguments}));
    let said = peers::node("mcp.mjs", &[], &["ptyard", "-n", &ns.name, "mcp"], json!(input)).await.json();

    for (index, (_, _, expected)) in calls.iter().enumerate() {
        assert_has!(said["results"][index]["content"][0]["text"].as_str().unwrap(), expected);
    }
}

#[tokio::test]
async fn the_granted_push_takes_lfs_objects_along_and_a_missing_base_is_named() {
    let ns = Namespace::new("task-lfs").await;
    let gitea = Gitea::new(&ns).await;
    gitea.create_repository(&gitea.organization, "app").await;
    let mut access = gitea.access(&[]);
    access["forge"] = json!("Gitea");
    ns.broker(json!({"git": [access]})).await;

    let mut fields = agents::scripted(&[]);
    fields["broker"] = json!("team");
    fields["sources"] = json!([{"git": gitea.url("app.git")}]);
    ns.create("WorkspaceTemplate", "t", json!({"workspace": fields})).await;

    let prompt = "sh git lfs track '*.bin' >&2; echo large >data.bin";
    let flags = ["--branch=agent/lfs", "--title=Add the data", "--pull-request", "--base=mian"];
    assert_has!(run(&ns, "lfs", prompt, &flags).await.exits(1).stderr, "no pull request: asked for one into mian");
    assert_eq!(gitea.file("app", "agent/lfs", "data.bin").await.unwrap(), "large\n");
    assert_has!(ns.ptyard(&["task", "diff", "lfs"]).await.ok(), "+oid sha256:");

    ns.patch("AgentTask", "lfs", json!({"spec": {"deliver": {"pullRequest": {"base": "main"}}}})).await;
    ns.ptyard(&["task", "retry", "lfs", "--prompt=say Nothing more."]).await.ok();
    let titles: Vec<_> = gitea.pull_requests("app").await.into_iter().map(|it| it.title).collect();
    assert_eq!(titles, ["Add the data"]);
}
