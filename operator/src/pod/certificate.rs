//! The Secret that holds a pod's certificate.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::api::ObjectMeta;
use ptyard_protocol::layout;

use super::inspect::volume;
use super::names::TLS_VOLUME;
use crate::ownership::owner_reference;

/// The Secret comes after the pod, since it names the pod's UID and goes with it. The operator can only create
/// Secrets, so a renewal travels over the link.
pub fn certificate_secret(pod: &Pod, identity: &str, authority: &str) -> Secret {
    let name = volume(pod, TLS_VOLUME).and_then(|volume| volume.secret.as_ref()?.secret_name.clone());
    let data = BTreeMap::from([
        (layout::IDENTITY_FILE.into(), ByteString(identity.into())),
        (layout::CA_FILE.into(), ByteString(authority.into())),
    ]);

    Secret {
        metadata: ObjectMeta { name, owner_references: Some(vec![owner_reference(pod)]), ..ObjectMeta::default() },
        data: Some(data),
        // The kubelet does not watch an immutable Secret.
        immutable: Some(true),
        ..Secret::default()
    }
}
