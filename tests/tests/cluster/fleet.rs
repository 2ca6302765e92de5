//! `examples/fleet`, with three real opencode agents, their broker and a real Gitea.

use ptyard_tests::*;
use serde_json::{Value, json};

const TASKS: [&str; 3] = ["add-editorconfig", "document-build", "fix-typos"];

fn replace(path: &str, value: Value) -> Value {
    json!({"op": "replace", "path": path, "value": value})
}

/// Points the example at the test's repository and the scripted model.
fn kustomization(gitea: &Gitea, account: &Account) -> Value {
    let url = json!(gitea.url("app.git"));
    let provider = account.provider("anthropic", "Anthropic");
    let broker = json!([
        {"op": "add", "path": "/spec/providers/0/url", "value": provider["url"]},
        replace("/spec/providers/0/secretRef", provider["secretRef"].clone()),
        replace("/spec/git/0/url", url.clone()),
    ]);
    let template = json!([replace("/spec/workspace/sources/0/git", url)]);
    let mut patches = vec![
        json!({"target": {"kind": "AccessBroker"}, "patch": broker.to_string()}),
        json!({"target": {"kind": "WorkspaceTemplate"}, "patch": template.to_string()}),
    ];

    for task in TASKS {
        let push = format!("git switch -c wip/{task} && git add . && git commit -m {task} && git push origin HEAD");
        let prompt = format!("write {task}.txt done\nbash {push}");
        let patch = json!([replace("/spec/prompt", json!(prompt))]);
        patches.push(json!({"target": {"kind": "AgentSession", "name": task}, "patch": patch.to_string()}));
    }
    json!({"resources": ["fleet"], "patches": patches})
}

#[tokio::test]
async fn three_agents_push_their_commits_and_nothing_drifts() {
    let ns = Namespace::new("fleet").await;
    let account = Account::new(&ns).await;
    let gitea = Gitea::new(&ns).await;
    gitea.create_repository(&gitea.organization, "app").await;

    let overlay = tempfile::tempdir().unwrap();
    let folder = overlay.path().to_str().unwrap();
    program("cp", &["-R", &repository("examples/fleet"), folder], "").await.ok();
    std::fs::write(overlay.path().join("kustomization.yaml"), kustomization(&gitea, &account).to_string()).unwrap();

    ns.kubectl(&format!("apply -k {folder}")).await.ok();
    // Three agents start slowly side by side, so each stage gets a wait of its own.
    for task in TASKS {
        ns.when("Workspace", task, "Ready").await;
        ns.until_status("Workspace", task, |status| status["agent"]["phase"] == "Running").await;
        ns.when("AgentSession", task, "Complete").await;
    }
    ns.kubectl("wait --for=condition=Complete agentsessions --all --timeout=2m").await.ok();

    for task in TASKS {
        let route = format!("repos/{}/app/commits?sha=wip/{task}&limit=1", gitea.organization);
        let latest = gitea.api("GET", &route, json!({})).await.json()[0].take();
        assert_eq!(latest["commit"]["author"]["name"], "Fleet agent");
        assert_eq!(latest["commit"]["message"], format!("{task}\n"));
        assert_eq!(latest["files"], json!([{"filename": format!("{task}.txt"), "status": "added"}]));
        assert_eq!(ns.get("Workspace", task).await["metadata"]["generation"], 1);
    }
    account.counted_by(&ns, "AccessBroker", "fleet").await;
    ns.kubectl(&format!("diff -k {folder}")).await.ok();
}
