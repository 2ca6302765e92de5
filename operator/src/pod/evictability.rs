//! The annotations that tell node autoscalers whether they may evict a pod.
//!
//! The pod lists those that the operator has set. Any other is a user's, from the `podTemplate` or from elsewhere, and
//! is never changed.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use ptyard_api::annotation;
use serde_json::{Map, Value, json};

use super::inspect::claim_name;

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
/// Which of those two the operator has set, with a comma between them.
const MANAGED: &str = "ptyard.dev/managed-annotations";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evictability {
    /// Without this, the pod's `emptyDir`s would keep cluster-autoscaler from ever removing its node.
    Safe,
    Protected,
    /// The autoscalers' own rules apply.
    Unmarked,
}

impl Evictability {
    /// For a workspace's pod with no work to protect. An ephemeral one would still lose its files.
    pub fn when_idle(pod: &Pod) -> Self {
        if claim_name(pod).is_some() { Self::Safe } else { Self::Unmarked }
    }

    /// Marks a pod that is still to be created.
    pub fn mark(self, pod: &mut Pod) {
        for (key, value) in self.changes(pod) {
            if let Value::String(value) = value {
                pod.annotations_mut().insert(key, value);
            }
        }
    }

    /// A merge patch for the pod's annotations. It is empty if they are right.
    pub fn changes(self, pod: &Pod) -> Map<String, Value> {
        let managed_before = annotation(pod, MANAGED).unwrap_or_default();
        let mut changes = Map::new();
        let mut managed = Vec::new();

        for key in [SAFE_TO_EVICT, DO_NOT_DISRUPT] {
            let current = annotation(pod, key);
            if current.is_some() && !managed_before.split(',').any(|ours| ours == key) {
                continue;
            }

            let wanted = self.value_of(key);
            if wanted.is_some() {
                managed.push(key);
            }
            if wanted != current {
                changes.insert(key.into(), json!(wanted));
            }
        }

        let managed = managed.join(",");
        if managed != managed_before {
            changes.insert(MANAGED.into(), if managed.is_empty() { Value::Null } else { json!(managed) });
        }
        changes
    }

    fn value_of(self, key: &str) -> Option<&'static str> {
        match (self, key) {
            (Self::Safe, SAFE_TO_EVICT) | (Self::Protected, DO_NOT_DISRUPT) => Some("true"),
            (Self::Protected, SAFE_TO_EVICT) => Some("false"),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Evictability::{Protected, Safe, Unmarked};
    use super::*;

    /// The two annotations, after the pod has been marked in each of these ways in turn.
    fn after(users: Value, marks: &[Evictability]) -> Value {
        let mut pod = json!({"metadata": {"annotations": users}});
        for mark in marks {
            let changes = mark.changes(&serde_json::from_value(pod.clone()).unwrap());
            json_patch::merge(&mut pod, &json!({"metadata": {"annotations": changes}}));
            assert_eq!(mark.changes(&serde_json::from_value(pod.clone()).unwrap()), Map::new());
        }

        let annotations = &pod["metadata"]["annotations"];
        json!([annotations[SAFE_TO_EVICT], annotations[DO_NOT_DISRUPT]])
    }

    #[test]
    fn the_annotations_follow_the_work_and_a_users_own_stay() {
        let cases: [(Value, &[Evictability], Value); 7] = [
            (json!({}), &[Safe], json!(["true", null])),
            (json!({}), &[Safe, Protected], json!(["false", "true"])),
            (json!({}), &[Protected, Safe], json!(["true", null])),
            (json!({}), &[Safe, Protected, Unmarked], json!([null, null])),
            (json!({SAFE_TO_EVICT: "false"}), &[Protected, Safe], json!(["false", null])),
            (json!({SAFE_TO_EVICT: "true"}), &[Safe, Protected], json!(["true", "true"])),
            (json!({DO_NOT_DISRUPT: "true"}), &[Protected, Safe], json!(["true", "true"])),
        ];

        for (users, marks, expected) in cases {
            assert_eq!(after(users.clone(), marks), expected, "{users} {marks:?}");
        }
    }
}
