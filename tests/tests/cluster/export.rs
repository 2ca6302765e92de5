//! Reading a workspace's records with the view role: `ptyard export`, `agent wait`, and following.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use ptyard_tests::*;
use serde_json::{Value, json};

#[tokio::test]
async fn an_export_has_the_same_records_from_the_pod_and_from_the_archive() {
    let ns = Namespace::new("export").await;
    let night = NightShift::work(&ns).await;
    let viewer = &night.viewer;
    let flags = viewer.api_server_flags();
    let scratch = tempfile::tempdir().unwrap();
    let live = scratch.path().join("live");
    let asleep = scratch.path().join("asleep");
    let export = async |folder: &Path, options: &[&str]| {
        viewer.ptyard(&flags, &[&["export", "demo", folder.to_str().unwrap()], options].concat()).await
    };

    export(&live, &[]).await.ok();
    ns.put_to_sleep("demo").await;
    export(&asleep, &[]).await.ok();

    let session = ns.status("Shell", "demo.job").await["sessionId"].take();
    let job = format!("shells/demo.job/{}", session.as_str().unwrap());
    for (path, text) in [
        (format!("{job}/output.txt"), "3000\nfailed in"),
        (format!("{job}/output.raw"), "3000\r\nfailed in"),
        (format!("{job}/screen.txt"), "3000\nfailed in"),
        (format!("{job}/recording.cast"), "failed in"),
        ("conversations/demo/history.ndjson".into(), r#""type":"turnEnded""#),
        ("conversations/demo/history.txt".into(), "> say done in"),
        ("conversations/demo/status.json".into(), r#""turns": 1"#),
        ("setup.log".into(), "set up"),
    ] {
        assert_has!(read(&asleep, &path), text);
        assert_eq!(read(&asleep, &path), read(&live, &path), "{path}");
        assert_eq!(fs::metadata(asleep.join(&path)).unwrap().permissions().mode() & 0o777, 0o600, "{path}");

        assert_eq!(listed(&live, &path), json!({"path": path, "state": "saved"}));
        assert_eq!(listed(&asleep, &path), json!({"path": path, "state": "saved", "archived": "complete"}));
    }
    assert_has!(read(&asleep, "shells/demo.job/shell.json"), r#""exitCode": 3"#);
    assert_has!(read(&asleep, "workspace.json"), r#""phase": "Sleeping""#);

    assert_has!(export(&asleep, &[]).await.refused(), "--force");

    // A file cannot take a folder's place, so this one record fails.
    fs::remove_file(asleep.join("setup.log")).unwrap();
    fs::create_dir(asleep.join("setup.log")).unwrap();
    fs::remove_dir_all(asleep.join("conversations")).unwrap();
    assert_has!(export(&asleep, &["--force"]).await.refused(), "failed: setup.log");
    assert_eq!(listed(&asleep, "setup.log")["state"], "failed");
    assert_has!(read(&asleep, "conversations/demo/history.txt"), "done in");

    assert_eq!(ns.pods_created(), 1);
}

#[tokio::test]
async fn a_tasks_records_outlive_its_files_and_its_diffs_need_the_right_to_them() {
    let ns = Namespace::new("export-task").await;
    let mut workspace = agents::scripted(&[]);
    workspace["setup"] =
        json!("git init -q app && git -C app -c user.name=a -c user.email=a@b commit --allow-empty -m a");
    ns.create("WorkspaceTemplate", "tasks", json!({"workspace": workspace})).await;
    let prompt = r"sh printf 'caf\351\n' >notes";
    let spec = json!({"template": "tasks", "workingDir": "app", "prompt": prompt, "verify": "echo checked"});
    ns.create("AgentTask", "demo", spec).await;
    ns.phase("AgentTask", "demo", "Succeeded").await;
    ns.expire("demo").await;

    let viewer = ns.user("viewer", json!("ptyard-view")).await;
    let scratch = tempfile::tempdir().unwrap();
    let whole = scratch.path().join("whole");
    let viewed = scratch.path().join("viewed");
    ns.ptyard(&["export", "demo", whole.to_str().unwrap()]).await.ok();
    let export = viewer.ptyard(&viewer.gateway_flags(), &["export", "demo", viewed.to_str().unwrap()]).await.exits(0);

    for path in ["task/changes.patch", "conversations/demo/changes.patch", "conversations/demo/turn-1.patch"] {
        assert!(fs::read(whole.join(path)).unwrap().ends_with(b"+caf\xe9\n"), "{path}");
        assert_eq!(listed(&whole, path), json!({"path": path, "state": "saved", "archived": "complete"}));
        assert!(!viewed.join(path).exists(), "{path}");
    }
    for path in ["task/changes.patch", "conversations/demo/checkpoints.json"] {
        assert_has!(export.stderr, format!("missing: {path}: you may not read it"));
    }
    for folder in [&whole, &viewed] {
        assert_has!(read(folder, "task/agenttask.json"), r#""reason": "Verified""#);
        assert_has!(read(folder, "task/summary.json"), r#""state": "Verified""#);
        assert_has!(read(folder, "task/verify.log"), "checked");
    }
    assert_eq!(ns.pods_created(), 1);
}

fn read(folder: &Path, path: &str) -> String {
    fs::read_to_string(folder.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// What the index says of a file.
fn listed(folder: &Path, path: &str) -> Value {
    let index: Value = serde_json::from_str(&read(folder, "index.json")).unwrap();
    assert_eq!(index["version"], 1);

    let mut files = index["files"].as_array().unwrap().iter();
    files.find(|file| file["path"] == path).unwrap_or_else(|| panic!("{path} is not in {index:#}")).clone()
}

#[tokio::test]
async fn the_view_role_waits_for_a_turn_as_the_use_role_does() {
    let ns = Namespace::with_workspace("view-wait", agents::scripted(&[])).await;
    let viewer = ns.user("viewer", json!("ptyard-view")).await;
    let flags = viewer.api_server_flags();
    let wait_alike = async |options: &[&str], code: i32| {
        let arguments = [&["agent", "wait", "demo"], options].concat();
        let (own, viewed) = tokio::join!(ns.ptyard(&arguments), viewer.ptyard(&flags, &arguments));

        let own = own.exits(code);
        let viewed = viewed.exits(code);
        assert_eq!(viewed.stdout, own.stdout);
        assert_eq!(viewed.stderr, own.stderr);
        viewed.stdout
    };

    ns.ptyard(&["prompt", "demo", "--id", "broken", "error no credit"]).await.exits(1);
    ns.ptyard(&["prompt", "demo", "--id", "slow", "--no-wait", "say one\ngate /workspace/go\nsay two"]).await.ok();
    ns.phase("AgentSession", "demo", "Working").await;
    wait_alike(&["--timeout", "1s"], 124).await;
    wait_alike(&["--id", "absent"], 125).await;

    let (said, _) = tokio::join!(wait_alike(&[], 0), ns.run("demo", "touch /workspace/go"));
    assert_eq!(said, "onetwo\n");
    wait_alike(&["-o", "json"], 0).await;

    ns.ptyard(&["suspend", "demo"]).await.ok();
    assert_eq!(wait_alike(&[], 0).await, "onetwo\n");
    assert_has!(wait_alike(&["-o", "json", "--id", "broken"], 1).await, r#""archived": "complete""#);

    let followed = viewer.ptyard(&flags, &["agent", "history", "demo", "--follow"]).await.exits(0);
    assert_has!(followed.stdout, "onetwo");
    assert_has!(followed.stderr, "nothing more follows: workspace \"demo\" is suspended");
    assert_has!(viewer.ptyard(&flags, &["logs", "demo", "--follow"]).await.ok(), "touch /workspace/go");
}

#[tokio::test]
async fn the_archive_backs_a_new_pod_and_takes_tickets() {
    let ns = Namespace::with_ephemeral_workspace("fallback").await;
    let viewer = ns.user("viewer", json!("ptyard-view")).await;
    ns.ptyard(&["run", "demo", "--id", "sum", "echo sum-$((6 * 7)); (exit 4)"]).await.exits(4);
    ns.start("demo/idle", &[], "$").await;
    ns.ptyard(&["suspend", "demo"]).await.ok();

    for options in [&["--id", "sum"][..], &[]] {
        assert_eq!(ns.ptyard(&[&["wait", "demo"], options].concat()).await.exits(4).stdout, "sum-42\n");
    }
    for no_work in [&["wait", "demo", "--id", "absent"][..], &["wait", "demo/idle"]] {
        assert_has!(ns.ptyard(no_work).await.refused(), "`ptyard resume demo`");
    }

    let ticket = viewer.client().await.shell("demo").ticket(true).await.unwrap().ticket;
    let bearer = format!("Authorization: Bearer ticket.ptyard.dev.{ticket}");
    let get = async |route: &str| viewer.gateway.curl(&viewer.gateway.route(&ns, route), &["-H", &bearer], "").await;
    let answer = get("shells/demo/log").await;
    assert_has!(answer.text, "x-ptyard-archived: complete");
    assert_has!(answer.text, "sum-42");
    assert_eq!(get("workspaces/demo/log/setup").await.code, 403);

    // The new pod starts with nothing.
    ns.ptyard(&["resume", "demo"]).await.ok();
    ns.run("demo", "true").await;
    let previous = ns.answer(&["logs", "demo", "--previous"]).await;
    assert_has!(previous["output"].as_str().unwrap(), "sum-42");
    assert_eq!(previous["archived"], "complete");
}
