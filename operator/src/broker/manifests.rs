//! The Deployment, the Service and the NetworkPolicy that an AccessBroker runs as. All pass the `restricted` level.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::ResourceExt;
use ptyard_api::{AccessBroker, BROKER_LABEL, PART_OF_BROKER_LABEL};
use ptyard_protocol::broker::{HEALTH_PORT, LINK_PORT, PORT, PROBE_PORT, SECRETS_FOLDER, TLS_FOLDER};
use serde_json::{Value, json};

use super::policy;
use crate::digest::digest;
use crate::options::PodOptions;
use crate::ownership::owner_reference;
use crate::typed::typed;

/// On the Deployment and on its pod: what the pod's spec was made from.
pub const DIGEST: &str = "ptyard.dev/digest";
/// The image's own.
const UID: i64 = 65532;

pub fn object_name(broker: &str) -> String {
    format!("ptyard-broker-{broker}")
}

fn metadata(broker: &AccessBroker) -> Value {
    let name = broker.name_any();
    json!({
        "name": object_name(&name),
        "namespace": broker.namespace(),
        "labels": labels(&name),
        "ownerReferences": [owner_reference(broker)],
    })
}

fn labels(broker: &str) -> Value {
    let mut labels = policy::labels(broker);
    labels["app.kubernetes.io/name"] = json!("ptyard-broker");
    labels
}

/// `certificate` is the name of that Secret.
pub fn deployment(broker: &AccessBroker, certificate: &str, options: &PodOptions) -> Deployment {
    let name = broker.name_any();
    let pod = pod(broker, certificate, options);
    let annotations = json!({DIGEST: digest(&pod)});
    let spec = json!({
        "replicas": 1,
        // Two at once would each count against the same budget.
        "strategy": {"type": "Recreate"},
        "revisionHistoryLimit": 1,
        "selector": {"matchLabels": {PART_OF_BROKER_LABEL: name}},
        "template": {"metadata": {"labels": labels(&name), "annotations": annotations}, "spec": pod},
    });

    let mut metadata = metadata(broker);
    metadata["annotations"] = annotations;
    typed(json!({"metadata": metadata, "spec": spec}))
}

fn pod(broker: &AccessBroker, certificate: &str, options: &PodOptions) -> Value {
    let mut mounts = vec![json!({"name": "tls", "mountPath": TLS_FOLDER, "readOnly": true})];
    let mut volumes = vec![json!({"name": "tls", "secret": {"secretName": certificate}})];
    for (index, secret) in secrets(broker).into_iter().enumerate() {
        let name = format!("secret-{index}");
        mounts.push(json!({"name": name, "mountPath": format!("{SECRETS_FOLDER}/{secret}"), "readOnly": true}));
        // Optional, so that the broker runs and says which is missing.
        volumes.push(json!({"name": name, "secret": {"secretName": secret, "optional": true}}));
    }

    let default_resources = json!({"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "512Mi"}});
    let container = json!({
        "name": "broker",
        "image": options.sidecar_image,
        "imagePullPolicy": options.image_pull_policy,
        "command": ["/ptyard-broker"],
        "ports": [{"name": "calls", "containerPort": PORT}, {"name": "metrics", "containerPort": HEALTH_PORT}],
        // It is ready for good once the operator has reached it, so a slow answer must not take it out of its Service.
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": HEALTH_PORT}, "periodSeconds": 1, "failureThreshold": 30},
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": HEALTH_PORT}, "timeoutSeconds": 5, "failureThreshold": 6},
        "resources": broker.spec.resources.as_ref().map_or(default_resources, |given| json!(given)),
        "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": mounts,
    });

    let uid = if options.platform_assigns_uid { None } else { Some(UID) };
    let pull_secrets: Vec<_> = options.image_pull_secret.iter().map(|name| json!({"name": name})).collect();
    json!({
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "imagePullSecrets": pull_secrets,
        "securityContext": {"runAsNonRoot": true, "runAsUser": uid, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": volumes,
    })
}

fn secrets(broker: &AccessBroker) -> BTreeSet<&str> {
    let keys = broker.spec.providers.iter().flatten().map(|provider| provider.secret_ref.name.as_str());
    let git = broker.spec.git.iter().flatten().filter_map(|git| Some(git.secret_ref.as_ref()?.name.as_str()));
    keys.chain(git).collect()
}

pub fn service(broker: &AccessBroker) -> Service {
    let ports = [("calls", PORT), ("probe", PROBE_PORT), ("metrics", HEALTH_PORT)];
    let ports = ports.map(|(name, port)| json!({"name": name, "port": port}));
    typed(
        json!({"metadata": metadata(broker), "spec": {"selector": {PART_OF_BROKER_LABEL: broker.name_any()}, "ports": ports}}),
    )
}

/// Where a namespace denies by default, the probe would otherwise be stopped on its way in, and prove nothing.
pub fn ingress_policy(broker: &AccessBroker) -> NetworkPolicy {
    let name = broker.name_any();
    let tcp = |ports: [u16; 2]| ports.map(|port| json!({"protocol": "TCP", "port": port}));
    let rules = json!([
        {"from": [{"podSelector": {"matchLabels": {BROKER_LABEL: name}}}], "ports": tcp([PORT, PROBE_PORT])},
        {"ports": tcp([LINK_PORT, HEALTH_PORT])},
    ]);

    let spec = json!({"podSelector": {"matchLabels": {PART_OF_BROKER_LABEL: name}}, "policyTypes": ["Ingress"], "ingress": rules});
    typed(json!({"metadata": metadata(broker), "spec": spec}))
}
