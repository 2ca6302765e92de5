//! An agent works with a key and a git password, and neither is anywhere that it can look.

use std::fs;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ptyard_cluster::pki::{Authority, broker_name};
use ptyard_tests::faults::{Capture, path_in};
use ptyard_tests::*;
use serde_json::{Value, json};

use super::with_opencode;
use crate::bridge::turn;

/// The files in a pod's container that hold any of the secrets, as root on the node sees them. They include each
/// process's environment and command line. The image's own programs are left out.
async fn files_with(pod: &Value, secrets: &[&str]) -> Vec<String> {
    let mut places = Vec::new();
    for entry in fs::read_dir(path_in(pod, "/")).unwrap().flatten() {
        if !["proc", "sys", "usr"].contains(&entry.file_name().to_str().unwrap()) && !entry.path().is_symlink() {
            places.push(entry.path());
        }
    }
    for process in fs::read_dir(path_in(pod, "/proc")).unwrap().flatten() {
        if process.file_name().to_string_lossy().parse::<u32>().is_ok() {
            places.extend(["environ", "cmdline"].map(|name| process.path().join(name)));
        }
    }

    let mut arguments = vec!["--recursive", "--files-with-matches", "--no-messages", "--fixed-strings", "--file=-"];
    arguments.extend(places.iter().map(|place| place.to_str().unwrap()));
    program("grep", &arguments, &secrets.join("\n")).await.stdout.lines().map(String::from).collect()
}

#[tokio::test]
async fn opencode_finishes_a_turn_and_pushes_a_branch_and_neither_secret_is_in_the_workspace() {
    let ns = Namespace::new("keys").await;
    let account = Account::new(&ns).await;
    let gitea = Gitea::new(&ns).await;
    gitea.create_repository(&gitea.organization, "app").await;

    // The workspace comes first, as it may from GitOps, and its clone waits for the broker.
    let mut spec = with_opencode("anthropic/claude-sonnet-4-5");
    spec["sources"] = json!([{"git": gitea.url("app.git")}]);
    ns.create("Workspace", "demo", spec).await;
    ns.reason("Workspace", "demo", "BrokerNotFound").await;
    let providers = [account.provider("anthropic", "Anthropic")];
    let broker = ns.broker(json!({"providers": providers, "git": [gitea.access(&["refs/heads/wip/*"])]})).await;
    ns.when("Workspace", "demo", "Ready").await;

    let pod = ns.running_pod("ws-demo").await;
    let capture = Capture::start(&pod).await;
    // Gitea asks for no upload of an LFS object that it has from another run.
    let prompt = [
        "write fix.txt fixed by the agent",
        &format!("write data.bin {}", ns.name),
        "bash git lfs track '*.bin' && git add . && git -c user.name=a -c user.email=a@test commit -m fix",
        "bash git push origin HEAD:wip/fix",
        "key",
    ];
    let ended = turn(&ns, "demo", &prompt.join("\n")).await;
    assert_eq!(ended["stopReason"], "end_turn", "{ended}");
    assert_eq!(gitea.file("app", "wip/fix", "fix.txt").await.unwrap(), "fixed by the agent");
    assert_eq!(gitea.file("app", "wip/fix", "data.bin").await.unwrap(), ns.name);
    // The provider has said its key aloud.
    assert_eq!(ended["message"], "*".repeat(account.key.len()));

    let encoded = gitea.encoded_credentials();
    let secrets = [account.key.as_str(), &gitea.password, &encoded];
    let traffic = capture.finish().await;
    let log = ns.kubectl("logs deployment/ptyard-broker-team").await.ok();
    for secret in secrets {
        assert!(!traffic.contains(secret), "the workspace received {secret}");
        assert_lacks!(log, secret);
    }
    assert_eq!(files_with(&pod, &secrets).await, [""; 0]);

    // The same searches do find what is there.
    for text in ["message_stop", "x-ptyard-link", "ok refs/heads/wip/fix"] {
        assert!(traffic.contains(text), "the capture lacks {text}");
    }
    let placeholders = files_with(&pod, &["added-by-the-broker"]).await;
    assert!(placeholders.iter().any(|path| path.ends_with("/environ")), "{placeholders:?}");
    assert!(files_with(&pod, &["fixed by the agent"]).await.iter().any(|path| path.ends_with("/workspace/fix.txt")));
    assert_eq!(files_with(&broker, &secrets).await.len(), 2);

    assert_has!(log, r#""model":"claude-sonnet-4-5","status":200,"input_tokens":100,"output_tokens":10"#);
    assert_has!(log, r#""refs":"refs/heads/wip/fix""#);
    assert_lacks!(log, "fixed by the agent");
    account.counted_by(&ns, "Workspace", "demo").await;

    assert_eq!(ns.client.tunnel("demo", ptyard_protocol::broker::PORT).await.err().unwrap().code(), Some(403));
}

#[tokio::test]
async fn a_stolen_token_is_refused_once_its_workspace_is_deleted() {
    let ns = Namespace::new("identity").await;
    let account = Account::new(&ns).await;
    ns.broker(json!({"providers": [account.provider("p", "OpenAI")]})).await;
    let spec = json!({"broker": "team", "storage": {"ephemeral": true}});
    let workspace = ns.workspace("demo", spec.clone()).await;

    // The finalizer keeps the pod's object, so that only the Workspace's end can be the cause.
    let pod = ns.running_pod("ws-demo").await;
    ns.kubectl(r#"patch pod ws-demo -p {"metadata":{"finalizers":["test.ptyard.dev/hold"]}}"#).await.ok();

    let stored = Namespace::existing(SYSTEM).await.get("Secret", "ptyard-ca").await;
    let text =
        |key: &str| String::from_utf8(BASE64_STANDARD.decode(stored["data"][key].as_str().unwrap()).unwrap()).unwrap();
    let authority = Authority::load(text("tls.crt"), text("tls.key"), Duration::ZERO).unwrap();
    let uid = |object: &Value| object["metadata"]["uid"].as_str().unwrap().to_owned();
    let header = format!("ptyard-token: {}", authority.broker_token(&uid(&pod), &uid(&workspace)));

    let name = broker_name(&uid(&ns.get("AccessBroker", "team").await));
    let service = ns.get("Service", "ptyard-broker-team").await;
    let resolve = format!("{name}:7690:{}", service["spec"]["clusterIP"].as_str().unwrap());
    let url = format!("https://{name}:7690/providers/p/v1/models");
    let arguments =
        ["-sS", "--cacert", "/dev/stdin", "--resolve", &resolve, "-H", &header, "-w", " %{http_code}", &url];
    let call = async || program("curl", &arguments, authority.certificate()).await.ok();
    assert_has!(call().await, "} 200");

    ns.delete("Workspace", "demo").await;
    ns.until_status("AccessBroker", "team", |status| status["pods"] == 0).await;
    eventually_true("the token to be refused", async || call().await.ends_with("} 403")).await;

    ns.kubectl(r#"patch pod ws-demo -p {"metadata":{"finalizers":null}}"#).await.ok();
    ns.workspace("demo", spec).await;
    assert_has!(ns.run("demo", "curl -s $OPENAI_BASE_URL/models").await, "scripted");
    assert_has!(call().await, "does not know this pod");
}
