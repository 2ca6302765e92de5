//! Damage is reported and never compounded: an unreadable ledger, a full scratch folder, no threads.

use ptyard_tests::*;
use serde_json::{Value, json};

const LEDGER: &str = "/.ptyard/state/shells/*/runs.ndjson";

/// Leaves a line in the file `count` each time it is really run.
async fn run_counted(ns: &Namespace, id: &str) -> Output {
    ns.ptyard(&["run", "demo", "echo x >>count; echo counted", "--id", id]).await
}

async fn restarts(ns: &Namespace) -> Value {
    ns.running_pod("ws-demo").await["status"]["containerStatuses"][0]["restartCount"].clone()
}

#[tokio::test]
async fn a_torn_ledger_runs_nothing_twice_and_an_unreadable_one_is_reported() {
    let ns = Namespace::with_workspace("damage-ledger", json!({})).await;
    run_counted(&ns, "once").await.ok();
    ns.run("demo", &format!(r#"printf '{{"id":"caf\303' >>$(echo {LEDGER})"#)).await;

    ns.replace_pod("demo").await;
    assert_eq!(run_counted(&ns, "once").await.ok(), "counted\n");

    ns.run("demo", &format!("sed -i '1s/1/9/' {LEDGER}")).await;
    assert_has!(run_counted(&ns, "next").await.refused(), "runs.ndjson");
    let workspace = ns.when("Workspace", "demo", "RecordsDamaged").await;
    assert_has!(condition(&workspace, "RecordsDamaged")["message"], "runs.ndjson");

    ns.run("demo", &format!("sed -i '1s/9/1/' {LEDGER}")).await;
    run_counted(&ns, "next").await.ok();
    ns.until("Workspace", "demo", |workspace| !holds(workspace, "RecordsDamaged")).await;
    assert_eq!(ns.run("demo", "cat count").await, "x\nx\n");
}

#[tokio::test]
async fn a_full_scratch_folder_stops_neither_runs_nor_a_restart() {
    let spec = json!({"storage": {"ephemeral": true}, "resources": {"limits": {"memory": "128Mi"}}});
    let ns = Namespace::with_workspace("damage-scratch", spec).await;
    let fill = "head -c 200M /dev/zero >/.ptyard/run/big";
    assert_has!(ns.ptyard(&["run", "demo", fill]).await.exits(1).stdout, "No space left");

    // The last run's own files have made a little room.
    let top_up = "cat /dev/zero >>/.ptyard/run/big; for n in 1 2 3 4 5; do echo >/.ptyard/run/$n; done";
    ns.ptyard(&["step", "demo", &format!("{top_up}; echo full-$((1+1))"), "--until", "full-2"]).await.ok();
    assert_eq!(run_counted(&ns, "while-full").await.ok(), "counted\n");
    assert_eq!(restarts(&ns).await, 0);

    let boot_id = ns.status("Workspace", "demo").await["bootId"].clone();
    faults::kill(&ns.running_pod("ws-demo").await).await;
    ns.rebooted("demo", &boot_id).await;
    assert_has!(ns.run("demo", "df /.ptyard/run; rm /.ptyard/run/big").await, "100%");
    ns.run("demo", "echo room >/.ptyard/run/small").await;
}

#[tokio::test]
async fn work_gets_done_while_the_sidecar_can_make_no_thread() {
    let ns = Namespace::with_workspace("damage-threads", agents::scripted(&[])).await;
    ns.ptyard(&["prompt", "demo", "say first"]).await.ok();

    // The limit is the sidecar's own, so the shell and the agent go on as before.
    ns.run("demo", "prlimit --pid $PPID --nproc=0:").await;
    assert_eq!(run_counted(&ns, "a").await.ok(), "counted\n");
    ns.client.files("demo").write("file", "text", Default::default()).await.unwrap();
    assert_eq!(ns.run("demo", "cat file").await, "text");
    assert_has!(ns.ptyard(&["prompt", "demo", "say second"]).await.ok(), "second");

    // A workspace is ready before the kubelet has seen its container start, and until then the kubelet serves no log.
    ns.running_pod("ws-demo").await;
    assert_has!(ns.kubectl("logs ws-demo -c workspace").await.ok(), "cannot start a thread");

    ns.run("demo", "prlimit --pid $PPID --nproc=$(ulimit -u):").await;
    assert_has!(ns.ptyard(&["prompt", "demo", "say third"]).await.ok(), "third");
    assert_eq!(ns.run("demo/second", "cat count").await, "x\n");
    assert_eq!(restarts(&ns).await, 0);
}
