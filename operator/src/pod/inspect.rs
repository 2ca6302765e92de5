//! Plain facts about a pod or a claim.

use k8s_openapi::api::core::v1::{
    ContainerStateTerminated, ContainerStatus, PersistentVolumeClaim, Pod, PodCondition, Volume,
};
use ptyard_api::annotation;
use strum::EnumString;

use super::names::{DATA_VOLUME, MAIN_CONTAINER};

/// On a pod that runs only so that an expired workspace's records can be archived.
pub const RECORDS_ONLY: &str = "ptyard.dev/records-only";

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString)]
pub enum PodPhase {
    Pending,
    Running,
    Succeeded,
    Failed,
}

pub fn phase(pod: &Pod) -> Option<PodPhase> {
    pod.status.as_ref()?.phase.as_ref()?.parse().ok()
}

/// Whether the pod will never run again, as after an eviction.
pub fn has_ended(pod: &Pod) -> bool {
    matches!(phase(pod), Some(PodPhase::Failed | PodPhase::Succeeded))
}

/// Whether the kubelet last saw the sidecar's container running.
pub fn is_running(pod: &Pod) -> bool {
    let running = main_container(pod).and_then(|container| container.state.as_ref()?.running.as_ref());
    running.is_some() && !has_ended(pod)
}

/// Whether the sidecar's container can be running. The link is often up before the kubelet has reported the start.
pub fn may_be_running(pod: &Pod) -> bool {
    is_running(pod) || (!has_ended(pod) && main_container(pod).and_then(termination).is_none())
}

pub fn is_ready(pod: &Pod) -> bool {
    is_running(pod) && condition(pod, "Ready").is_some_and(|ready| ready.status == "True")
}

pub fn is_records_only(pod: &Pod) -> bool {
    annotation(pod, RECORDS_ONLY).is_some()
}

pub fn node_name(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

/// The name of the claim that holds the workspace's files, if there is one.
pub fn claim_name(pod: &Pod) -> Option<&str> {
    Some(&volume(pod, DATA_VOLUME)?.persistent_volume_claim.as_ref()?.claim_name)
}

pub fn is_bound(claim: &PersistentVolumeClaim) -> bool {
    claim.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Bound"))
}

pub fn volume<'a>(pod: &'a Pod, name: &str) -> Option<&'a Volume> {
    pod.spec.as_ref()?.volumes.as_ref()?.iter().find(|volume| volume.name == name)
}

pub fn condition<'a>(pod: &'a Pod, kind: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == kind)
}

pub fn main_container(pod: &Pod) -> Option<&ContainerStatus> {
    pod.status.as_ref()?.container_statuses.as_ref()?.iter().find(|container| container.name == MAIN_CONTAINER)
}

/// How a container last ended, also if it has been started again since.
pub fn termination(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    [&container.state, &container.last_state].into_iter().find_map(|state| state.as_ref()?.terminated.as_ref())
}
