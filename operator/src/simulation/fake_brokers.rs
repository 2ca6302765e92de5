//! Stands in for the Deployment controller, and for the process in each broker's pod.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::FutureExt;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Service;
use kube::ResourceExt;
use ptyard_cluster::cache::BrokerPod;
use ptyard_protocol::broker::{Account, Failing, Grant, PullRequestOutcome, Report, Usage, Window};
use serde_json::json;

use super::api_server::ApiServer;
use crate::broker_link::{FarEnd, Instructions};
use crate::clock::Now;
use crate::environment::Kind;
use crate::ownership::owner_reference;

#[derive(Default)]
pub struct FakeBrokers {
    /// By the UID of their pods.
    processes: BTreeMap<String, Process>,
    links: Vec<(FarEnd, Option<Report>)>,
    pub secret_problems: Vec<String>,
    /// The branches that have one.
    pub pull_requests: BTreeSet<String>,
    /// While this is set, no pod comes or goes.
    pub is_slow_to_replace: bool,
}

#[derive(Default)]
struct Process {
    instructions: Arc<Instructions>,
    accounts: BTreeMap<String, Account>,
    window: Window,
}

impl FakeBrokers {
    pub fn dialled(&mut self, link: FarEnd) {
        self.links.push((link, None));
    }

    pub fn grants(&self) -> BTreeMap<String, Grant> {
        self.processes.values().flat_map(|process| process.instructions.grants.clone()).collect()
    }

    /// A call by the workspace of this name.
    pub fn call(&mut self, workspace: &str, tokens: u64, failing: Option<Failing>) {
        let usage = Usage { input: tokens, ..Usage::default() };
        for process in self.processes.values_mut() {
            for account in process.accounts.values_mut().filter(|account| account.name == workspace) {
                account.usage = account.usage.plus(usage);
                account.failing = failing.clone();
                process.window.usage = process.window.usage.plus(usage);
            }
        }
    }

    /// Gives the number of changes that would wake a reconciler.
    pub fn tick(&mut self, api: &mut ApiServer, now: Now) -> u64 {
        if !self.is_slow_to_replace {
            run_objects(api, now);
        }
        let pods: Vec<_> = api.all::<BrokerPod>().iter().filter_map(|pod| pod.uid()).collect();
        self.processes.retain(|uid, _| pods.contains(uid));
        self.links.retain(|(link, _)| !link.reports.is_closed() && pods.contains(&link.address.pod_uid));

        let mut changes = 0;
        for (link, last) in &mut self.links {
            let Some(instructions) = link.instructions.borrow().clone() else { continue };
            let orders = instructions.grants.values().filter_map(|grant| grant.pull_request.as_ref());
            self.pull_requests.extend(orders.map(|order| order.head.clone()));
            let process = self.processes.entry(link.address.pod_uid.clone()).or_default();
            let report = Report { secret_problems: self.secret_problems.clone(), ..process.obey(instructions) };

            if last.as_ref() != Some(&report) && link.received(report.clone()).now_or_never().is_some() {
                *last = Some(report);
                changes += 1;
            }
        }
        changes
    }
}

impl Process {
    fn obey(&mut self, instructions: Arc<Instructions>) -> Report {
        self.window = self.window.latest(instructions.window);
        for Grant { uid, name, usage, push, pull_request, .. } in instructions.grants.values().cloned() {
            let account = self.accounts.entry(uid.clone()).or_insert(Account { uid, name, ..Account::default() });
            account.usage = account.usage.latest(usage);
            account.granted_push = push.map(|push| push.new);
            account.pull_request = pull_request.map(|it| PullRequestOutcome {
                id: it.id,
                url: Some(it.head),
                error: None,
                is_final: true,
            });
        }
        self.instructions = instructions;

        let accounts = self.accounts.values().cloned().collect();
        Report { generation: self.instructions.rules.generation, window: self.window, accounts, ..Report::default() }
    }
}

/// A pod has its Deployment's name.
fn run_objects(api: &mut ApiServer, now: Now) {
    for service in api.all::<Service>() {
        api.patch(Kind::Service, &service.name_any(), &json!({"spec": {"clusterIP": "192.0.2.2"}}));
    }

    for deployment in api.all::<Deployment>() {
        let name = deployment.name_any();
        let is_wanted = deployment.spec.as_ref().is_some_and(|spec| spec.replicas == Some(1));
        match api.get::<BrokerPod>(&name) {
            None if is_wanted => {
                let metadata = json!({"name": name, "labels": deployment.labels(), "annotations": deployment.annotations(), "ownerReferences": [owner_reference(&*deployment)]});
                let status = json!({"podIP": "192.0.2.3", "conditions": [{"type": "Ready", "status": "True"}]});
                api.create(Kind::BrokerPod, json!({"metadata": metadata, "status": status}), &now.stored());
            }
            Some(pod) if !is_wanted || pod.annotations() != deployment.annotations() => {
                api.remove(Kind::BrokerPod, &name)
            }
            _ => {}
        }
    }
}
