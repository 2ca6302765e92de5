//! The next step towards a pod, for a workspace that has none.
//!
//! The Workspace's status first names the pod, and only then is that pod made or taken from a pool. Of two leaders,
//! only one gets past the first write; and a leader that finds it done goes on from there.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use ptyard_api::condition::{self, ARCHIVED, READY, VOLUME_LOST};
use ptyard_api::{POOL_LABEL, RESTARTED_AT, Reason, WorkspacePhase, WorkspaceStatus, annotation};
use serde_json::{Value, json};

use super::blocker::{Blocker, live_pod};
use super::readiness::starting;
use super::volume::{self, NAME_TAKEN_RECHECK};
use super::warm::{self, Choice};
use super::{brokering, sharing};
use crate::backoff::Backoff;
use crate::environment::{Event, Write};
use crate::ownership::{is_owned_by, owner_reference};
use crate::pod::{Blueprint, Evictability, Identity, PodDigest, RECORDS_ONLY, WarmState};
use crate::reconcile::{Action, Purpose, Step};
use crate::spec::Volume;
use crate::verdict::{ExtraCondition, Truth, Verdict};
use crate::workspace::desired::Desired;
use crate::workspace::notice::NOTICE_KINDS;
use crate::workspace::observed::Observed;

const AFTER_ENDED_POD: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
/// The writes that a start can fail at.
const WRITES: [Purpose; 3] = [Purpose::CreateClaim, Purpose::CreatePod, Purpose::TakeWarmPod];

pub fn next_step(observed: &Observed, status: &WorkspaceStatus) -> Result<Step, Blocker> {
    let desired = observed.desired.as_ref().map_err(|invalid| Blocker::until_changed(invalid.clone()))?;
    wait_for_back_off(observed, desired)?;
    wait_for_earlier_pod(observed)?;
    brokering::confine(observed)?;
    if let Some(step) = note_new_volume(observed, desired, status)? {
        return Ok(step);
    }

    let cold_name = observed.cold_name();
    if status.pod.as_ref() == Some(&cold_name) {
        return create_pod(observed, desired, status);
    }
    // The cache may not show that an earlier leader has taken this pod.
    if let Some(name) = &status.pod
        && live_pod(observed, name)?.is_some_and(|pod| is_owned_by(pod, &*observed.workspace))
    {
        return Err(Blocker::Stale);
    }

    match warm::choose(observed, desired)? {
        Choice::NoPool => create_pod(observed, desired, status),
        Choice::Warm(pod) => Ok(take_warm_pod(observed, desired, status, &pod)),
        Choice::Cold(why) => {
            let verdict = Verdict::progressing(Reason::ColdStart, format!("not using a warm pod: {why}"));
            let step = Step::new(Purpose::WriteStatus, name_the_pod(observed, status.clone(), &cold_name));
            Ok(step.then(Event::new(&*observed.workspace, verdict)))
        }
    }
}

/// The next step towards a pod that only hands over an expired workspace's records. The phase stays as it is.
pub fn records_only_step(observed: &Observed, status: &WorkspaceStatus) -> Result<Step, Blocker> {
    let desired = observed.desired.as_ref().map_err(|invalid| Blocker::until_changed(invalid.clone()))?;
    wait_for_back_off(observed, desired)?;
    brokering::confine(observed)?;
    if let Some(claim) = &status.volume_claim {
        sharing::ensure_free(observed, claim)?;
    }

    let mut pod = new_pod(observed, desired, status.volume_claim.clone())?;
    pod.annotations_mut().insert(RECORDS_ONLY.into(), "true".into());
    let status = WorkspaceStatus { pod: Some(pod.name_any()), ..status.clone() };
    Ok(Step::new(Purpose::CreatePod, Write::status(&*observed.workspace, &status)).then(Write::create(&pod)))
}

