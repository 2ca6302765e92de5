//! Dead pods, dead containers and broken links. A process is never mistaken for another, and nothing runs twice.

use std::time::Instant;

use jiff::Timestamp;
use ptyard_protocol::attach::{AttachQuery, close};
use ptyard_tests::faults::Cut;
use ptyard_tests::*;
use serde_json::{Value, json};

/// `hunter2` stands for a secret in commands and variables, which must reach no record and no status.
#[tokio::test]
async fn deleting_the_pod_marks_sessions_lost_and_keeps_the_files() {
    let ns = Namespace::with_workspace("deleted", json!({"env": [{"name": "TOKEN", "value": "hunter2"}]})).await;
    let with_secret = json!({"env": [{"name": "KEY", "value": "hunter2"}]});
    ns.script("once", "echo hunter2 >>runs; cd /tmp; echo started; exec sleep 600", with_secret).await;
    ns.script("done", "exit 6", json!({})).await;
    ns.printed("demo/once", "started").await;
    ns.when("Shell", "demo.done", "Failed").await;

    let run = ns.answer(&["run", "demo", "mkdir app; cd app; V=1; echo hunter2 >>../ids", "--id=first"]).await;
    let old_session = run["sessionId"].as_str().unwrap();
    let mut viewer = ns.attach("demo", AttachQuery::default()).await;

    ns.replace_pod("demo").await;
    assert_eq!(viewer.closed().await, close::LOST);

    let once = ns.when("Shell", "demo.once", "Failed").await["status"].take();
    assert_eq!(once["phase"], "Lost");
    assert_eq!(once["cwd"], "/tmp");
    assert_eq!(once.get("exitCode"), None);

    let earlier = ns.phase("Shell", "demo", "Running").await["previous"][0].take();
    assert_eq!(earlier["sessionId"], old_session);
    assert_eq!(earlier["phase"], "Lost");
    assert_eq!(earlier["cwd"], "/workspace/app");

    let misdirected = ns.ptyard(&["run", "demo", "touch wrong", "--session-id", old_session]).await.exits(125);
    assert_has!(misdirected.stderr, "/workspace/app");
    assert_has!(ns.ptyard(&["wait", "demo/once"]).await.exits(125).stderr, "last directory /tmp");
    ns.ptyard(&["wait", "demo/done"]).await.exits(6);
    assert_eq!(ns.answer(&["run", "demo", "echo again >>ids", "--id=first"]).await["sessionId"], old_session);

    let first = ns.ptyard(&["run", "demo", "ls; cat runs ids; echo $V$PWD"]).await.exits(0);
    assert_eq!(first.stdout, "app  ids  runs\nhunter2\nhunter2\n/workspace\n");
    assert_has!(first.stderr, "was lost in /workspace/app");

    let records = ns.run("demo", "cat /.ptyard/state/shells/*/*json").await;
    assert!(records.starts_with(r#"{"version":1"#), "{records}");
    assert_has!(records, "/workspace/app");
    assert_lacks!(records, "hunter2");
    for shell in ns.list("Shell", "").await {
        assert_lacks!(shell["status"], "hunter2");
    }

    ns.restart("Shell", "demo.once").await;
    ns.printed("demo/once", "started").await;
    assert_eq!(ns.run("demo", "wc -l <runs").await, "2\n");
}

async fn await_termination(ns: &Namespace, cause: &str) {
    ns.until_status("Workspace", "demo", |status| status["lastTermination"].to_string().contains(cause)).await;
}

#[tokio::test]
async fn a_killed_container_answers_waiters_and_nothing_is_typed_at_the_next_process() {
    let ns = Namespace::with_ephemeral_workspace("killed").await;
    ns.ptyard(&["run", "demo", "cd /tmp; cat", "--timeout=100ms"]).await.exits(124);
    ns.until_status("Shell", "demo", |status| status["cwd"] == "/tmp").await;
    let before = ns.status("Workspace", "demo").await;
    let mut viewer = ns.attach("demo", AttachQuery::default()).await;

    faults::kill(&ns.running_pod("ws-demo").await).await;
    assert_eq!(viewer.closed().await, close::TRY_AGAIN);
    ns.rebooted("demo", &before["bootId"]).await;
    await_termination(&ns, "137").await;

    assert_has!(ns.ptyard(&["step", "demo", "touch /workspace/wrong"]).await.exits(125).stderr, "last directory /tmp");
    assert_eq!(ns.run("demo", "ls").await, "");

    let session_id = viewer.hello["sessionId"].as_str().map(String::from);
    let mut resumed = ns.attach("demo", AttachQuery { session_id, ..AttachQuery::default() }).await;
    assert_eq!(resumed.closed().await, close::LOST);
}

#[tokio::test]
async fn going_over_the_memory_limit_is_reported() {
    let spec = json!({"resources": {"limits": {"memory": "100Mi"}}, "storage": {"ephemeral": true}});
    let ns = Namespace::with_workspace("memory", spec).await;

    // With cgroup v1 the kernel picks the one large process.
    let answer = ns.answer(&["run", "demo", r#"python3 -c 'x = b"x" * 400_000_000'"#]).await;
    assert_eq!(answer["status"], "completed");
    assert_eq!(answer["exitCode"], 137);

    // The runtime remembers that, and so names it when the container ends, as it would at once with cgroup v2.
    faults::kill(&ns.running_pod("ws-demo").await).await;
    await_termination(&ns, "OOMKilled").await;
    assert_has!(ns.event("demo", "OOMKilled").await, "memory limit");
}

#[tokio::test]
async fn an_evicted_pod_is_replaced_on_the_same_volume() {
    let small_volume = json!({"spec": {
        "volumes": [{"name": "v", "emptyDir": {"sizeLimit": "1Mi"}}],
        "containers": [{"name": "workspace", "volumeMounts": [{"name": "v", "mountPath": "/small"}]}],
    }});
    let ns = Namespace::with_workspace("evicted", json!({"podTemplate": small_volume})).await;
    let before = ns.status("Workspace", "demo").await;

    // The kubelet evicts the pod for this, and leaves the object as Failed.
    ns.run("demo", "echo kept >file; head -c 5M /dev/zero >/small/file").await;
    let after = ns.rebooted("demo", &before["bootId"]).await["status"].take();

    assert_eq!(after["volumeClaim"], before["volumeClaim"]);
    assert_has!(after["lastTermination"], "Evicted");
    assert_eq!(ns.status("Shell", "demo").await["previous"][0]["phase"], "Lost");
    assert_eq!(ns.run("demo", "cat file").await, "kept\n");
}

#[tokio::test]
async fn a_cut_link_is_unknown_and_never_an_exit() {
    let ns = Namespace::with_ephemeral_workspace("cut").await;
    let pod = ns.running_pod("ws-demo").await;

    let run = ns.ptyard(&["run", "demo", "mkfifo go; echo begun; cat go; (exit 5)"]);
    let cut = async {
        ns.printed("demo", "^begun").await;
        faults::cut_link(&pod, Cut::Reset).await;
    };
    let (run, ()) = tokio::join!(run, cut);
    assert_has!(run.exits(125).stderr, "ptyard wait demo");

    let shell = ns.until("Shell", "demo", |shell| condition(shell, "Ready")["status"] == "Unknown").await;
    assert_eq!(shell["status"]["phase"], "Running");
    ns.reason("Workspace", "demo", "Unreachable").await;

    faults::mend_link(&pod).await;
    ns.run("demo/other", ": >go").await;
    ns.ptyard(&["wait", "demo"]).await.exits(5);
    assert_eq!(ns.when("Shell", "demo", "Ready").await["status"]["sessionId"], shell["status"]["sessionId"]);

    // Deletion does not need the sidecar.
    faults::cut_link(&pod, Cut::Reset).await;
    kubectl(&format!("delete namespace {} --timeout=2m", ns.name)).await.ok();
}

#[tokio::test]
async fn status_is_written_only_when_it_changes() {
    let ns = Namespace::with_ephemeral_workspace("writes").await;
    ns.script("flood", "while :; do seq 1000; sleep 0.05; done", json!({})).await;
    let is_settled = |shell: &Value| shell["status"]["busy"] == true && shell["metadata"]["ownerReferences"].is_array();
    ns.until("Shell", "demo.flood", is_settled).await;
    ns.event("demo.flood", "Running").await;

    let mut viewer = ns.attach("demo", AttachQuery::default()).await;
    ns.until_status("Shell", "demo", |status| status["clients"] == 1 && status["busy"] == false).await;

    // The server's pings, 20 s apart, measure out the time.
    let quiet_since = Timestamp::now();
    while viewer.pings < 2 {
        viewer.read().await;
    }
    assert!(ns.operator_writes() > 0);
    assert_eq!(ns.operator_writes_since(quiet_since), 0);

    // A hundred changes of directory take no more than a write a second.
    let began = Instant::now();
    ns.run("demo", "for i in $(seq 100); do mkdir $i; cd $i; echo; sleep 0.05; done").await;
    eventually_true("a directory to be written", async || ns.operator_writes_since(quiet_since) > 0).await;
    let writes = ns.operator_writes_since(quiet_since);
    assert!(writes <= began.elapsed().as_secs() as usize + 2, "{writes} writes in {:?}", began.elapsed());
}
