//! Carries out one reconciler's steps. It decides nothing but whether a step that has failed may be tried yet.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{ObjectReference, Pod};
use kube::ResourceExt;
use parking_lot::Mutex;
use ptyard_api::{AgentSession, Shell, WorkspaceTemplate};

use super::context::Context;
use super::failures::Failures;
use super::knowledge::{Knowledge, Live};
use super::reconciler::Next;
use super::reservations::Reservation;
use super::step::{Action, Step};
use crate::clock::Timer;
use crate::environment::{Environment, Error, Event, Result, Target};

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// With the version that its last write left.
    Done(Option<Target>),
    /// It was planned from a view that is out of date.
    Stale,
    /// It failed, now or too recently to be tried again.
    Failed,
}

/// Steps that do not depend on each other can be run at the same time.
pub struct Executor<E> {
    context: Arc<Context<E>>,
    namespace: String,
    knowledge: Mutex<Knowledge>,
    tally: Mutex<Tally>,
}

/// What one reconcile's steps have come to.
#[derive(Default)]
struct Tally {
    /// The object that gets an Event when a step fails.
    regarding: Option<ObjectReference>,
    error: Option<Error>,
    /// When a step that was held back is due.
    timer: Timer,
    writes: u32,
}

/// What a step carries from one action to the next.
#[derive(Default)]
struct Progress {
    written: Option<Target>,
    reservation: Option<Reservation>,
}

impl<E: Environment> Executor<E> {
    pub fn new(context: Arc<Context<E>>, namespace: String) -> Self {
        Self { context, namespace, knowledge: Mutex::default(), tally: Mutex::default() }
    }

    /// Starts a reconcile.
    pub fn begin(&mut self, regarding: Option<ObjectReference>) {
        *self.tally.get_mut() = Tally { regarding, ..Tally::default() };

        let knowledge = self.knowledge.get_mut();
        knowledge.live = Live::default();
        knowledge.failures.forget_unwanted(self.context.environment.now());
    }

    /// Ends a reconcile whose plan has asked for this timer.
    pub fn finish(&mut self, mut timer: Timer) -> Result<Next> {
        let tally = self.tally.get_mut();
        timer.within(tally.timer.delay());
        match tally.error.take() {
            Some(error) => Err(error),
            None => Ok(Next::Wait(timer)),
        }
    }

    /// How many writes this reconcile has tried.
    pub fn writes(&self) -> u32 {
        self.tally.lock().writes
    }

    pub fn knowledge(&self) -> Knowledge {
        self.knowledge.lock().clone()
    }

    pub fn failures(&self) -> Failures {
        self.knowledge.lock().failures.clone()
    }

    /// An edit may be the repair, so everything is tried again at once.
    pub fn spec_changed(&mut self) {
        self.knowledge.get_mut().failures = Failures::default();
    }

    /// Forgets about all other pods.
    pub fn pods_are(&mut self, pods: &[Arc<Pod>]) {
        let certified = &mut self.knowledge.get_mut().certified;
        certified.retain(|uid| pods.iter().any(|pod| pod.metadata.uid.as_ref() == Some(uid)));
    }

    /// Whether a step may be tried now. If not, there is another reconcile when it may.
    fn is_due(&self, step: &Step) -> bool {
        let hold = self.knowledge.lock().failures.hold(step, self.context.environment.now());
        let Some(hold) = hold else { return true };
        self.tally.lock().timer.within(hold.wait);
        false
    }

    pub fn is_any_due(&self, steps: &[Step]) -> bool {
        steps.iter().any(|step| self.is_due(step))
    }

    pub async fn run(&self, step: &Step) -> Outcome {
        if !self.is_due(step) {
            return Outcome::Failed;
        }

        let mut progress = Progress::default();
        for action in &step.actions {
            if let Err(error) = self.perform(action, &mut progress).await {
                return self.note_failure(step, error);
            }
        }
        self.knowledge.lock().failures.clear(step);
        Outcome::Done(progress.written)
    }

    fn note_failure(&self, step: &Step, error: Error) -> Outcome {
        let mut tally = self.tally.lock();
        if matches!(error, Error::Stale) {
            tally.error.get_or_insert(error);
            return Outcome::Stale;
        }
        tally.error = Some(error.clone());

        // The Event does not wait for the status, since the status may be what cannot be written.
        let environment = &self.context.environment;
        if let Some(verdict) = self.knowledge.lock().failures.record(step, error, environment.now())
            && let Some(regarding) = tally.regarding.clone()
        {
            environment.record(Event { regarding, verdict });
        }
        Outcome::Failed
    }

    async fn perform(&self, action: &Action, progress: &mut Progress) -> Result<()> {
        let environment = &self.context.environment;
        let namespace = &self.namespace;

        match action {
            Action::Write(write) => {
                self.tally.lock().writes += 1;
                progress.written = Some(environment.write(write).await?);
            }
            Action::CreateCertificate(pod) => {
                environment.create_certificate(pod).await?;
                self.knowledge.lock().certified.extend(pod.uid());
            }
            Action::CreateBrokerCertificate(broker, name) => {
                environment.create_broker_certificate(broker, name).await?
            }
            Action::Record(event) => environment.record(event.clone()),
            Action::Reserve(pod_uid) => {
                progress.reservation = Some(self.context.reservations.reserve(pod_uid).ok_or(Error::Stale)?);
            }
            Action::ReadPod(name) => {
                let pod = environment.read(namespace, name).await?;
                self.knowledge.lock().live.pods.insert(name.clone(), pod);
            }
            Action::ReadClaim(name) => {
                let claim = environment.read(namespace, name).await?;
                self.knowledge.lock().live.claims.insert(name.clone(), claim);
            }
            Action::FindWarning(about, urgency) => {
                let search = environment.latest_warning(about, *urgency).await;
                self.knowledge.lock().note_search(about, *urgency, search, environment.now(), environment.seed());
            }
            Action::FindDeletedChildren { workspace, uids } => {
                let (shells, sessions) = futures::try_join!(
                    environment.child_uids::<Shell>(namespace, workspace),
                    environment.child_uids::<AgentSession>(namespace, workspace),
                )?;
                let deleted = uids.iter().filter(|uid| !shells.contains(uid) && !sessions.contains(uid));
                self.knowledge.lock().live.deleted_children = Some(deleted.cloned().collect());
            }
            Action::ConfirmTemplate(observed) => {
                let live = environment.read::<WorkspaceTemplate>(namespace, &observed.name_any()).await?;
                if live.is_none_or(|live| live.spec != observed.spec) {
                    return Err(Error::Stale);
                }
            }
            Action::ConfirmNoPod(name) => {
                if environment.read::<Pod>(namespace, name).await?.is_some() {
                    return Err(Error::Stale);
                }
            }
        }
        Ok(())
    }
}
