//! `exec/command` through the gateway: the command line, sleep, eviction, and who may use it.

use std::process::Stdio;

use ptyard_protocol::command::{Command, CommandStatus, Process};
use ptyard_tests::faults::{Eviction, rehearse_eviction};
use ptyard_tests::*;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

/// Runs a bash script in which `ptyard` is in the namespace.
async fn pipeline(ns: &Namespace, script: &str) -> Output {
    let script = format!(r#"ptyard() {{ command ptyard -n {} "$@"; }}; {script}"#, ns.name);
    program("bash", &["-e", "-o", "pipefail", "-c", &script], "").await
}

#[tokio::test]
async fn exec_stands_in_a_pipeline() {
    let ns = Namespace::with_ephemeral_workspace("exec").await;

    let folder = repository("examples");
    pipeline(&ns, &format!("cd {folder}/fleet; tar c . | ptyard exec demo -i -- tar x")).await.ok();
    let found = ns.ptyard(&["exec", "demo", "--cwd", "tasks", "--", "find", "-name", "fix*", "-print0"]).await.ok();
    assert_eq!(found, "./fix-typos.yaml\0");

    let script = "cat; echo $V >&2; exit 127";
    let own = ns.pipe(&["exec", "demo", "-e", "V=a=b", "--", "sh", "-c", script], "unread").await.exits(127);
    assert_eq!([own.stdout, own.stderr], ["", "a=b\n"]);
    let json = ns.pipe(&["-o", "json", "exec", "demo", "-i", "--", "sh", "-c", script], "read").await.exits(127);
    assert_eq!(serde_json::from_str::<Value>(&json.stdout).unwrap()["stdout"], "read");

    assert_has!(ns.ptyard(&["exec", "demo", "--", "absent"]).await.exits(125).stderr, "no program \"absent\"");
    assert_has!(ns.ptyard(&["exec", "demo", "--cwd", "/absent", "--", "true"]).await.exits(125).stderr, "/absent");
    ns.ptyard(&["exec", "demo", "--timeout", "1s", "--", "sleep", "600"]).await.exits(124);
    assert_eq!(ns.ptyard(&["exec", "demo", "--", "sh", "-c", "sleep 600 & echo left"]).await.ok(), "left\n");

    // Each end stops early, and the other does not hang.
    assert_eq!(pipeline(&ns, "ptyard exec demo -- yes | head -1").await.exits(141).stdout, "y\n");
    assert_eq!(pipeline(&ns, "ptyard exec demo -i -- head -1 < <(yes)").await.ok(), "y\n");

    let trapping = "trap 'echo caught; exit 7' TERM; echo waiting; sleep 600 & wait";
    let mut terminal = ns.terminal(&["exec", "demo", "--", "sh", "-c", trapping]);
    terminal.shows("waiting").await;
    terminal.signal(Signal::TERM);
    terminal.shows("caught").await;
    assert_eq!(terminal.exit_code().await, Some(7));

    let hang_up = format!("coproc {{ trap '' HUP; exec ptyard -n {} exec demo -i -- cat; }}", ns.name);
    let round_trip = "echo alive >&${COPROC[1]}; read -u ${COPROC[0]} line; echo $line";
    let script = format!("{hang_up}; {round_trip}; kill -HUP $COPROC_PID; {round_trip}; {round_trip}");
    assert_eq!(pipeline(&ns, &script).await.ok(), "alive\n".repeat(3));

    assert_eq!(ns.list("Shell", "").await.len(), 1);
}

#[tokio::test]
async fn a_gibibyte_passes_each_way_in_flat_memory() {
    let ns = Namespace::with_ephemeral_workspace("exec-large").await;
    let pod = ns.running_pod("ws-demo").await;

    // The limit is on the command line's heap. `dd` shows progress, so that only a transfer that stalls runs out of time.
    let source = "yes 0123456789abcdefg | head -c 1G";
    let exec = format!("prlimit --data=100000000 ptyard -n {} exec demo -i -- cat", ns.name);
    let script = format!("{source} | {exec} | dd bs=1M status=progress | cmp - <({source})");
    let mut bash = tokio::process::Command::new("bash");
    let mut pipeline = bash.args(["-c", &script]).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();

    let mut progress = pipeline.stderr.take().unwrap();
    let mut said = Vec::new();
    while within("more of the gibibyte", progress.read_buf(&mut said)).await.unwrap() > 0 {}
    assert!(pipeline.wait().await.unwrap().success(), "{}", String::from_utf8_lossy(&said));

    let peak = |pod: &Value| faults::footprint(pod).peak_data_mib as u64;
    let sidecar = peak(&pod);
    let gateway = faults::operators().await.iter().map(peak).max().unwrap();
    println!("peak MiB: sidecar {sidecar}, operator {gateway}");
    assert!(sidecar < 16 && gateway < 150, "sidecar {sidecar} MiB, operator {gateway} MiB");
}

#[tokio::test]
async fn a_command_wakes_its_workspace_and_keeps_it_from_sleep_and_eviction() {
    let ns = Namespace::with_workspace("exec-sleep", json!({"setup": "sleep 1; mkfifo gate"})).await;
    let commands = ns.client.commands("demo");
    ns.put_to_sleep("demo").await;
    assert_eq!(ns.client.readiness("demo", Default::default()).await.unwrap().phase, "Sleeping");

    let gated = Command::from(Process::new(["cat", "gate"]));
    let release = async {
        ns.phase("Workspace", "demo", "Running").await;
        let pod = ns.running_pod("ws-demo").await;
        eventually_true("protection", async || rehearse_eviction(&pod).await == Eviction::HeldBack).await;

        // A workspace that nothing keeps awake shows how long the timeout takes.
        ns.patch("Workspace", "demo", json!({"spec": {"idleTimeout": "1s"}})).await;
        ns.create("Workspace", "idle", json!({"idleTimeout": "2s", "storage": {"ephemeral": false}})).await;
        ns.stopped("idle", "Sleeping").await;
        commands.run(&Process::shell("echo open >gate").into()).await.unwrap();
    };
    let (result, ()) = tokio::join!(commands.run(&gated), release);
    assert_eq!(result.unwrap().stdout.unwrap(), "open\n");
    ns.stopped("demo", "Sleeping").await;
}

#[tokio::test]
async fn a_command_waits_for_the_setup_and_is_lost_with_its_pod() {
    let ns = Namespace::new("exec-lost").await;
    ns.create("Workspace", "demo", json!({"setup": "sleep 2; mkfifo ready"})).await;
    let commands = ns.client.commands("demo");
    let command =
        Command { id: Some("once".into()), ..Process::shell("test -p ready && echo >ready; sleep 600").into() };

    let replace = async {
        commands.run(&Process::new(["cat", "ready"]).into()).await.unwrap();
        ns.replace_pod("demo").await;
    };
    let (first, ()) = tokio::join!(commands.run(&command), replace);
    assert_eq!(first.unwrap().exit.status, CommandStatus::Lost);
    assert_eq!(commands.run(&command).await.unwrap().exit.status, CommandStatus::Lost);
}

#[tokio::test]
async fn no_role_of_the_first_release_gains_the_new_powers() {
    let ns = Namespace::with_ephemeral_workspace("exec-rights").await;
    let all_on =
        |resources: &[&str]| json!({"apiGroups": ["connect.ptyard.dev"], "resources": resources, "verbs": ["*"]});
    let mut on_another_shell = all_on(&["shells/exec"]);
    on_another_shell["resourceNames"] = json!(["demo.other"]);
    let folder = tempfile::tempdir().unwrap();
    let local = folder.path().display().to_string();

    let new_powers: [&[&str]; _] = [
        &["exec", "demo", "--", "touch", "gained"],
        &["-o", "json", "exec", "demo", "--", "touch", "gained"],
        &["cp", "demo:/etc/passwd", &local],
        &["cp", "/etc/passwd", "demo:~/gained"],
    ];
    let roles = [
        ("exec", json!([all_on(&["workspaces/exec"])])),
        ("proxy", json!([all_on(&["workspaces/proxy"])])),
        ("shells", json!([all_on(&["shells/exec"])])),
        ("both", json!([all_on(&["workspaces/exec", "workspaces/proxy"]), on_another_shell])),
    ];
    for (name, rules) in roles {
        let user = ns.user(name, rules).await;
        for flags in user.flags_for_each_endpoint() {
            for arguments in new_powers {
                assert_has!(user.ptyard(&flags, arguments).await.exits(125).stderr, "\" cannot ");
            }
        }
        for route in ["proxy/ticket?root=fs", "proxy/files/etc?r%6fot=fs", "proxy/files?root=home&op=archive"] {
            let url = user.gateway.route(&ns, &format!("workspaces/demo/{route}"));
            let response = user.gateway.curl(&url, &["-H", &user.bearer(), "-H", "x-ptyard-root: fs"], "").await;
            assert_eq!(response.code, 403, "for {name} on {route}");
        }
    }
    assert_eq!(ns.run("demo", "find . ~ -name gained").await, "");

    let user = ns.user("user", json!("ptyard-use")).await;
    for flags in user.flags_for_each_endpoint() {
        for arguments in new_powers {
            user.ptyard(&flags, arguments).await.ok();
        }
    }
}
