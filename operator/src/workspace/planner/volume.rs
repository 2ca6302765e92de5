//! A workspace's claim. It is found by its label, and has an owner only if it is to go with the Workspace.

use std::time::Duration;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim as Claim, Pod};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use ptyard_api::{RESTARTED_AT, Reason, WORKSPACE_LABEL, annotation};
use serde_json::json;

use super::blocker::{Blocker, live_claim};
use super::sharing;
use crate::environment::{Event, Write};
use crate::ownership::{is_deleting, is_owned_by, owner_reference, owning_workspaces};
use crate::pod;
use crate::reconcile::{Purpose, Step};
use crate::spec::{Resolved, Volume};
use crate::verdict::{Cause, Verdict};
use crate::workspace::observed::Observed;

/// An object without our label is not watched, so nothing tells us when it goes.
pub const NAME_TAKEN_RECHECK: Duration = Duration::from_secs(10);
/// On a claim: the last size that the spec asked for, so that a refused one is not asked for again and again.
const ASKED_SIZE: &str = "ptyard.dev/asked-size";
/// On a claim: the UID of the Workspace that it was made for. Any other that uses it has adopted it.
pub const MADE_FOR: &str = "ptyard.dev/made-for";
/// On a claim: why that size was refused, if it was.
const RESIZE_REFUSAL: &str = "ptyard.dev/resize-refusal";

/// The claim that this or an earlier Workspace of the same name has used.
pub fn find_claim(observed: &Observed) -> Result<Option<&Claim>, Blocker> {
    let named = &observed.status.volume_claim;
    if let Some(cached) = observed.claims.iter().max_by_key(|claim| claim.metadata.name == *named) {
        return Ok(Some(cached));
    }

    // To take a claim for gone that is only missing from the cache would give the workspace an empty volume.
    let Some(name) = named else { return Ok(None) };
    Ok(live_claim(observed, name)?.filter(|claim| has_label(observed, claim)))
}

/// The claims with the workspace's label that are not being deleted.
pub fn remaining_claims(observed: &Observed) -> impl Iterator<Item = &Claim> {
    observed.claims.iter().map(AsRef::as_ref).filter(|claim| !is_deleting(*claim))
}

/// Whether the claim of this name was made for this very Workspace.
pub fn is_made_for(observed: &Observed, name: &str) -> bool {
    let claim = observed.claims.iter().find(|claim| claim.metadata.name.as_deref() == Some(name));
    claim.is_some_and(|claim| annotation(&**claim, MADE_FOR) == observed.workspace.metadata.uid.as_deref())
}

/// Whether the next pod will mount the volume that this one has.
pub fn passes_to_next_pod(observed: &Observed, pod: &Pod) -> bool {
    let Some(claim) = pod::claim_name(pod).filter(|_| !observed.is_claim_deleting) else { return false };
    match observed.resolved().map(Resolved::volume) {
        Some(Volume::Existing(name)) => name == claim,
        Some(Volume::Managed { .. }) => remaining_claims(observed).any(|own| own.name_any() == claim),
        Some(Volume::Ephemeral) | None => false,
    }
}

/// The UID of the `existingClaim`, if the spec names one and it is there to stay.
pub fn existing_claim_uid(observed: &Observed, resolved: &Resolved) -> Result<Option<String>, Blocker> {
    let Volume::Existing(name) = resolved.volume() else { return Ok(None) };
    Ok(live_claim(observed, &name)?.filter(|claim| !is_deleting(*claim)).and_then(ResourceExt::uid))
}

fn has_label(observed: &Observed, claim: &Claim) -> bool {
    claim.labels().get(WORKSPACE_LABEL) == Some(&observed.name)
}

