//! Decides which warm pods to keep, prepare, delete and add. No client and no clock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use ptyard_api::{POOL_LABEL, Reason};
use ptyard_protocol::link::{Order, Provision, Settings, SetupPhase};
use serde_json::json;

use super::observed::{Observed, Unfinished};
use super::recipe::{Recipe, is_claimable, is_current};
use crate::broker::BrokerView;
use crate::clock::Timer;
use crate::environment::Write;
use crate::ownership::{self, is_deleting, owner_reference};
use crate::pod::{self, Evictability, Identity, WarmState};
use crate::reconcile::{Action, Purpose, Step};
use crate::sidecar::{ConnectionId, SidecarState};
use crate::text::clip;
use crate::verdict::Verdict;

/// How long the pool waits after one of its pods has ended.
const AFTER_FAILED_POD: Duration = Duration::from_secs(15);
/// A pod that no node has taken after this long is in trouble.
const OVERDUE: Duration = Duration::from_secs(15);
/// Leaves room for a suffix in a name that is also the pod's host name.
const NAME_PREFIX_BYTES: usize = 48;

pub struct Plan {
    pub settings: Vec<PodSettings>,
    /// Certificates and marks for the pods that are kept.
    pub preparations: Vec<Step>,
    /// How many pods can be claimed.
    pub ready: u32,
    /// How the pool is doing, if all its steps succeed.
    pub verdict: Verdict,
    pub deletions: Vec<Step>,
    /// One pod at a time. Making it brings the next reconcile.
    pub addition: Option<Addition>,
    pub paused_until: Option<Instant>,
    pub timer: Timer,
}

pub struct PodSettings {
    pub pod_uid: String,
    pub connection: ConnectionId,
    pub order: Order,
}

pub struct Addition {
    pub pod: Unfinished,
    pub step: Step,
}

impl Plan {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        let addition = self.addition.iter().map(|addition| &addition.step);
        // A pod that could not be marked for autoscalers is as good as any other. An Event tells of it.
        addition.chain(&self.preparations).chain(&self.deletions).filter(|step| step.purpose != Purpose::MarkPod)
    }
}

pub fn plan(observed: &Observed) -> Plan {
    let Selection { kept, surplus } = select(observed);
    let mut timer = Timer::default();

    let mut paused_until = observed.paused_until;
    if surplus.iter().any(|pod| pod::has_ended(pod)) {
        paused_until = Some(observed.now.instant + AFTER_FAILED_POD);
    }
    let pause = paused_until.and_then(|until| observed.now.until(until));
    timer.within(pause);

    let mut addition = match &observed.recipe {
        Ok(recipe) if kept.len() < recipe.size => Some(add_pod(observed, recipe)),
        _ => None,
    };
    let deletions = deletions(observed, &surplus, addition.as_ref());
    if pause.is_some() {
        addition = None;
    }

    let mut settings = Vec::new();
    let mut preparations = Vec::new();
    let mut ready = 0;
    if let Ok(recipe) = &observed.recipe {
        for pod in &kept {
            preparations.extend(certificate(observed, pod));
            match sidecar_of(observed, pod) {
                Some(sidecar) => {
                    settings.extend(configure(observed, pod, sidecar, recipe));
                    preparations.extend(mark_ready(pod, sidecar).or_else(|| mark_safe_to_evict(pod)));
                }
                None => timer.within(until_overdue(observed, pod)),
            }
            if is_claimable(pod, &observed.template, &recipe.digest) {
                ready += 1;
            }
        }
    }

    let verdict = judge(observed, &kept, ready);
    Plan { settings, preparations, ready, verdict, deletions, addition, paused_until, timer }
}

struct Selection {
    kept: Vec<Arc<Pod>>,
    /// Outdated, ended or too many.
    surplus: Vec<Arc<Pod>>,
}

/// Keeps the pods that are ready before those that are not, and the older before the newer.
fn select(observed: &Observed) -> Selection {
    let Ok(recipe) = &observed.recipe else { return Selection { kept: Vec::new(), surplus: observed.pods.clone() } };
    let template = &observed.template;

    let (mut kept, mut surplus): (Vec<_>, Vec<_>) =
        observed.pods.iter().cloned().partition(|pod| is_current(pod, template, &recipe.digest));
    kept.sort_by_key(|pod| (!is_claimable(pod, template, &recipe.digest), pod.creation_timestamp()));
    surplus.extend(kept.drain(recipe.size.min(kept.len())..));
    Selection { kept, surplus }
}

/// Each applies only to the version that was observed, so a pod that has just been claimed is spared.
fn deletions(observed: &Observed, surplus: &[Arc<Pod>], addition: Option<&Addition>) -> Vec<Step> {
    let mut steps = Vec::new();
    for pod in surplus {
        steps.push(Step::new(Purpose::DeletePod, Write::delete(&**pod)).about(pod.name_any()));
    }

    for claim in &observed.podless_claims {
        let name = claim.name_any();
        let is_awaiting_its_pod = addition.is_some_and(|addition| addition.pod.name == name);
        if !is_awaiting_its_pod && !is_deleting(&**claim) {
            let confirm = Step::new(Purpose::DeleteClaim, Action::ConfirmNoPod(name.clone()));
            steps.push(confirm.then(Write::delete(&**claim)).about(name));
        }
    }
    steps
}

