//! The NetworkPolicy that lets a broker's workspaces reach it and nothing else, and the policies that would undo that.
//!
//! It has no owner. If it went with the AccessBroker, deleting that would open the network to its workspaces.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use ptyard_api::{BROKER_LABEL, PART_OF_BROKER_LABEL};
use ptyard_protocol::broker::PORT;
use serde_json::{Value, json};

use crate::environment::Write;
use crate::reconcile::{Purpose, Step};
use crate::typed::typed;

pub fn policy_name(broker: &str) -> String {
    format!("ptyard-brokered-{broker}")
}

pub fn labels(broker: &str) -> Value {
    json!({PART_OF_BROKER_LABEL: broker, "app.kubernetes.io/managed-by": "ptyard"})
}

/// Creates the policy, or undoes an edit of it. Nothing if it is as it should be.
pub fn confine(namespace: &str, broker: &str, existing: Option<&NetworkPolicy>) -> Option<Step> {
    let to_broker = json!({
        "to": [{"podSelector": {"matchLabels": {PART_OF_BROKER_LABEL: broker}}}],
        "ports": [{"protocol": "TCP", "port": PORT}],
    });
    let wanted = typed(json!({
        "metadata": {"name": policy_name(broker), "namespace": namespace, "labels": labels(broker)},
        "spec": {"podSelector": {"matchLabels": {BROKER_LABEL: broker}}, "policyTypes": ["Egress"], "egress": [to_broker]},
    }));
    keep(&wanted, existing)
}

/// The step that makes a policy what it should be, if it is not.
pub fn keep(wanted: &NetworkPolicy, existing: Option<&NetworkPolicy>) -> Option<Step> {
    let write = match existing {
        None => Write::create(wanted),
        Some(existing) if existing.spec == wanted.spec && has_labels(existing, wanted) => return None,
        Some(existing) => {
            let mut patch = json!({"metadata": {"labels": wanted.labels()}, "spec": wanted.spec});
            remove_others(&mut patch["spec"], &json!(existing.spec));
            Write::patch(existing, patch)
        }
    };
    Some(Step::new(Purpose::WritePolicy, write).about(wanted.name_any()))
}

fn has_labels(existing: &NetworkPolicy, wanted: &NetworkPolicy) -> bool {
    wanted.labels().iter().all(|(key, value)| existing.labels().get(key) == Some(value))
}

/// A merge patch leaves what it does not mention, such as a further label in a selector.
fn remove_others(patch: &mut Value, existing: &Value) {
    let Value::Object(patch) = patch else { return };
    let Value::Object(existing) = existing else { return };
    for (key, value) in existing {
        remove_others(patch.entry(key).or_insert(Value::Null), value);
    }
}

/// Policies add up, so any other that allows the pod some egress widens ours.
pub fn gives_egress(policy: &NetworkPolicy, pod: &Pod) -> bool {
    let Some(spec) = &policy.spec else { return false };
    let is_for_egress = spec.policy_types.iter().flatten().any(|kind| kind == "Egress");
    let allows_some = spec.egress.as_ref().is_some_and(|rules| !rules.is_empty());

    let selector = Selector::try_from(spec.pod_selector.clone().unwrap_or_default());
    is_for_egress && allows_some && selector.is_ok_and(|selector| selector.matches(pod.labels()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_policy_that_selects_the_pod_and_allows_something_gives_it_egress() {
        let pod = typed(json!({"metadata": {"labels": {"team": "a"}}}));
        let cases = [
            (json!({"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}), true),
            (
                json!({"podSelector": {"matchLabels": {"team": "a"}}, "policyTypes": ["Ingress", "Egress"], "egress": [{}]}),
                true,
            ),
            (json!({"podSelector": {"matchLabels": {"team": "b"}}, "policyTypes": ["Egress"], "egress": [{}]}), false),
            (json!({"podSelector": {}, "policyTypes": ["Egress"]}), false),
            (json!({"podSelector": {}, "policyTypes": ["Ingress"], "egress": [{}]}), false),
        ];

        for (spec, expected) in cases {
            assert_eq!(gives_egress(&typed(json!({"spec": spec})), &pod), expected, "{spec}");
        }
    }
}
