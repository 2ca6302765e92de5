//! Workspaces with a broker. `invariants::check_pods` also proves here that no pod precedes its NetworkPolicy.

use k8s_openapi::api::core::v1::Pod;
use ptyard_api::condition::{BROKER_READY, EGRESS_ENFORCED, PROVIDER_FAILING, UP_TO_DATE, WITHIN_BUDGET};
use ptyard_api::{BROKER_LABEL, POOL_LABEL, Reason, WAKE_AT, WorkspacePhase};
use ptyard_protocol::broker::{Failing, Grant, Role};
use ptyard_protocol::link::{BrokerAccess, BrokerReport, Probe, Report};
use serde_json::{Value, json};

use crate::environment::Kind;
use crate::simulation::cluster::AdmissionRule;
use crate::simulation::faults::at_every_write;
use crate::simulation::world::World;

const DEPLOYMENT: &str = "ptyard-broker-team";
const POLICY: &str = "ptyard-brokered-team";

fn with_broker(broker: Value, mut workspace: Value) -> World {
    let world = World::new();
    world.create(Kind::Broker, "team", broker);
    workspace["broker"] = json!("team");
    world.and_workspace(workspace)
}

/// What the sidecar of the workspace `demo` has been told.
fn access(world: &World) -> BrokerAccess {
    let cluster = world.cluster();
    let sidecar = cluster.sidecars.values().find(|sidecar| sidecar.settings.workspace == "demo").unwrap();
    *sidecar.settings.broker.clone().unwrap()
}

fn grant(world: &World) -> Grant {
    let token = access(world).token;
    world.cluster().brokers.grants()[&token].clone()
}

fn spend(world: &mut World, tokens: u64) {
    world.cluster().brokers.call("demo", tokens, None);
    world.run_for(1);
}

#[test]
fn a_workspace_works_before_its_broker_exists_and_its_prompt_waits_for_that() {
    at_every_write(World::new, |world| {
        world.create(Kind::Workspace, "demo", json!({"broker": "team"}));
        world.create(Kind::Shell, "demo.job", json!({"workspace": "demo", "command": ["make"]}));
        world.create(Kind::AgentSession, "demo.fix", json!({"workspace": "demo", "prompt": "fix it"}));
        world.run_for(10);
        assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);
        assert_eq!(world.reason_of(BROKER_READY), Some(Reason::BrokerNotFound));
        assert_eq!(world.reason(Kind::AgentSession, "demo.fix"), Reason::BrokerNotFound);
        assert_eq!(world.cluster().runs, ["demo.job"]);

        world.create(Kind::Broker, "team", json!({}));
        world.run_for(10);
        assert_eq!(world.reason_of(BROKER_READY), Some(Reason::Ready));
        assert_eq!(world.cluster().runs, ["demo.job", "demo.fix"]);
        assert!(access(world).endpoint.is_some() && grant(world).role == Role::Workspace);
    });
}

#[test]
fn no_pod_is_made_while_its_policy_is_refused() {
    let mut world = World::new();
    world.cluster().rules.push(AdmissionRule {
        applies: |write| write.target.kind == Kind::Policy,
        code: 403,
        message: "no",
    });
    world.create(Kind::Workspace, "demo", json!({"broker": "team"}));
    world.create(Kind::Template, "t", json!({"warm": 1, "workspace": {"broker": "team"}}));
    world.run_for(10);

    assert!(world.pods().is_empty());
    assert_eq!(world.ready(Kind::Workspace, "demo").message, "cannot write the broker's NetworkPolicy: no");
    assert_eq!(world.reason(Kind::Template, "t"), Reason::Forbidden);
}

#[test]
fn the_policy_outlasts_the_broker_and_every_edit_and_goes_with_the_last_workspace() {
    let mut world = with_broker(json!({}), json!({}));
    let spec = world.json(Kind::Policy, POLICY)["spec"].take();

    world.delete(Kind::Broker, "team");
    world.patch(Kind::Policy, POLICY, json!({"spec": {"podSelector": {"matchLabels": {"a": "b"}}, "egress": [{}]}}));
    world.run_for(1);
    assert_eq!(world.json(Kind::Policy, POLICY)["spec"], spec);
    assert!(world.json(Kind::Deployment, DEPLOYMENT).is_null() && access(&world).endpoint.is_none());

    world.delete(Kind::Workspace, "demo");
    world.run_for(1);
    assert!(world.json(Kind::Policy, POLICY).is_null());
}

