//! `examples/fleet`, with three real opencode agents, their broker and a real Gitea.

use ptyard_tests::*;
use serde_json::{Value, json};

/// Each with the file that it writes, and what it writes there.
const TASKS: [(&str, &str, &str); 3] = [
    ("fix-typos", "README.md", "spelled well"),
    ("add-editorconfig", ".editorconfig", "root = true"),
    ("document-build", "BUILDING.md", "Run make."),
];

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
        replace("/spec/git/0/forge", json!("Gitea")),
    ]);
    let template = json!([replace("/spec/workspace/sources/0/git", url)]);
    let mut patches = vec![
        json!({"target": {"kind": "AccessBroker"}, "patch": broker.to_string()}),
        json!({"target": {"kind": "WorkspaceTemplate"}, "patch": template.to_string()}),
    ];

    for (task, file, text) in TASKS {
        let prompt = format!("bash printf '{text}' >{file}\nsay I wrote {file}.");
        let patch = json!([replace("/spec/prompt", json!(prompt))]);
        patches.push(json!({"target": {"kind": "AgentTask", "name": task}, "patch": patch.to_string()}));
    }
    json!({"resources": ["fleet"], "patches": patches})
}

#[tokio::test]
async fn three_tasks_become_pull_requests_and_nothing_drifts() {
    let ns = Namespace::new("fleet").await;
    let account = Account::new(&ns).await;
    let gitea = Gitea::new(&ns).await;
    gitea.create_repository(&gitea.organization, "app").await;

    let overlay = tempfile::tempdir().unwrap();
    let folder = overlay.path().to_str().unwrap();
    program("cp", &["-R", &repository("examples/fleet"), folder], "").await.ok();
    std::fs::write(overlay.path().join("kustomization.yaml"), kustomization(&gitea, &account).to_string()).unwrap();
    ns.kubectl(&format!("apply -k {folder}")).await.ok();

    // Agents start slowly side by side, so each stage gets a wait of its own.
    for (task, ..) in TASKS {
        ns.until_status("AgentTask", task, |status| status["startedAt"].is_string()).await;
        ns.until_status("AgentTask", task, |status| status["attempts"].as_u64() >= Some(1)).await;
        let status = ns.until_status("AgentTask", task, |status| status["finishedAt"].is_string()).await;
        assert_eq!(status["reason"], "Verified", "{status}");
    }

    let branches = gitea.branches("app").await;
    let pull_requests = gitea.pull_requests("app").await;
    assert_eq!((branches.len(), pull_requests.len()), (TASKS.len() + 1, TASKS.len()));
    for (task, file, text) in TASKS {
        let status = ns.status("AgentTask", task).await;
        let branch = format!("agent/{task}");
        assert_eq!(status["commit"], branches[&branch]);
        assert_eq!(gitea.file("app", &branch, file).await.as_deref(), Some(text));

        let route = format!("repos/{}/app/git/commits/{}", gitea.organization, branches[&branch]);
        let commit = gitea.api("GET", &route, json!({})).await.json();
        assert_eq!(commit["commit"]["author"]["name"], "Fleet agent");

        let pull_request = pull_requests.iter().find(|it| it.head == branch).unwrap();
        assert_eq!(status["pullRequest"], pull_request.url);
        assert_eq!(pull_request.base, "main");
        assert_has!(pull_request.body, format!("I wrote {file}."));
    }
    account.counted_by(&ns, "AccessBroker", "fleet").await;
    ns.kubectl(&format!("diff -k {folder}")).await.ok();
}
