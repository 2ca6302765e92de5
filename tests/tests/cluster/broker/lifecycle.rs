//! Warm pools, sleep, and a broker that is missing, misconfigured or down.

use ptyard_tests::*;
use serde_json::json;

use super::{CALL, message};

#[tokio::test]
async fn a_warm_pod_clones_as_its_template_and_then_works_as_its_workspace_across_sleep() {
    let ns = Namespace::new("brokered-warm").await;
    let account = Account::new(&ns).await;
    let gitea = Gitea::new(&ns).await;
    gitea.create_repository(&gitea.organization, "app").await;

    let setup = "curl -s http://127.0.0.1:7690/providers/p/v1/models >~/as-warm-pod";
    let fields = json!({"broker": "team", "sources": [{"git": gitea.url("app.git")}], "setup": setup, "budget": {"tokens": 220}});
    ns.create("WorkspaceTemplate", "t", json!({"warm": 1, "workspace": fields})).await;
    ns.broker(json!({"providers": [account.provider("p", "Anthropic")], "git": [gitea.access(&["refs/heads/wip/*"])]}))
        .await;
    ns.until_status("WorkspaceTemplate", "t", |status| status["ready"] == 1).await;

    let pod = ns.workspace("demo", json!({"template": "t"})).await["status"]["pod"].take();
    assert_has!(pod, "-warm-");
    assert_has!(ns.run("demo", CALL).await, "} 200");
    assert_has!(ns.run("demo", "cat ~/as-warm-pod").await, "a pod in a warm pool may not call a model");
    ns.run("demo", "git push -q origin HEAD:wip/warm").await;
    ns.when("Workspace", "demo", "EgressEnforced").await;

    ns.put_to_sleep("demo").await;
    ns.gone("Pod", pod.as_str().unwrap()).await;
    assert_has!(ns.run("demo", &format!("git fetch -q && {CALL}")).await, "} 200");
    assert_has!(ns.run("demo", CALL).await, "} 402");
    account.counted_by(&ns, "Workspace", "demo").await;
}

#[tokio::test]
async fn each_trouble_is_a_condition_that_names_its_cause_and_the_terminal_never_notices() {
    let ns = Namespace::new("brokerless").await;
    let account = Account::without_secret().await;
    let created = ns.ptyard(&["create", "demo", "--broker=team", "--ephemeral"]).await.exits(0);
    assert_has!(created.stderr, "warning: there is no AccessBroker team");
    ns.run("demo", "STILL=here").await;
    let call = async || ns.run("demo", &format!("ANTHROPIC_BASE_URL=http://127.0.0.1:7690/providers/p; {CALL}")).await;

    assert_has!(message(&ns, "demo", "BrokerReady", "BrokerNotFound").await, "no AccessBroker team");
    assert_has!(call().await, "there is no AccessBroker team in this namespace");

    ns.create("AccessBroker", "team", json!({"providers": [account.provider("p", "Anthropic")]})).await;
    assert_has!(message(&ns, "demo", "BrokerReady", "SecretMissing").await, "the Secret model-key does not exist");
    assert_has!(call().await, "has no value for the key api-key");

    // The kubelet shows a Secret's change within a minute or two, or when the pod changes.
    let pod = ns.broker_pod().await;
    let name = pod["metadata"]["name"].as_str().unwrap();
    account.create_secret(&ns).await;
    let is_ready = async || {
        ns.kubectl(&format!("annotate pod {name} --overwrite nudge={}", fastrand::u64(..))).await.ok();
        holds(&ns.get("Workspace", "demo").await, "BrokerReady")
    };
    eventually_true("the Secret to apply", is_ready).await;
    assert_has!(call().await, "} 200");
    assert_eq!(ns.get("Pod", name).await["status"]["containerStatuses"][0]["restartCount"], 0);

    ns.kubectl("scale deployment ptyard-broker-team --replicas=0").await.ok();
    assert_has!(message(&ns, "demo", "BrokerReady", "BrokerDown").await, "the AccessBroker team: ");
    ns.gone("Pod", name).await;
    assert_eq!(ns.run("demo", "echo $STILL").await, "here\n");
    assert!(holds(&ns.get("Workspace", "demo").await, "Ready"));

    ns.kubectl("scale deployment ptyard-broker-team --replicas=1").await.ok();
    ns.when("Workspace", "demo", "BrokerReady").await;
    assert_has!(call().await, "} 200");
    assert_eq!(account.counted_by(&ns, "AccessBroker", "team").await["totalTokens"], 220);

    // Its workspaces stay confined when the broker goes.
    ns.delete("AccessBroker", "team").await;
    message(&ns, "demo", "BrokerReady", "BrokerNotFound").await;
    ns.gone("Deployment", "ptyard-broker-team").await;
    assert!(ns.get("NetworkPolicy", "ptyard-brokered-team").await.is_object());
    ns.delete("Workspace", "demo").await;
    ns.gone("NetworkPolicy", "ptyard-brokered-team").await;
}

#[tokio::test]
async fn a_mistake_in_a_spec_is_refused_with_its_field() {
    let ns = Namespace::new("broker-spec").await;
    let provider = json!({"name": "p", "api": "Gemini", "secretRef": {"name": "s", "key": "k"}});
    let cases = [
        (json!({"providers": [provider, provider]}), "Duplicate value"),
        (json!({"git": [{"url": "git@example.com:team/"}]}), "must start with https://"),
        (json!({"git": [{"url": "https://me:token@example.com/"}]}), "no user, password"),
        (json!({"git": [{"url": "https://example.com/", "push": ["wip/*"]}]}), "must be a whole ref"),
        (json!({"budget": {"cost": "$5"}}), "spec.budget.cost"),
        (json!({"budget": {"per": "1d"}}), "must be a duration"),
    ];
    for (spec, expected) in cases {
        assert_has!(ns.try_create("AccessBroker", "team", json!({"spec": spec})).await.unwrap_err(), expected);
    }

    let source = json!({"git": "https://example.com/r.git", "secretRef": {"name": "s"}});
    ns.create("Workspace", "demo", json!({"broker": "team", "sources": [source]})).await;
    assert_has!(ns.reason("Workspace", "demo", "InvalidSources").await, "sources[0] has a secretRef");
}
