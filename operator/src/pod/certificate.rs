//! The Secret that holds a pod's certificate, or a broker's.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::api::ObjectMeta;
use kube::{Resource, ResourceExt};
use ptyard_protocol::layout;

use super::inspect::volume;
use super::names::TLS_VOLUME;
use crate::ownership::owner_reference;

pub fn certificate_name(pod: &Pod) -> Option<String> {
    volume(pod, TLS_VOLUME)?.secret.as_ref()?.secret_name.clone()
}

/// The Secret comes after its owner, since it names that one's UID and goes with it. The operator can only create
/// Secrets, so a renewal travels over the link.
pub fn certificate_secret(
    owner: &impl Resource<DynamicType = ()>,
    name: Option<String>,
    identity: &str,
    authority: &str,
) -> Secret {
    let data = BTreeMap::from([
        (layout::IDENTITY_FILE.into(), ByteString(identity.into())),
        (layout::CA_FILE.into(), ByteString(authority.into())),
    ]);

    Secret {
        metadata: ObjectMeta {
            name,
            namespace: owner.namespace(),
            owner_references: Some(vec![owner_reference(owner)]),
            ..ObjectMeta::default()
        },
        data: Some(data),
        // The kubelet does not watch an immutable Secret.
        immutable: Some(true),
        ..Secret::default()
    }
}
