//! Decides the writes that keep an AccessBroker running, and its status. No client and no clock.

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use ptyard_api::{AccessBroker, AccessBrokerStatus, Reason, annotation};
use ptyard_protocol::broker::Window;
use serde_json::json;

use super::manifests::{self, DIGEST};
use super::observed::Observed;
use super::readiness::{self, Readiness};
use super::{policy, standing};
use crate::clock::Timer;
use crate::environment::{Event, Write};
use crate::reconcile::{Purpose, Step};
use crate::verdict::{ExtraCondition, Verdict};

pub struct Plan {
    pub steps: Vec<Step>,
    /// How it is doing, if all its steps succeed. Nothing while status should stay as it is.
    pub verdict: Option<Verdict>,
    pub timer: Timer,
}

pub fn plan(observed: &Observed) -> Plan {
    let broker = &*observed.broker;
    let wanted = manifests::deployment(broker, &observed.certificate, &observed.pod_options);
    // Such a pod would report a Secret as missing that only its successor mounts.
    let is_outdated = observed.pod.as_deref().is_some_and(|pod| annotation(pod, DIGEST) != annotation(&wanted, DIGEST));

    let mut steps =
        Vec::from_iter(policy::keep(&manifests::ingress_policy(broker), observed.ingress_policy.as_deref()));
    if observed.service.is_none() {
        steps.push(Step::new(Purpose::CreateService, Write::create(&manifests::service(broker))));
    }
    steps.extend(write_deployment(&wanted, observed.deployment.as_deref()));

    let mut timer = Timer::after(readiness::recheck(observed));
    let verdict = match readiness::judge(observed) {
        _ if is_outdated => Some(readiness::restarting(observed, "the broker's pod is being replaced".into())),
        Readiness::Known(verdict) => Some(verdict),
        Readiness::Pending(wait) => {
            timer.within(wait);
            None
        }
    };
    Plan { steps, verdict, timer }
}

/// Only a change in what it is made from is written, so a person can restart it, or scale it to 0 to stop all calls.
fn write_deployment(wanted: &Deployment, existing: Option<&Deployment>) -> Option<Step> {
    let write = match existing {
        None => Write::create(wanted),
        Some(existing) if annotation(existing, DIGEST) == annotation(wanted, DIGEST) => return None,
        Some(existing) => {
            let template = wanted.spec.as_ref().map(|spec| &spec.template);
            Write::patch(
                existing,
                json!({"metadata": {"annotations": wanted.annotations()}, "spec": {"template": template}}),
            )
        }
    };
    Some(Step::new(Purpose::WriteDeployment, write))
}

pub fn stored_window(broker: &AccessBroker) -> Window {
    let Some(status) = &broker.status else { return Window::default() };
    let since = status.usage_since.as_ref().map_or(0, |since| since.0.as_second().max(0).cast_unsigned());
    Window { since, usage: status.usage.as_ref().map(Into::into).unwrap_or_default() }
}

/// The step that writes the status, if that has changed. `is_announced` says that the verdict has had its Event.
pub fn report(observed: &Observed, verdict: Option<&Verdict>, is_announced: bool) -> Option<Step> {
    let broker = &*observed.broker;
    let before = broker.status.clone().unwrap_or_default();
    let since = Timestamp::from_second(observed.window.since.cast_signed()).ok().filter(|_| observed.window.since > 0);

    let mut status = AccessBrokerStatus {
        pods: Some(observed.grants as u32),
        usage: Some(observed.window.usage.into()),
        usage_since: since.map(Time),
        ..before.clone()
    };
    let mut events = Vec::new();
    if let Some(verdict) = verdict {
        let budget = standing::of_broker(&observed.checked.rules, &observed.window.usage);
        let generation = broker.metadata.generation;
        status.observed_generation = generation;
        status.conditions = verdict.conditions(&before.conditions, budget.clone(), generation, &observed.now.stored());

        events.extend(Event::transition(broker, &before.conditions, verdict).filter(|_| !is_announced));
        events.extend(budget.and_then(|budget| budget_news(broker, &before, budget)));
    }

    (status != before).then(|| Step::new(Purpose::WriteStatus, Write::status(broker, &status)).then_record(events))
}

fn budget_news(broker: &AccessBroker, before: &AccessBrokerStatus, now: ExtraCondition) -> Option<Event> {
    let is_news = ExtraCondition::stored(&before.conditions, now.kind).as_ref() != Some(&now);
    let is_warning = now.cause.reason != Reason::WithinBudget;
    (is_news && is_warning).then(|| Event::new(broker, Verdict::troubled(now.cause.reason, now.cause.message)))
}