/// It comes before any read, so that a workspace which waits for quota costs the API server nothing meanwhile.
fn wait_for_back_off(observed: &Observed, desired: &Desired) -> Result<(), Blocker> {
    if let Some(hold) = observed.knowledge.failures.hold_on_any(&WRITES, observed.now) {
        return Err(Blocker::for_a_while(hold.verdict, hold.wait));
    }

    if let Some(ended) = &observed.memory.ended_pod
        && ended.digest.as_ref() == Some(&desired.full_digest)
        && let Some(wait) = observed.now.until(ended.noticed_at + AFTER_ENDED_POD.delay(ended.earlier_in_a_row))
    {
        return Err(Blocker::for_a_while(ended.verdict.clone(), wait));
    }
    Ok(())
}

/// Two sidecars must never share a volume.
fn wait_for_earlier_pod(observed: &Observed) -> Result<(), Blocker> {
    let Some(earlier) = observed.pods.iter().find(|pod| PodDigest::marks_a_workspaces_pod(pod)) else { return Ok(()) };
    let message = format!("waiting for the pod {} of an earlier Workspace of this name to go", earlier.name_any());
    Err(Blocker::until_changed(Verdict::progressing(Reason::Replacing, message)))
}

/// Says that the files are gone, before a workspace that has had a volume gets another.
fn note_new_volume(observed: &Observed, desired: &Desired, status: &WorkspaceStatus) -> Result<Option<Step>, Blocker> {
    let mut status = status.clone();
    let news = match desired.resolved.volume() {
        Volume::Managed { .. } => {
            let Some(news) = new_managed_claim(observed, &status)? else { return Ok(None) };
            status.volume_claim = None;
            news
        }
        Volume::Existing(claim)
            if status.volume_claim.as_ref() == Some(&claim) && status.existing_claim_uid.is_some() =>
        {
            if volume::existing_claim_uid(observed, &desired.resolved)? == status.existing_claim_uid {
                return Ok(None);
            }
            let message = format!("the volume is new: the claim {claim} was deleted since the last pod was made");
            Verdict::troubled(Reason::NewVolume, message)
        }
        Volume::Existing(_) | Volume::Ephemeral => return Ok(None),
    };

    status.existing_claim_uid = None;
    status.files_deleted = None;
    status.setup_digest = None;
    let mut notices = Vec::from_iter(ExtraCondition::stored(&status.conditions, ARCHIVED));
    notices.push(ExtraCondition::new(VOLUME_LOST, Truth::True, Reason::NewVolume, &news.message));
    begin(&mut status);
    set_conditions(observed, &mut status, &Verdict::progressing(Reason::Starting, "starting on a new volume"), notices);

    let step = Step::new(Purpose::WriteStatus, Write::status(&*observed.workspace, &status));
    Ok(Some(step.then(Event::new(&*observed.workspace, news))))
}

fn new_managed_claim(observed: &Observed, status: &WorkspaceStatus) -> Result<Option<Verdict>, Blocker> {
    let news = match &status.volume_claim {
        _ if status.files_deleted == Some(true) => {
            Verdict::ready(Reason::NewVolume, "the volume is new and empty: the last was deleted at expiry")
        }
        Some(claim) => {
            let message = format!("the volume is new and empty: the claim {claim} was deleted or given up");
            Verdict::troubled(Reason::NewVolume, message)
        }
        None => return Ok(None),
    };
    Ok(volume::find_claim(observed)?.is_none().then_some(news))
}

fn create_pod(observed: &Observed, desired: &Desired, status: &WorkspaceStatus) -> Result<Step, Blocker> {
    let name = observed.cold_name();
    let claim = volume::claim_for_new_pod(observed, &desired.resolved)?;
    let existing_claim_uid = volume::existing_claim_uid(observed, &desired.resolved)?;
    let status = WorkspaceStatus { volume_claim: claim.clone(), existing_claim_uid, ..status.clone() };

    // Another workspace may be taking this claim just now, so it is named in status and then looked at again.
    if let Some(claim) = &claim
        && observed.status.volume_claim.as_ref() != Some(claim)
        && !volume::is_made_for(observed, claim)
    {
        let step = Step::new(Purpose::WriteStatus, name_the_pod(observed, status, &name));
        return Ok(step.then_record(adoption(observed, desired, claim)));
    }

    let pod = new_pod(observed, desired, claim)?;
    Ok(Step::new(Purpose::CreatePod, name_the_pod(observed, status, &name)).then(Write::create(&pod)))
}

