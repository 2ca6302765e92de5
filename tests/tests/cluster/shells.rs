//! Processes: how they end, restart and are stopped.

use ptyard_tests::*;
use serde_json::json;

#[tokio::test]
async fn exits_are_exact_and_output_outlasts_them() {
    let ns = Namespace::with_ephemeral_workspace("exits").await;
    let cases = [
        ("zero", "echo out; echo err >&2", 0, None),
        ("high", "exit 255", 255, None),
        ("plain", "exit 137", 137, None),
        ("killed", "kill -9 $$", 137, Some("SIGKILL")),
        ("crashed", "kill -SEGV $$", 139, Some("SIGSEGV")),
        ("daemon", "setsid sleep 600 & echo hi", 0, None),
        ("long", "seq 100000", 0, None),
    ];
    for (name, script, ..) in cases {
        ns.script(name, script, json!({})).await;
    }

    for (name, _, code, signal) in cases {
        let succeeded = code == 0;
        let shell = ns.when("Shell", &format!("demo.{name}"), if succeeded { "Complete" } else { "Failed" }).await;
        assert_eq!(shell["status"]["exitCode"], code, "for {name}");
        assert_eq!(shell["status"]["signal"].as_str(), signal, "for {name}");
        assert_eq!(holds(&shell, "Ready"), succeeded, "for {name}");
        assert_eq!(holds(&shell, "Stalled"), !succeeded, "for {name}");
    }

    assert_eq!(ns.ptyard(&["logs", "demo/zero"]).await.ok(), "out\nerr\n");
    assert_eq!(ns.ptyard(&["screen", "demo/daemon"]).await.ok(), "hi\n");
    let numbers: String = (1..=100_000).map(|number| format!("{number}\n")).collect();
    assert_eq!(ns.ptyard(&["logs", "demo/long", "-f"]).await.ok(), numbers);
    assert_has!(ns.ptyard(&["attach", "demo/killed"]).await.exits(137).stderr, "SIGKILL");

    assert_has!(ns.ptyard(&["run", "demo/zero", "deploy"]).await.exits(125).stderr, "nothing was run");
    assert_has!(ns.ptyard(&["start", "demo/x", "--", "absent"]).await.exits(125).stderr, "not found");
    assert_has!(ns.ptyard(&["start", "demo/x", "--cwd=absent"]).await.exits(125).stderr, "/workspace/absent");
}

#[tokio::test]
async fn many_shells_keep_apart_and_are_listed_in_order_of_creation() {
    let ns = Namespace::with_ephemeral_workspace("many").await;
    // In another order than that of their names.
    let names: Vec<_> = (0..20).map(|n| (n * 7 % 20 + 10).to_string()).collect();
    for name in &names {
        let spec = json!({"env": [{"name": "ME", "value": name}], "cols": 100, "rows": 30});
        ns.script(name, "echo $(stty size) $TERM; for i in $(seq 2000); do echo $ME; done", spec).await;
    }

    for name in &names {
        let expected = format!("30 100 xterm-256color\n{}", format!("{name}\n").repeat(2000));
        assert_eq!(ns.ptyard(&["wait", &format!("demo/{name}")]).await.ok(), expected);
    }

    let listing = ns.answer(&["ls", "demo"]).await;
    let items = listing["items"].as_array().unwrap();
    let listed: Vec<_> =
        items.iter().filter_map(|item| item["metadata"]["name"].as_str()?.strip_prefix("demo.")).collect();
    assert_eq!(listed, names);
}

#[tokio::test]
async fn a_shell_of_another_language_is_idle_at_its_prompt() {
    let spec = json!({"env": [{"name": "SHELL", "value": "/usr/bin/python3"}], "storage": {"ephemeral": true}});
    let ns = Namespace::with_workspace("foreign", spec).await;
    ns.printed("demo", ">>> ").await;
    assert_eq!(ns.answer(&["wait", "demo"]).await["status"], "quiet");
    assert_has!(ns.ptyard(&["run", "demo", "true"]).await.exits(125).stderr, "use step");
}

#[tokio::test]
async fn restart_policies_apply_with_back_off() {
    let ns = Namespace::with_ephemeral_workspace("restarts").await;
    let third_time_lucky = "echo try >>tries; cat tries; [ $(wc -l <tries) = 3 ]";
    ns.script("retry", third_time_lucky, json!({"restartPolicy": "OnFailure"})).await;
    let status = ns.when("Shell", "demo.retry", "Complete").await["status"].take();
    assert_eq!(status["restarts"], 2);
    assert_eq!(status["previous"][0]["exitCode"], 1);
    assert!(status["startedAt"].as_str() > status["previous"][0]["finishedAt"].as_str(), "the second restart waits");
    assert_eq!(ns.ptyard(&["logs", "demo/retry", "--previous"]).await.ok(), "try\ntry\n");

    ns.ptyard(&["run", "demo", "exit 4"]).await.exits(4);
    assert_eq!(ns.run("demo", "echo back").await, "back\n");

    ns.patch("Shell", "demo", json!({"spec": {"stopped": true}})).await;
    ns.phase("Shell", "demo", "Stopped").await;
    assert!(holds(&ns.get("Shell", "demo").await, "Ready"));

    ns.patch("Shell", "demo", json!({"spec": {"stopped": false}})).await;
    assert_eq!(ns.run("demo", "echo again").await, "again\n");
    assert_eq!(ns.status("Shell", "demo").await["restarts"], 2);
}

#[tokio::test]
async fn stopping_ends_the_whole_tree_and_no_other() {
    let ns = Namespace::with_ephemeral_workspace("tree").await;
    ns.run("demo", "(setsid sleep 599 &)").await;

    let escapees = r#"
        nohup sleep 600 &
        setsid sleep 600 &
        (setsid env -i sh -c 'trap "" TERM HUP; exec sleep 600' <&- >&- 2>&- &)
        until [ $(pgrep -cfx 'sleep 600') = 3 ]; do :; done"#;
    for verb in ["delete", "stop", "kill", "reset"] {
        ns.run("demo/x", escapees).await;
        ns.ptyard(&[verb, "demo/x"]).await.ok();

        let survivors = ns.run("demo", "ps -o args= -C sleep; ! ps -eo stat= | grep Z").await;
        assert_eq!(survivors, "sleep 599\n", "after {verb}");
    }

    let polite = "trap 'echo bye; exit 9' TERM; sleep 600 & echo ready; wait";
    ns.start("demo/polite", &["sh", "-c", polite], "ready\n").await;
    assert_has!(ns.ptyard(&["start", "demo/polite", "--", "true"]).await.exits(125).stderr, "still running");
    let stopped = ns.answer(&["stop", "demo/polite", "--grace=1m"]).await;
    assert_eq!(stopped["output"], "bye\n");
    assert_eq!(stopped["exitCode"], 9);

    // `start` replaces a Shell only if its status says that it has finished.
    ns.until_status("Shell", "demo.polite", |status| status["finishedAt"].is_string()).await;
    ns.start("demo/polite", &["sh", "-c", "trap '' TERM; echo ready; sleep 600"], "ready\n").await;
    assert_eq!(ns.answer(&["stop", "demo/polite", "--grace=100ms"]).await["signal"], "SIGKILL");
}
