//! Background processes: those that work keep a workspace awake, and those that wait do not.

use futures::future::join_all;
use ptyard_tests::*;
use serde_json::json;

/// A kind of work that goes on until the file `stop` is there, and then leaves the file `finished`.
struct Job {
    workspace: &'static str,
    /// Starts `work.sh` in the background.
    start: &'static str,
    step: &'static str,
}

const JOBS: [Job; 3] = [
    // Its compilers are too short-lived to be seen, and it prints nothing.
    Job {
        workspace: "build",
        start: "tmux new-session -d sh work.sh",
        step: "sh -c 'i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done'",
    },
    Job { workspace: "pane", start: "tmux new-session -d sh work.sh", step: "echo still here; sleep 1" },
    Job {
        workspace: "download",
        start: "(nohup sh work.sh >/dev/null 2>&1 &)",
        step: "head -c 4096 /dev/zero >>download; sleep 0.5",
    },
];

async fn start(ns: &Namespace, job: &Job) {
    ns.workspace(job.workspace, json!({})).await;

    let script = format!("until [ -e stop ]; do {}; done; touch finished", job.step);
    ns.client.files(job.workspace).write("work.sh", script, Default::default()).await.unwrap();
    ns.run(job.workspace, job.start).await;
}

#[tokio::test]
async fn detached_work_outlasts_the_idle_timeout_and_sleep_follows_it() {
    let ns = Namespace::new("detached").await;
    tokio::join!(join_all(JOBS.iter().map(|job| start(&ns, job))), ns.workspace("clock", json!({})));
    for job in &JOBS {
        ns.patch("Workspace", job.workspace, json!({"spec": {"idleTimeout": "4s"}})).await;
    }

    // The idle one measures out a time that is several times the others' timeout.
    ns.run("clock", "true").await;
    ns.patch("Workspace", "clock", json!({"spec": {"idleTimeout": "16s"}})).await;
    ns.phase("Workspace", "clock", "Sleeping").await;
    for job in &JOBS {
        assert_eq!(ns.status("Workspace", job.workspace).await["phase"], "Running", "for {}", job.workspace);
        ns.kubectl(&format!("exec ws-{} -c workspace -- touch stop", job.workspace)).await.ok();
    }

    let finishes_and_sleeps = async |job: &Job| {
        ns.phase("Workspace", job.workspace, "Sleeping").await;
        ns.run(job.workspace, "test -e finished").await;
    };
    join_all(JOBS.iter().map(finishes_and_sleeps)).await;
}

#[tokio::test]
async fn servers_that_only_wait_let_it_sleep_while_its_logs_are_read() {
    let ns = Namespace::with_workspace("waiting", agents::opencode(json!({})).await).await;
    ns.ptyard(&["agent", "start", "demo"]).await.ok();
    ns.run("demo", "tmux new-session -d; (while :; do sleep 1; done &); (python3 -u -m http.server >log &)").await;
    ns.run("demo", "until grep -q Serving log; do sleep 0.1; done; pgrep tmux && pgrep opencode").await;

    ns.patch("Workspace", "demo", json!({"spec": {"idleTimeout": "3s"}})).await;

    eventually_true("sleep", async || {
        ns.ptyard(&["logs", "demo"]).await;
        ns.status("Workspace", "demo").await["phase"] == "Sleeping"
    })
    .await;
}