/// The name of the claim for a new pod, if it needs one.
pub fn claim_for_new_pod(observed: &Observed, resolved: &Resolved) -> Result<Option<String>, Blocker> {
    let volume = resolved.volume();
    if let Volume::Existing(name) = volume {
        sharing::ensure_free(observed, &name)?;
        return Ok(Some(name));
    }
    let name = observed.cold_name();
    let Some(mut new_claim) = volume.claim(observed.metadata(&name)) else { return Ok(None) };

    if let Some(claim) = find_claim(observed)? {
        sharing::ensure_free(observed, &claim.name_any())?;
        return reuse(observed, claim).map(Some);
    }
    sharing::ensure_free(observed, &name)?;

    match live_claim(observed, &name)? {
        Some(claim) if has_label(observed, claim) => Err(Blocker::Stale),
        Some(_) => {
            let message = format!("a claim named {name} exists without the label {WORKSPACE_LABEL}={}", observed.name);
            Err(Blocker::for_a_while(Verdict::stalled(Reason::NameTaken, message), NAME_TAKEN_RECHECK))
        }
        None => {
            new_claim.annotations_mut().insert(MADE_FOR.into(), observed.workspace.uid().unwrap_or_default());
            if resolved.deletes_volume() {
                new_claim.metadata.owner_references = Some(vec![owner_reference(&*observed.workspace)]);
            }
            Err(Blocker::Step(Step::new(Purpose::CreateClaim, Write::create(&new_claim))))
        }
    }
}

fn reuse(observed: &Observed, claim: &Claim) -> Result<String, Blocker> {
    let workspace = &*observed.workspace;
    let is_own = is_owned_by(claim, workspace);
    let goes_with_earlier_workspace = !is_own && owning_workspaces(claim).next().is_some();
    if goes_with_earlier_workspace || is_deleting(claim) {
        let message = format!("waiting for the claim {} to be deleted", claim.name_any());
        return Err(Blocker::until_changed(Verdict::progressing(Reason::Replacing, message)));
    }

    // Only a restart ends an expiry, and a former leader's deletion of the claim may still be on its way. Giving the
    // claim a new version makes that fail. This is a precaution, so the pod does not wait if it is refused.
    let restarted_at = annotation(workspace, RESTARTED_AT);
    if is_own && restarted_at.is_some() && annotation(claim, RESTARTED_AT) != restarted_at {
        let patch = json!({"metadata": {"annotations": {RESTARTED_AT: restarted_at}}});
        let step = Step::new(Purpose::UpdateClaim, Write::patch(claim, patch)).about(RESTARTED_AT);
        if observed.knowledge.failures.refusal(&step).is_none() {
            return Err(Blocker::Step(step));
        }
    }
    Ok(claim.name_any())
}

#[derive(Default)]
pub struct ClaimsPlan {
    pub updates: Vec<Step>,
    pub deletion: Option<Step>,
    /// For `status.volumeClaim`.
    pub in_use: Option<String>,
}

/// What becomes of a claim that goes with its Workspace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Term {
    Continues,
    /// The workspace has expired, and nothing waits for the archive.
    Over,
}

/// Keeps each claim's owner and size as the spec says, and deletes an expired workspace's if it is to go.
pub fn tend(observed: &Observed, term: Term, in_use: Option<&str>) -> ClaimsPlan {
    let mut plan = ClaimsPlan { in_use: in_use.map(String::from), ..ClaimsPlan::default() };
    let Some(resolved) = observed.resolved() else { return plan };
    let size = managed_size(resolved);
    let is_to_go = term == Term::Over && resolved.owns_claim();

    for claim in remaining_claims(observed) {
        let is_in_use = claim.metadata.name.as_deref() == in_use;

        // The owner comes first, also before a deletion. Its write and another would conflict.
        if !has_right_owner(observed, claim, in_use) {
            plan.updates.push(toggle_owner(observed, claim));
        } else if is_in_use && is_to_go {
            plan.deletion = Some(deletion(observed, claim));
        } else if is_in_use && let Some(size) = &size {
            plan.updates.extend(resize(observed, claim, size));
        }
    }

    if is_to_go && !remaining_claims(observed).any(|claim| claim.metadata.name.as_deref() == in_use) {
        plan.in_use = None;
    }
    plan
}

