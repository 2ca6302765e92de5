//! `examples/fleet`, with three real opencode agents and a real git server.

use ptyard_tests::*;
use serde_json::{Value, json};

const TASKS: [&str; 3] = ["add-editorconfig", "document-build", "fix-typos"];

fn replace(path: &str, value: Value) -> Value {
    json!({"op": "replace", "path": path, "value": value})
}

/// Points the example at the test's repository and the scripted model.
async fn kustomization(remote: &git::Repository) -> Value {
    let offline = agents::opencode(json!({})).await;
    let template = json!([
        replace("/spec/workspace/sources/0", remote.source("https", json!({}))),
        replace("/spec/workspace/agent/config", offline["agent"]["config"].clone()),
        replace("/spec/workspace/env", offline["env"].clone()),
    ]);
    let mut patches = vec![json!({"target": {"kind": "WorkspaceTemplate"}, "patch": template.to_string()})];

    for task in TASKS {
        let push = format!("git switch -c {task} && git add . && git commit -m {task} && git push origin HEAD");
        let prompt = format!("write {task}.txt done\nbash {push}");
        let patch = json!([replace("/spec/prompt", json!(prompt))]);
        patches.push(json!({"target": {"kind": "AgentSession", "name": task}, "patch": patch.to_string()}));
    }
    json!({"resources": ["fleet"], "patches": patches})
}

#[tokio::test]
async fn three_agents_push_their_commits_and_nothing_drifts() {
    let ns = Namespace::new("fleet").await;
    let remote = git::Repository::new(&ns).await;

    let overlay = tempfile::tempdir().unwrap();
    let folder = overlay.path().to_str().unwrap();
    program("cp", &["-R", &repository("examples/fleet"), folder], "").await.ok();
    std::fs::write(overlay.path().join("kustomization.yaml"), kustomization(&remote).await.to_string()).unwrap();

    ns.kubectl(&format!("apply -k {folder}")).await.ok();
    // Three agents start slowly side by side, so each stage gets a wait of its own.
    for task in TASKS {
        ns.when("Workspace", task, "Ready").await;
        ns.until_status("Workspace", task, |status| status["agent"]["phase"] == "Running").await;
        ns.when("AgentSession", task, "Complete").await;
    }
    ns.kubectl("wait --for=condition=Complete agentsessions --all --timeout=2m").await.ok();

    for task in TASKS {
        let commit = remote.git(&format!("show --name-only --format=%an:%s {task}")).await;
        assert_eq!(commit, format!("Fleet agent:{task}\n\n{task}.txt\n"));
        assert_eq!(ns.get("Workspace", task).await["metadata"]["generation"], 1);
    }
    ns.kubectl(&format!("diff -k {folder}")).await.ok();
}
