//! How much memory a pod's sidecar and its children may use.

use k8s_openapi::api::core::v1::{Pod, ResourceRequirements};

use super::inspect::main_container;
use super::names::MAIN_CONTAINER;
use crate::quantity;

/// In bytes. It is read from the pod, since a LimitRange or a resize can set one that no Workspace names.
pub fn memory_limit(pod: &Pod) -> Option<u64> {
    let spec = pod.spec.as_ref()?;
    let container = spec.containers.iter().find(|container| container.name == MAIN_CONTAINER)?;
    let in_effect = main_container(pod).and_then(|status| status.resources.as_ref());

    let limits = [in_effect, container.resources.as_ref(), spec.resources.as_ref()];
    limits.into_iter().flatten().filter_map(limit).min()
}

/// Kubernetes takes a limit of zero for none.
fn limit(resources: &ResourceRequirements) -> Option<u64> {
    let quantity = resources.limits.as_ref()?.get("memory")?;
    quantity::bytes(&quantity.0).filter(|bytes| *bytes > 0)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn the_lowest_limit_on_the_main_container_counts() {
        let limit = |memory: &str| json!({"limits": {"memory": memory}});
        let cases = [
            (Value::Null, Value::Null, None),
            (limit("0"), Value::Null, None),
            (limit("2Ki"), Value::Null, Some(2048)),
            (Value::Null, limit("1Ki"), Some(1024)),
            (limit("2Ki"), limit("4Ki"), Some(2048)),
        ];

        for (of_container, of_pod, expected) in cases {
            let containers =
                json!([{"name": "db", "resources": limit("1")}, {"name": MAIN_CONTAINER, "resources": of_container}]);
            let pod = serde_json::from_value(json!({"spec": {"containers": containers, "resources": of_pod}})).unwrap();
            assert_eq!(memory_limit(&pod), expected);
        }
    }
}
