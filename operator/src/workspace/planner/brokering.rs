//! What a workspace's status says of its broker, its egress and its spending. None of it changes its readiness.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use ptyard_api::condition::{BROKER_READY, EGRESS_ENFORCED, PROVIDER_FAILING};
use ptyard_api::{Reason, WorkspaceStatus};
use ptyard_protocol::broker::{Failing, PORT, Usage};
use ptyard_protocol::link::Probe;

use super::blocker::Blocker;
use super::lifecycle::Goal;
use crate::broker::{BrokerView, budget_condition, policy_name};
use crate::verdict::{ExtraCondition, Truth, Verdict};
use crate::workspace::notice::Notice;
use crate::workspace::observed::Observed;

/// A pod must not exist before the policy that confines it.
pub fn confine(observed: &Observed) -> Result<(), Blocker> {
    match observed.brokering.view.as_ref().and_then(BrokerView::confinement) {
        Some(step) => Err(Blocker::Step(step)),
        None => Ok(()),
    }
}

/// A first prompt is sent only once, so it waits for a broker that could not serve it.
pub fn awaited(observed: &Observed) -> Option<Verdict> {
    observed.brokering.view.as_ref()?.awaited()
}

/// Also fills in the usage and the budget.
pub fn plan(observed: &Observed, goal: Goal, status: &mut WorkspaceStatus) -> Vec<Notice> {
    let brokering = &observed.brokering;
    status.budget = brokering.budget.clone();
    if brokering.view.is_some() || brokering.usage != Usage::default() {
        status.usage = Some(brokering.usage.into());
    }

    let Some(view) = &brokering.view else { return Vec::new() };
    // Only a workspace with a pod is told when its broker changes.
    let Some(pod) = observed.staying_pod().filter(|_| goal == Goal::Run) else {
        return own_budget(observed).into_iter().collect();
    };

    let mut notices = vec![readiness(observed, view), egress(observed, view, pod)];
    notices.extend(budget(observed, view));
    notices.extend(provider(observed));
    notices
}

fn readiness(observed: &Observed, view: &BrokerView) -> Notice {
    let unready =
        |reason, message: &str| Notice::Warning(ExtraCondition::new(BROKER_READY, Truth::False, reason, message));

    match observed.last_reports() {
        Some(sidecar) if !sidecar.has_relay => unready(
            Reason::OlderSidecar,
            "this pod's sidecar is too old for a broker; restart the workspace to use this",
        ),
        Some(sidecar) if sidecar.broker.is_port_taken => unready(
            Reason::PortTaken,
            &format!("another container of the pod listens on {PORT}, which the sidecar needs"),
        ),
        // The AccessBroker has the Events for its own troubles, once for all its workspaces.
        _ if view.broker.is_some() => Notice::Quiet(view.readiness()),
        _ => Notice::Warning(view.readiness()),
    }
}

fn egress(observed: &Observed, view: &BrokerView, pod: &Pod) -> Notice {
    let condition = |status, reason, message: &str| ExtraCondition::new(EGRESS_ENFORCED, status, reason, message);
    let policy = policy_name(&view.name);

    if let Some(other) = view.other_policy_with_egress(pod) {
        let message = format!("the NetworkPolicy {} gives the pod another way out", other.name_any());
        return Notice::Warning(condition(Truth::False, Reason::OtherPolicy, &message));
    }
    if view.confinement().is_some() {
        let message = format!("the NetworkPolicy {policy} has been deleted or changed, and is being restored");
        return Notice::Warning(condition(Truth::False, Reason::NotEnforced, &message));
    }

    match observed.last_reports().map(|sidecar| sidecar.broker.probe) {
        Some(Probe::Blocked) => Notice::Quiet(condition(
            Truth::True,
            Reason::ProbeBlocked,
            "the pod cannot reach a port that its NetworkPolicy leaves out",
        )),
        Some(Probe::Open) => {
            let message =
                format!("the cluster does not enforce the NetworkPolicy {policy}, so the pod can go round its broker");
            Notice::Warning(condition(Truth::False, Reason::NotEnforced, &message))
        }
        Some(Probe::Untried) | None => {
            Notice::Quiet(condition(Truth::Unknown, Reason::ProbePending, "the pod has not yet probed its broker"))
        }
    }
}

fn own_budget(observed: &Observed) -> Option<Notice> {
    let budget = observed.brokering.budget.as_ref()?.into();
    let condition = budget_condition(&budget, &observed.brokering.usage, &format!("the Workspace {}", observed.name))?;

    let is_warning = condition.cause.reason != Reason::WithinBudget;
    Some(if is_warning { Notice::Warning(condition) } else { Notice::Quiet(condition) })
}

fn budget(observed: &Observed, view: &BrokerView) -> Option<Notice> {
    let own = own_budget(observed);
    let is_own_spent = own.as_ref().is_some_and(|own| own.condition().status == Truth::False);

    match view.budget() {
        Some(mut shared) if shared.status == Truth::False && !is_own_spent => {
            shared.cause.reason = Reason::BrokerBudgetSpent;
            Some(Notice::Quiet(shared))
        }
        shared => own.or(shared.map(Notice::Quiet)),
    }
}

fn provider(observed: &Observed) -> Option<Notice> {
    let Some(count) = &observed.brokering.count else {
        return Notice::stored(&observed.status.conditions, PROVIDER_FAILING);
    };
    let Failing { provider, status } = count.failing.as_ref()?;

    let (reason, message) = match status {
        Some(401) => (Reason::KeyRefused, format!("the provider {provider} refuses the key in the broker's Secret")),
        Some(429) => (Reason::RateLimited, format!("the provider {provider} keeps answering 429")),
        Some(status) => (Reason::ProviderError, format!("the provider {provider} keeps failing, last with {status}")),
        None => (
            Reason::ProviderUnreachable,
            format!("the broker gets no answer from the provider {provider}; its log says why"),
        ),
    };
    Some(Notice::Warning(ExtraCondition::new(PROVIDER_FAILING, Truth::True, reason, message)))
}
