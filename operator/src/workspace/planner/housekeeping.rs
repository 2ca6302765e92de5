//! The comings and goings of children: the default Shell, Shells past their TTL, and work whose object is gone.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use ptyard_api::condition::{self, COMPLETE, FAILED};
use ptyard_api::{ExpiredShell, Shell, ShellSpec};
use ptyard_protocol::link::Order;

use crate::clock::Timer;
use crate::environment::Write;
use crate::ownership::{is_deleting, is_owned_by, owner_reference};
use crate::reconcile::{Action, Purpose, Step};
use crate::sessions::shell;
use crate::workspace::observed::{DefaultShell, Observed};

/// Marks the Shell that the operator made, as opposed to a user's of the same name.
const DEFAULT_LABEL: &str = "ptyard.dev/default";
/// How many removed Shells a Workspace's status remembers.
const TOMBSTONES: usize = 256;

pub fn create_default_shell(observed: &Observed) -> Option<Step> {
    if !observed.resolved()?.wants_default_shell() || !matches!(observed.default_shell, DefaultShell::Missing) {
        return None;
    }

    let mut metadata = observed.metadata(&observed.name);
    metadata.owner_references = Some(vec![owner_reference(&*observed.workspace)]);
    metadata.labels.get_or_insert_default().insert(DEFAULT_LABEL.into(), "true".into());
    let spec = ShellSpec { workspace: observed.name.clone(), ..ShellSpec::default() };
    Some(Step::new(Purpose::CreateDefaultShell, Write::create(&Shell { metadata, spec, status: None })))
}

pub fn delete_default_shell(observed: &Observed) -> Option<Step> {
    let DefaultShell::Found(shell) = &observed.default_shell else { return None };
    let workspace = &*observed.workspace;

    let is_ours = shell.labels().contains_key(DEFAULT_LABEL) && is_owned_by(&**shell, workspace);
    // Editing a template ends nobody's shell.
    let may_end = workspace.spec.fields.default_shell.is_some() || observed.status.boot_id.is_none();
    if observed.resolved()?.wants_default_shell() || !is_ours || !may_end || is_deleting(&**shell) {
        return None;
    }
    Some(deletion(shell))
}

fn deletion(shell: &Shell) -> Step {
    Step::new(Purpose::DeleteShell, Write::delete(shell)).about(shell.name_any())
}

#[derive(Default)]
pub struct ShellExpiry {
    /// For `status.expiredShells`. Status is written before any deletion, so a command never goes unremembered.
    pub tombstones: Vec<ExpiredShell>,
    pub deletions: Vec<Step>,
    pub timer: Timer,
}

pub fn expire_shells(observed: &Observed) -> ShellExpiry {
    let mut expiry = ShellExpiry { tombstones: observed.status.expired_shells.clone(), ..ShellExpiry::default() };

    for shell in &observed.children.shells {
        let Some(ttl) = shell.spec.ttl_seconds_after_finished else { continue };
        let Some(finished_at) = finished_for_good(shell) else { continue };

        if let Some(wait) = observed.now.remaining(finished_at, Duration::from_secs(ttl.into())) {
            expiry.timer.within(wait);
            continue;
        }
        if shell.spec.command.is_some() {
            remember(&mut expiry.tombstones, shell::tombstone(shell));
        }
        expiry.deletions.push(deletion(shell));
    }
    expiry
}

fn finished_for_good(shell: &Shell) -> Option<&Time> {
    let status = shell.status.as_ref()?;
    let is_final = condition::is_true(&status.conditions, COMPLETE) || condition::is_true(&status.conditions, FAILED);
    if is_final && !shell::has_work(shell) { status.finished_at.as_ref() } else { None }
}

fn remember(tombstones: &mut Vec<ExpiredShell>, tombstone: ExpiredShell) {
    if tombstones.contains(&tombstone) {
        return;
    }
    tombstones.retain(|other| other.name != tombstone.name);
    tombstones.push(tombstone);
    tombstones.drain(..tombstones.len().saturating_sub(TOMBSTONES));
}

pub enum Forgetting {
    Orders(Vec<Order>),
    /// The API server has to be asked first.
    Ask(Step),
}

/// Ends the work of objects that are gone. That cannot be undone, so the API server is asked and not just the cache.
pub fn forget_deleted_children(observed: &Observed) -> Forgetting {
    if let Some(deleted) = &observed.knowledge.live.deleted_children {
        return Forgetting::Orders(deleted.iter().map(|uid| Order::Forget { uid: uid.clone() }).collect());
    }

    let uids = unknown_uids(observed);
    if uids.is_empty() {
        return Forgetting::Orders(Vec::new());
    }
    let find = Action::FindDeletedChildren { workspace: observed.name.clone(), uids };
    Forgetting::Ask(Step::new(Purpose::ListChildren, find))
}

/// What the sidecar reports and the cache has no object for.
fn unknown_uids(observed: &Observed) -> Vec<String> {
    let Some(sidecar) = observed.usable_sidecar() else { return Vec::new() };
    let known = observed.children.uids();

    // A retained volume's conversations from an earlier Workspace stay where they are.
    let workspace_uid = observed.workspace.metadata.uid.as_ref();
    let conversations = sidecar.conversations.values().filter(|it| Some(&it.workspace_uid) == workspace_uid);
    let reported = sidecar.shells.keys().chain(conversations.map(|conversation| &conversation.uid));
    reported.filter(|uid| !known.contains(uid) && !sidecar.forgetting.contains(*uid)).cloned().collect()
}