#[test]
fn a_count_survives_sleep_and_the_loss_of_both_the_broker_and_the_leader() {
    let mut world =
        with_broker(json!({"budget": {"tokens": 1000}}), json!({"budget": {"tokens": 100}, "idleTimeout": "60s"}));
    spend(&mut world, 79);
    assert_eq!(world.reason_of(WITHIN_BUDGET), Some(Reason::WithinBudget));
    spend(&mut world, 1);
    spend(&mut world, 1);
    assert_eq!(
        world.events("demo", &Reason::BudgetNearlySpent),
        ["80% of spec.budget.tokens (100) of the Workspace demo is used"]
    );
    spend(&mut world, 19);

    world.run_for(70);
    assert_eq!(world.status("demo").phase, Some(WorkspacePhase::Sleeping));
    assert!(world.cluster().brokers.grants().is_empty());
    world.delete(Kind::BrokerPod, DEPLOYMENT);
    drop(world.elect_new_leader());
    world.request(WAKE_AT);
    world.run_for(1);
    assert_eq!(grant(&world).usage.total(), 100);
    assert_eq!(world.events("demo", &Reason::BudgetSpent).len(), 1);

    world.edit(json!({"budget": {"tokens": 5000}}));
    spend(&mut world, 900);
    assert_eq!(grant(&world).budget.tokens, Some(5000));
    assert_eq!(world.reason_of(WITHIN_BUDGET), Some(Reason::BrokerBudgetSpent));
    assert_eq!(world.json(Kind::Broker, "team")["status"]["usage"]["totalTokens"], 1000);
    assert_eq!(world.events("team", &Reason::BudgetSpent).len(), 1);
}

#[test]
fn a_new_workspace_of_the_same_name_has_neither_the_token_nor_the_count_of_the_last() {
    let mut world = with_broker(json!({}), json!({}));
    let token = access(&world).token;
    spend(&mut world, 50);

    world.delete(Kind::Workspace, "demo");
    world.create(Kind::Workspace, "demo", json!({"broker": "team"}));
    world.run_for(10);
    assert!(!world.cluster().brokers.grants().contains_key(&token));
    assert_eq!(world.status("demo").usage.unwrap().total_tokens, 0);
    assert_eq!(world.json(Kind::Broker, "team")["status"]["usage"]["totalTokens"], 50);
}

#[test]
fn a_warm_pod_has_its_templates_identity_until_a_workspace_with_the_same_broker_takes_it() {
    let mut world = World::new();
    world.create(Kind::Broker, "team", json!({}));
    world.create(Kind::Template, "t", json!({"warm": 1, "workspace": {"broker": "team", "budget": {"tokens": 7}}}));
    world.run_for(1);
    let (warm_token, warm) = world.cluster().brokers.grants().pop_first().unwrap();
    assert_eq!((warm.role, warm.name.as_str()), (Role::WarmPod, "t"));

    world.create(Kind::Workspace, "other", json!({"template": "t", "broker": "another"}));
    world.create(Kind::Workspace, "demo", json!({"template": "t"}));
    world.run_for(1);
    assert!(world.events("other", &Reason::ColdStart)[0].contains("its own broker"));
    assert_eq!(world.events("demo", &Reason::WarmStart).len(), 1);
    assert!(!world.cluster().brokers.grants().contains_key(&warm_token));
    assert_eq!((grant(&world).role, grant(&world).budget.tokens), (Role::Workspace, Some(7)));

    // Neither an edit of the template nor its loss takes a running pod's broker or budget away.
    world.patch(Kind::Template, "t", json!({"spec": {"workspace": {"broker": "another"}}}));
    world.run_for(1);
    assert_eq!(world.reason_of(UP_TO_DATE), Some(Reason::Outdated));
    let pods = world.cluster().api.all::<Pod>();
    let mut pool =
        pods.iter().filter_map(|pod| pod.metadata.labels.as_ref()).filter(|labels| labels.contains_key(POOL_LABEL));
    assert_eq!(pool.next().unwrap()[BROKER_LABEL], "another");
    world.delete(Kind::Template, "t");
    world.run_for(1);
    assert_eq!((access(&world).name.as_str(), grant(&world).budget.tokens), ("team", Some(7)));
}