fn add_pod(observed: &Observed, recipe: &Recipe) -> Addition {
    let template = &*observed.template;
    let name = next_name(observed, recipe);

    let mut labels = ownership::labels("");
    labels.insert(POOL_LABEL.into(), template.name_any());
    let mut metadata = ObjectMeta {
        name: Some(name.clone()),
        namespace: template.namespace(),
        labels: Some(labels),
        owner_references: Some(vec![owner_reference(template)]),
        ..ObjectMeta::default()
    };
    let claim = recipe.resolved.volume().claim(metadata.clone());

    let mut annotations = recipe.digest.annotations();
    annotations.insert(WarmState::ANNOTATION.into(), WarmState::Waiting.to_string());
    metadata.annotations = Some(annotations);
    let mut pod = recipe.blueprint.pod(Identity {
        metadata,
        hostname: None,
        claim: claim.as_ref().map(ResourceExt::name_any),
        secret_suffix: observed.seed.suffix("secret"),
    });
    Evictability::Safe.mark(&mut pod);

    let mut step = Step::new(Purpose::CreateWarmPod, Write::create(&pod));
    if let Some(claim) = claim
        && !observed.podless_claims.iter().any(|existing| existing.name_any() == name)
    {
        step = step.preceded_by(Write::create(&claim));
    }
    // A pod must not exist before the policy that confines it.
    if let Some(confinement) = observed.broker.as_ref().and_then(BrokerView::confinement) {
        step.actions.splice(..0, confinement.actions);
    }
    Addition { pod: Unfinished { name, digest: recipe.digest.clone() }, step }
}

/// The name of the last try, if its claim is still of use.
fn next_name(observed: &Observed, recipe: &Recipe) -> String {
    if let Some(Unfinished { name, digest }) = &observed.unfinished
        && *digest == recipe.digest
        && !observed.podless_claims.iter().any(|claim| claim.name_any() == *name && is_deleting(&**claim))
    {
        return name.clone();
    }

    let template = observed.template.name_any();
    let prefix = clip(&template, NAME_PREFIX_BYTES).trim_end_matches('-');
    format!("{prefix}-warm-{}", observed.seed.suffix("name"))
}

fn sidecar_of<'a>(observed: &'a Observed, pod: &Pod) -> Option<&'a SidecarState> {
    observed.sidecars.get(pod.metadata.uid.as_ref()?)
}

fn certificate(observed: &Observed, pod: &Arc<Pod>) -> Option<Step> {
    if pod::is_running(pod) || observed.knowledge.has_certificate(pod) {
        return None;
    }
    Some(Step::new(Purpose::CreateCertificate, Action::CreateCertificate(pod.clone())).about(pod.name_any()))
}

/// A pod that can be claimed gets no more settings: they could reach it after its new owner's.
fn configure(observed: &Observed, pod: &Pod, sidecar: &SidecarState, recipe: &Recipe) -> Option<PodSettings> {
    if WarmState::of(pod) == Some(WarmState::Ready) {
        return None;
    }
    let provision = Provision { pool: true, ..recipe.resolved.provision(recipe.digest.oldest_version().into()) };
    let pod_uid = pod.uid()?;
    let token = observed.tokens.get(&pod_uid)?;
    let broker = observed.broker.as_ref().map(|broker| broker.access(token.clone()));

    let order =
        Order::Configure(Settings { provision, broker, memory_limit: pod::memory_limit(pod), ..Settings::default() });
    Some(PodSettings { pod_uid, connection: sidecar.connection, order })
}

fn mark_ready(pod: &Pod, sidecar: &SidecarState) -> Option<Step> {
    if WarmState::of(pod) == Some(WarmState::Ready) || sidecar.setup.phase != SetupPhase::Done {
        return None;
    }
    let patch = json!({"metadata": {"annotations": {WarmState::ANNOTATION: WarmState::Ready.to_string()}}});
    Some(Step::new(Purpose::MarkWarmPodReady, Write::patch(pod, patch)).about(pod.name_any()))
}

/// For the pods of an earlier release, which were made without the mark.
fn mark_safe_to_evict(pod: &Pod) -> Option<Step> {
    let changes = Evictability::Safe.changes(pod);
    if changes.is_empty() {
        return None;
    }
    let patch = json!({"metadata": {"annotations": changes}});
    Some(Step::new(Purpose::MarkPod, Write::patch(pod, patch)).about(pod.name_any()))
}

fn until_overdue(observed: &Observed, pod: &Pod) -> Option<Duration> {
    observed.now.remaining(pod.metadata.creation_timestamp.as_ref()?, OVERDUE)
}

fn trouble(observed: &Observed, pod: &Pod) -> Option<Verdict> {
    if let Some(sidecar) = sidecar_of(observed, pod) {
        let failure = sidecar.setup.failure.as_ref()?;
        let message = format!("warm pod {}: {}", pod.name_any(), failure.message);
        return Some(Verdict::stalled(failure.reason.as_str().into(), message));
    }

    let stall = observed.template.status.as_ref().and_then(|status| Verdict::recorded_stall(&status.conditions));
    match pod::diagnose_containers(pod, stall) {
        None if until_overdue(observed, pod).is_none() => pod::diagnose_scheduling(pod, None),
        verdict => verdict,
    }
}

fn judge(observed: &Observed, kept: &[Arc<Pod>], ready: u32) -> Verdict {
    let size = match &observed.recipe {
        Ok(recipe) => recipe.size,
        Err(invalid) => return invalid.clone(),
    };

    if let Some(trouble) = kept.iter().find_map(|pod| trouble(observed, pod)) {
        trouble
    } else if (ready as usize) < size
        && let Some(waiting) = observed.broker.as_ref().and_then(BrokerView::awaited)
    {
        waiting
    } else if (ready as usize) < size {
        Verdict::progressing(Reason::Warming, format!("{ready} of {size} warm pods are ready"))
    } else {
        Verdict::ready(Reason::Ready, format!("{ready} warm pods are ready"))
    }
}