/// Whoever names an `existingClaim` knows that it has files.
fn adoption(observed: &Observed, desired: &Desired, claim: &str) -> Option<Event> {
    if !desired.resolved.volume().is_managed() {
        return None;
    }
    let message = format!("adopted the claim {claim}, with the files of an earlier Workspace of this name");
    Some(Event::new(&*observed.workspace, Verdict::ready(Reason::VolumeAdopted, message)))
}

fn new_pod(observed: &Observed, desired: &Desired, claim: Option<String>) -> Result<Pod, Blocker> {
    let name = observed.cold_name();
    match live_pod(observed, &name)? {
        Some(pod) if is_owned_by(pod, &*observed.workspace) => return Err(Blocker::Stale),
        Some(_) => {
            let message = format!("a pod named {name} exists and is not this workspace's");
            return Err(Blocker::for_a_while(Verdict::stalled(Reason::NameTaken, message), NAME_TAKEN_RECHECK));
        }
        None => {}
    }

    let blueprint = Blueprint::new(&desired.resolved, &observed.pod_options).map_err(Blocker::until_changed)?;
    let mut pod = blueprint.pod(Identity {
        metadata: pod_metadata(observed, desired, &name),
        hostname: Some(observed.name.clone()),
        claim,
        secret_suffix: observed.seed.suffix("secret"),
    });
    Evictability::when_idle(&pod).mark(&mut pod);
    Ok(pod)
}

/// One conditional write moves the pod out of the pool, so no pod goes to two workspaces.
fn take_warm_pod(observed: &Observed, desired: &Desired, status: &WorkspaceStatus, pod: &Pod) -> Step {
    let name = pod.name_any();
    let mut metadata = json!(pod_metadata(observed, desired, &name));
    metadata["labels"][POOL_LABEL] = Value::Null;
    metadata["annotations"][WarmState::ANNOTATION] = json!(WarmState::Claimed.to_string());
    let taken = Verdict::progressing(Reason::WarmStart, format!("claimed the warm pod {name}"));

    Step::new(Purpose::TakeWarmPod, Action::Reserve(pod.uid().unwrap_or_default()))
        .then(name_the_pod(observed, status.clone(), &name))
        .then(Write::patch(pod, json!({"metadata": metadata})))
        .then(Event::new(&*observed.workspace, taken))
}

/// Records which pod will be the workspace's.
fn name_the_pod(observed: &Observed, mut status: WorkspaceStatus, pod_name: &str) -> Write {
    status.pod = Some(pod_name.into());
    begin(&mut status);

    // A workspace that was asleep, suspended or expired was ready, and is no longer.
    if condition::is_true(&status.conditions, READY) {
        let notices = NOTICE_KINDS.iter().filter_map(|kind| ExtraCondition::stored(&status.conditions, kind)).collect();
        set_conditions(observed, &mut status, &starting(pod_name), notices);
    }
    Write::status(&*observed.workspace, &status)
}

fn begin(status: &mut WorkspaceStatus) {
    status.boot_id = None;
    status.capabilities.clear();
    if status.phase != Some(WorkspacePhase::Failed) {
        status.phase = Some(WorkspacePhase::Pending);
    }
}

fn set_conditions(observed: &Observed, status: &mut WorkspaceStatus, verdict: &Verdict, notices: Vec<ExtraCondition>) {
    let generation = observed.workspace.metadata.generation;
    status.conditions = verdict.conditions(&status.conditions, notices, generation, &observed.now.stored());
}

/// What makes a pod this workspace's.
fn pod_metadata(observed: &Observed, desired: &Desired, name: &str) -> ObjectMeta {
    let workspace = &*observed.workspace;
    let mut annotations = desired.own_digest.annotations();
    annotations.extend(desired.full_digest.annotations());
    annotations.insert(RESTARTED_AT.into(), annotation(workspace, RESTARTED_AT).unwrap_or_default().into());

    ObjectMeta {
        annotations: Some(annotations),
        owner_references: Some(vec![owner_reference(workspace)]),
        ..observed.metadata(name)
    }
}