#[test]
fn giving_a_workspace_a_broker_replaces_its_pod_and_a_budget_alone_is_refused() {
    let mut world = World::with_workspace(json!({}));
    let pods = world.pods();
    assert!(world.condition(BROKER_READY).is_none() && world.status("demo").usage.is_none());

    world.edit(json!({"budget": {"tokens": 1}}));
    world.run_for(1);
    assert_eq!((world.reason(Kind::Workspace, "demo"), world.pods()), (Reason::InvalidBudget, pods.clone()));

    world.edit(json!({"broker": "team"}));
    world.run_for(10);
    assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);
    assert_ne!(world.pods(), pods);
}

#[test]
fn each_trouble_of_a_broker_is_a_condition_of_a_workspace_that_stays_ready() {
    let mut world = with_broker(json!({}), json!({}));
    let expect = |world: &mut World, kind: &str, reason: Reason, part: &str| {
        world.run_for(1);
        assert_eq!(world.reason_of(kind), Some(reason));
        assert!(world.condition(kind).unwrap().message.contains(part), "{:?}", world.condition(kind));
        assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);
    };

    world.cluster().brokers.secret_problems.push("the Secret key is missing".into());
    expect(&mut world, BROKER_READY, Reason::SecretMissing, "the Secret key is missing");
    assert_eq!(access(&world).outage, None);

    world.patch(Kind::Broker, "team", json!({"spec": {"egress": [{"host": "a/b"}]}}));
    expect(&mut world, BROKER_READY, Reason::InvalidBroker, "spec.egress[0].host");

    world.cluster().brokers.call("demo", 0, Some(Failing { provider: "p".into(), status: Some(429) }));
    expect(&mut world, PROVIDER_FAILING, Reason::RateLimited, "the provider p");

    world.patch(Kind::Deployment, DEPLOYMENT, json!({"spec": {"replicas": 0}}));
    expect(&mut world, BROKER_READY, Reason::BrokerDown, "scaled to 0");
    assert!(access(&world).outage.is_some());

    expect(&mut world, EGRESS_ENFORCED, Reason::ProbePending, "not yet");
    for (probe, reason) in [(Probe::Open, Reason::NotEnforced), (Probe::Blocked, Reason::ProbeBlocked)] {
        let pod = world.pods().remove(0);
        world.cluster().in_sidecar(&pod, |_| Report::Broker(BrokerReport { probe, is_port_taken: false }));
        expect(&mut world, EGRESS_ENFORCED, reason, "NetworkPolicy");
    }
    world.create(Kind::Policy, "allow-dns", json!({"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}));
    expect(&mut world, EGRESS_ENFORCED, Reason::OtherPolicy, "allow-dns");
}

#[test]
fn a_pod_that_is_being_replaced_is_not_asked_about_the_secret_that_it_lacks() {
    let mut world = with_broker(json!({}), json!({}));
    world.cluster().brokers.is_slow_to_replace = true;
    world.cluster().brokers.secret_problems.push("the Secret new is missing".into());

    world.patch(
        Kind::Broker,
        "team",
        json!({"spec": {"git": [{"url": "https://a.test", "secretRef": {"name": "new"}}]}}),
    );
    world.run_for(1);
    assert_eq!(world.ready(Kind::Broker, "team").message, "the broker's pod is being replaced");

    world.cluster().brokers.secret_problems.clear();
    world.cluster().brokers.is_slow_to_replace = false;
    world.run_for(1);
    assert_eq!(world.reason(Kind::Broker, "team"), Reason::Ready);
    assert!(!world.warnings().contains(&Reason::SecretMissing));
}

#[test]
fn a_change_of_leader_writes_nothing() {
    let mut world = with_broker(json!({"budget": {"cost": "5", "per": "24h"}}), json!({}));
    spend(&mut world, 10);
    let writes = world.cluster().writes.len();

    drop(world.elect_new_leader());
    world.run_for(60);
    assert_eq!(world.cluster().writes[writes..], []);
}
