//! Budgets stop a running agent, outlast restarts, and show wherever people look.

use ptyard_tests::*;
use serde_json::json;

use super::{CALL, message, with_opencode};
use crate::bridge::turn;

#[tokio::test]
async fn a_looping_agent_is_stopped_by_its_budget_and_stays_stopped_until_that_is_raised() {
    let ns = Namespace::new("budget").await;
    let account = Account::new(&ns).await;

    // All three are applied at once, as from GitOps.
    let mut spec = with_opencode("openai/gpt-5");
    spec["budget"] = json!({"tokens": 500});
    ns.create("AgentSession", "demo", json!({"workspace": "demo", "prompt": "loop"})).await;
    ns.create("Workspace", "demo", spec).await;
    let broker = ns.broker(json!({"providers": [account.provider("openai", "OpenAI")]})).await;

    let status = ns.when("AgentSession", "demo", "Failed").await["status"].take();
    assert_eq!(status["lastStopReason"], "budget", "{status}");
    assert_has!(status["prompt"]["error"], "spec.budget.tokens (500) of the Workspace demo is spent");
    message(&ns, "demo", "WithinBudget", "BudgetSpent").await;
    let usage = account.counted_by(&ns, "Workspace", "demo").await;
    account.counted_by(&ns, "AccessBroker", "team").await;
    // Five calls reach it. The one for the title runs beside the others, and may be a sixth.
    assert!([550, 660].contains(&usage["totalTokens"].as_u64().unwrap()), "{usage}");

    faults::kill(&broker).await;
    ns.replace_pod("demo").await;
    let name = broker["metadata"]["name"].as_str().unwrap();
    ns.until("Pod", name, |pod| pod["status"]["containerStatuses"][0]["restartCount"] == 1 && holds(pod, "Ready"))
        .await;
    assert_has!(ns.ptyard(&["prompt", "demo", "loop"]).await.exits(1).stderr, "| budget: spec.budget.tokens (500)");
    assert_eq!(account.counted_by(&ns, "Workspace", "demo").await, usage);

    ns.patch("Workspace", "demo", json!({"spec": {"budget": {"tokens": 100_000}}})).await;
    message(&ns, "demo", "WithinBudget", "WithinBudget").await;
    assert_eq!(turn(&ns, "demo", "say back at work").await["message"], "back at work");
    assert!(account.counted_by(&ns, "Workspace", "demo").await["totalTokens"].as_u64() > usage["totalTokens"].as_u64());
    account.counted_by(&ns, "AccessBroker", "team").await;
}

#[tokio::test]
async fn cost_is_shown_everywhere_and_the_brokers_budget_remembers_a_deleted_workspace() {
    let ns = Namespace::new("cost").await;
    let account = Account::new(&ns).await;
    ns.broker(
        json!({"providers": [account.provider("p", "Anthropic")], "budget": {"cost": "0.0013", "per": "876000h"}}),
    )
    .await;
    let spec = json!({"broker": "team", "storage": {"ephemeral": true}, "budget": {"cost": "0.001"}});
    tokio::join!(ns.workspace("a", spec.clone()), ns.workspace("b", spec));

    assert_eq!(ns.run("a", &format!("{CALL}; {CALL}")).await.matches("} 200").count(), 2);
    assert_has!(ns.event("a", "BudgetNearlySpent").await, "80% of spec.budget.cost (0.001) of the Workspace a");
    assert_eq!(account.counted_by(&ns, "Workspace", "a").await["cost"], "0.0009");
    assert_has!(ns.ptyard(&["ls", "a"]).await.ok(), "220 tokens, cost 0.0009 of 0.001");
    let row = ns.kubectl("get workspace a --no-headers").await.ok();
    assert_eq!(row.split_whitespace().rev().take(3).collect::<Vec<_>>(), ["BudgetNearlySpent", "0.0009", "220"]);

    let series = format!(r#"ptyard_usage_cost{{kind="Workspace",object_namespace="{}",name="a"}} 0.0009"#, ns.name);
    let operator = faults::operators().await.remove(0);
    eventually_true("the operator's metrics", async || faults::metrics(&operator).await.contains(&series)).await;
    let metrics = faults::metrics(&ns.broker_pod().await).await;
    assert_has!(metrics, r#"ptyard_broker_tokens_total{provider="p",type="input"} 200"#);
    assert_has!(metrics, r#"ptyard_broker_cost_total{provider="p"} 0.0009"#);

    ns.delete("Workspace", "a").await;
    assert_has!(ns.run("b", CALL).await, "} 200");
    assert_has!(ns.run("b", CALL).await, "spec.budget.cost (0.0013) of the AccessBroker team is spent");
    message(&ns, "b", "WithinBudget", "BrokerBudgetSpent").await;
    ns.event("team", "BudgetSpent").await;
    assert_has!(ns.kubectl("get accessbrokers").await.ok(), "0.00135   BudgetSpent");

    ns.patch("AccessBroker", "team", json!({"spec": {"budget": {"cost": "1"}}})).await;
    assert_has!(ns.run("b", CALL).await, "} 200");
}
