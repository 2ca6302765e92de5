//! Gives a claim to one workspace at a time, since two sidecars on one volume would overwrite each other's records.
//!
//! A workspace holds a claim by naming it in `status.volumeClaim`, also while it has no pod. It writes that first, and
//! makes its pod only if it then sees no other holder. Of two that write at once, at least one sees the other; the one
//! that comes second lets go, and the first waits until it has.

use std::time::Duration;

use kube::ResourceExt;
use ptyard_api::{Reason, Workspace};

use super::blocker::Blocker;
use crate::ownership::is_owned_by;
use crate::pod;
use crate::spec::{Resolved, Volume};
use crate::verdict::Verdict;
use crate::workspace::claim_users::{Holder, claim_in_status};
use crate::workspace::observed::Observed;

/// Nothing wakes a workspace when another lets go. Looking again asks only the cache.
const RECHECK: Duration = Duration::from_secs(2);

/// Whether a new pod may mount the claim.
pub fn ensure_free(observed: &Observed, claim: &str) -> Result<(), Blocker> {
    if let Some(holder) = holder(observed, claim) {
        return Err(Blocker::for_a_while(in_use(claim, &holder), RECHECK));
    }

    let is_mounted = observed.claim_users.pods.iter().any(|pod| pod::claim_name(pod) == Some(claim));
    if is_mounted || rivals(observed, claim).next().is_some() {
        let message = format!("waiting for another workspace to let go of the claim {claim}");
        return Err(Blocker::for_a_while(Verdict::progressing(Reason::Starting, message), RECHECK));
    }
    Ok(())
}

/// Whether a workspace with no pod must take its claim out of its status.
///
/// One that waits for a claim holds no other meanwhile, or two that swap theirs would wait for ever.
pub fn must_let_go(observed: &Observed, obstacle: Option<&Verdict>) -> bool {
    let Some(claim) = observed.status.volume_claim.as_deref().filter(|_| observed.pod.is_none()) else { return false };
    let is_waiting = obstacle.is_some_and(|obstacle| obstacle.reason == Reason::ClaimInUse);
    is_waiting || has_moved_off(observed, claim) || rivals(observed, claim).any(|rival| wins(observed, rival, claim))
}

/// Whether the spec now asks for another volume.
fn has_moved_off(observed: &Observed, claim: &str) -> bool {
    match observed.resolved().map(Resolved::volume) {
        Some(Volume::Existing(name)) => name != claim,
        Some(Volume::Ephemeral) => true,
        // A claim of the operator's that is missing stays named, so that its loss is noticed.
        Some(Volume::Managed { .. }) => observed.status.existing_claim_uid.is_some(),
        None => false,
    }
}

/// For the second of two pods that an earlier release has started on one claim. Neither is deleted for it.
pub fn running_second(observed: &Observed) -> Option<Verdict> {
    let claim = pod::claim_name(observed.staying_pod()?)?;
    let first = rivals(observed, claim)
        .find(|rival| has_pod_on(observed, rival, claim) && comes_first(observed, rival, claim))?;
    Some(in_use(claim, &Holder::Workspace(first.name_any())))
}

fn in_use(claim: &str, holder: &Holder) -> Verdict {
    let holder = match holder {
        Holder::Workspace(name) => format!("the Workspace {name}"),
        Holder::Pool(template) => format!("a warm pod of the template {template}"),
    };
    let message = format!("the claim {claim} is in use by {holder}; give each workspace a claim of its own");
    Verdict::stalled(Reason::ClaimInUse, message)
}

fn holder(observed: &Observed, claim: &str) -> Option<Holder> {
    let is_held = observed.status.volume_claim.as_deref() == Some(claim);
    if let Some(rival) = rivals(observed, claim).find(|rival| !is_held || wins(observed, rival, claim)) {
        return Some(Holder::Workspace(rival.name_any()));
    }

    match &observed.claim_users.made_for {
        // That Workspace has come since, and is the one to wait.
        Some(Holder::Workspace(_)) if is_held => None,
        made_for => made_for.clone(),
    }
}

fn rivals<'a>(observed: &'a Observed, claim: &'a str) -> impl Iterator<Item = &'a Workspace> {
    let workspaces = observed.claim_users.workspaces.iter().map(AsRef::as_ref);
    workspaces.filter(move |other| claim_in_status(other) == Some(claim))
}

/// Whether the rival keeps a claim that both name, when this workspace has no pod.
fn wins(observed: &Observed, rival: &Workspace, claim: &str) -> bool {
    has_pod_on(observed, rival, claim) || comes_first(observed, rival, claim)
}

fn has_pod_on(observed: &Observed, rival: &Workspace, claim: &str) -> bool {
    observed.claim_users.pods.iter().any(|pod| is_owned_by(&**pod, rival) && pod::claim_name(pod) == Some(claim))
}

/// The one that the claim was made for, or else the older. Both work out the same order.
fn comes_first(observed: &Observed, rival: &Workspace, claim: &str) -> bool {
    let is_managed = observed.resolved().is_none_or(|resolved| resolved.volume().is_managed());
    if is_managed && observed.claims.iter().any(|own| own.metadata.name.as_deref() == Some(claim)) {
        return false;
    }
    if observed.claim_users.made_for == Some(Holder::Workspace(rival.name_any())) {
        return true;
    }

    let seniority = |workspace: &Workspace| (workspace.creation_timestamp(), workspace.name_any());
    seniority(rival) < seniority(&observed.workspace)
}
