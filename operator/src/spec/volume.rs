//! The three forms of a workspace's storage.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec, VolumeResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::ObjectMeta;
use ptyard_api::Storage;

const DEFAULT_SIZE: &str = "10Gi";

#[derive(Debug, Clone, PartialEq)]
pub enum Volume {
    /// The pod's own, and lost with it.
    Ephemeral,
    /// The user's claim of this name.
    Existing(String),
    /// A claim that the operator makes.
    Managed { size: Quantity, class: Option<String> },
}

impl Volume {
    pub fn of(storage: Option<&Storage>) -> Self {
        match storage.cloned().unwrap_or_default() {
            Storage { existing_claim: Some(name), .. } => Self::Existing(name),
            Storage { ephemeral: Some(true), .. } => Self::Ephemeral,
            Storage { size, storage_class_name: class, .. } => {
                Self::Managed { size: size.unwrap_or(Quantity(DEFAULT_SIZE.into())), class }
            }
        }
    }

    pub fn is_managed(&self) -> bool {
        matches!(self, Self::Managed { .. })
    }

    /// The claim to make, if it is the operator's to make.
    ///
    /// It must carry none of the Workspace's labels: a tracking label would make Argo CD prune a retained claim.
    pub fn claim(&self, metadata: ObjectMeta) -> Option<PersistentVolumeClaim> {
        let Self::Managed { size, class } = self else { return None };
        let spec = PersistentVolumeClaimSpec {
            access_modes: Some(vec!["ReadWriteOnce".into()]),
            storage_class_name: class.clone(),
            resources: Some(VolumeResourceRequirements {
                requests: Some([("storage".into(), size.clone())].into()),
                limits: None,
            }),
            ..PersistentVolumeClaimSpec::default()
        };
        Some(PersistentVolumeClaim { metadata, spec: Some(spec), status: None })
    }
}