/// Whether deleting the Workspace now would take the claims that the spec says it should, and no other.
pub fn have_their_owners(observed: &Observed, in_use: Option<&str>) -> bool {
    remaining_claims(observed).all(|claim| has_right_owner(observed, claim, in_use))
}

/// The Workspace owns the claim in use if that is to go with it, and no other.
fn has_right_owner(observed: &Observed, claim: &Claim, in_use: Option<&str>) -> bool {
    let should_be_owned =
        claim.metadata.name.as_deref() == in_use && observed.resolved().is_some_and(Resolved::owns_claim);
    should_be_owned == is_owned_by(claim, &*observed.workspace)
}

fn deletion(observed: &Observed, claim: &Claim) -> Step {
    let message = format!("deleted the claim {}, since the workspace has expired", claim.name_any());
    let event = Event::new(&*observed.workspace, Verdict::ready(Reason::VolumeDeleted, message));
    Step::new(Purpose::DeleteClaim, Write::delete(claim)).then(event)
}

fn managed_size(resolved: &Resolved) -> Option<Quantity> {
    match resolved.volume() {
        Volume::Managed { size, .. } => Some(size),
        Volume::Ephemeral | Volume::Existing(_) => None,
    }
}

/// Adds the Workspace to the claim's owners, or takes it away from them.
fn toggle_owner(observed: &Observed, claim: &Claim) -> Step {
    let workspace = owner_reference(&*observed.workspace);
    let mut owners = claim.owner_references().to_vec();
    match owners.iter().position(|owner| owner.uid == workspace.uid) {
        Some(index) => _ = owners.remove(index),
        None => owners.push(workspace),
    }

    let patch = json!({"metadata": {"ownerReferences": owners}});
    Step::new(Purpose::UpdateClaim, Write::patch(claim, patch)).about(claim.name_any())
}

fn resize(observed: &Observed, claim: &Claim, size: &Quantity) -> Option<Step> {
    let was_asked = annotation(claim, ASKED_SIZE) == Some(&size.0);
    if !pod::is_bound(claim) || requested_size(claim) == Some(size) || was_asked {
        return None;
    }

    let patch = json!({
        "metadata": {"annotations": {ASKED_SIZE: size, RESIZE_REFUSAL: null}},
        "spec": {"resources": {"requests": {"storage": size}}},
    });
    let request = Step::new(Purpose::ResizeClaim, Write::patch(claim, patch)).about(&size.0);
    let Some(refusal) = observed.knowledge.failures.refusal(&request) else { return Some(request) };

    let verdict = Verdict::troubled(Reason::ResizeRefused, format!("the claim keeps its size: {refusal}"));
    let note = json!({"metadata": {"annotations": {ASKED_SIZE: size, RESIZE_REFUSAL: verdict.message}}});
    let step = Step::new(Purpose::UpdateClaim, Write::patch(claim, note)).about(claim.name_any());
    Some(step.then(Event::new(&*observed.workspace, verdict)))
}

fn requested_size(claim: &Claim) -> Option<&Quantity> {
    claim.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")
}

/// Why the claim in use has not the size that the spec asks for, if the API server has refused that.
pub fn refused_resize(observed: &Observed, in_use: Option<&str>) -> Option<Cause> {
    let size = managed_size(observed.resolved()?)?;
    let claim = &**observed.claims.iter().find(|claim| claim.metadata.name.as_deref() == in_use)?;
    if annotation(claim, ASKED_SIZE) != Some(&size.0) || requested_size(claim) == Some(&size) {
        return None;
    }
    Some(Verdict::troubled(Reason::ResizeRefused, annotation(claim, RESIZE_REFUSAL)?).cause())
}
