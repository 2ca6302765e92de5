//! The PodDisruptionBudgets that bear on a workspace's pod.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};

#[derive(Debug, Clone, Default)]
pub struct Budgets {
    /// Those that the operator has made for this workspace's pods, earlier ones too.
    pub own: Vec<Arc<PodDisruptionBudget>>,
    /// All in the namespace that the operator has not made.
    pub others: Vec<Arc<PodDisruptionBudget>>,
}

impl Budgets {
    pub fn other_that_selects(&self, pod: &Pod) -> Option<&PodDisruptionBudget> {
        self.others.iter().map(AsRef::as_ref).find(|budget| selects(budget, pod))
    }
}

/// An empty selector selects every pod, and a missing one none.
fn selects(budget: &PodDisruptionBudget, pod: &Pod) -> bool {
    let Some(selector) = budget.spec.as_ref().and_then(|spec| spec.selector.clone()) else { return false };
    Selector::try_from(selector).is_ok_and(|selector| selector.matches(pod.labels()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_budget_selects_as_the_eviction_api_reads_it() {
        let pod = serde_json::from_value(json!({"metadata": {"labels": {"team": "a"}}})).unwrap();
        let cases = [
            (Value::Null, false),
            (json!({}), true),
            (json!({"matchLabels": {"team": "a"}}), true),
            (json!({"matchLabels": {"team": "a", "tier": "db"}}), false),
            (json!({"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}), true),
            (json!({"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["a"]}]}), false),
        ];

        for (selector, expected) in cases {
            let budget = serde_json::from_value(json!({"spec": {"selector": selector}})).unwrap();
            assert_eq!(selects(&budget, &pod), expected, "{selector}");
        }
    }
}
