//! One Workspace's reconcile, from observing to deleting. It decides nothing, and keeps the order that a plan states.

use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use ptyard_api::WorkspacePhase;
use ptyard_cluster::rate_limit::RateLimit;
use ptyard_protocol::link::Order;
use tokio::sync::Notify;

use super::memory::Memory;
use super::observer::{Observer, Presence};
use super::plan::{ChildUpdate, Decision, Plan, Protection};
use super::planner;
use super::report::Report;
use crate::clock::Timer;
use crate::environment::{Environment, Error, Event, Result, Write};
use crate::metrics::StartKind;
use crate::reconcile::{Action, Context, Executor, Next, Outcome, Purpose, Reconciler, Step};
use crate::sidecar::ConnectionId;
use crate::task::TaskReconciler;
use crate::verdict::Health;

/// What one workspace may write to the API server, however often its sidecar reports.
const WRITES_PER_SECOND: u32 = 40;
const WRITE_BURST: u32 = 1200;
/// How often one reconcile may observe again. The longest way to a pod has about half as many steps.
const ROUNDS: usize = 20;

/// A start that is under way, for the metrics.
struct Start {
    since: Instant,
    kind: StartKind,
}

pub struct WorkspaceReconciler<E> {
    context: Arc<Context<E>>,
    observer: Observer<E>,
    executor: Executor<E>,
    task: TaskReconciler<E>,
    memory: Memory,
    start: Option<Start>,
    write_limit: RateLimit,
}

impl<E: Environment> Reconciler for WorkspaceReconciler<E> {
    const KIND: &'static str = "Workspace";

    async fn reconcile(&mut self) -> Result<Next> {
        let next = match self.observer.workspace() {
            Presence::Found(workspace) => {
                self.executor.begin(Some(Event::reference(&*workspace)));
                self.reconcile_workspace().await
            }
            Presence::Absent => {
                self.executor.begin(None);
                self.reconcile_orphans().await
            }
            Presence::Untouchable => {
                self.executor.begin(None);
                self.drop_protection().await;
                self.executor.finish(Timer::default())
            }
        };

        let next_for_task = self.task.reconcile(self.observer.link()).await;

        self.write_limit.spend(self.executor.writes() + self.task.writes()).await;
        Ok(next?.and(next_for_task?))
    }
}

impl<E: Environment> WorkspaceReconciler<E> {
    pub fn new(context: Arc<Context<E>>, namespace: String, name: String, wake: Arc<Notify>) -> Self {
        Self {
            task: TaskReconciler::new(context.clone(), namespace.clone(), name.clone()),
            observer: Observer::new(context.clone(), namespace.clone(), name, wake),
            executor: Executor::new(context.clone(), namespace),
            context,
            memory: Memory::default(),
            start: None,
            write_limit: RateLimit::new(WRITES_PER_SECOND, WRITE_BURST),
        }
    }

    async fn reconcile_workspace(&mut self) -> Result<Next> {
        for _ in 0..ROUNDS {
            let Presence::Found(workspace) = self.observer.workspace() else { break };
            let observed = self.observer.observe(workspace, &mut self.executor, &self.memory);

            match planner::decide(observed) {
                Decision::First(step) => {
                    self.note_start(&step);
                    // After any other failure, the next round finds the step held back, and reports that.
                    if self.executor.run(&step).await == Outcome::Stale {
                        break;
                    }
                }
                Decision::Proceed(plan) => {
                    self.apply(&plan).await;
                    let report = self.report(&plan);
                    self.write_status_and_delete(&plan, report).await;
                    if let Some(step) = &plan.protection.mark_pod {
                        self.executor.run(step).await;
                    }
                    return self.executor.finish(plan.timer);
                }
                Decision::Wait(delay) => return self.executor.finish(Timer::after(delay)),
                Decision::Stale => break,
            }
        }
        Err(Error::Stale)
    }

    /// Tells the Shells and AgentSessions of a Workspace that does not exist what they are waiting for.
    async fn reconcile_orphans(&mut self) -> Result<Next> {
        self.observer.workspace_is_gone();
        self.memory.ended_pod = None;
        self.start = None;

        let was_protected = self.drop_protection().await;
        let children = self.observer.children(None);
        if children.is_empty() && !was_protected {
            return Ok(Next::Finished);
        }

        let environment = &self.context.environment;
        let name = self.observer.name();
        let plan = planner::plan_orphans(name, &children, &self.memory, environment.now(), environment.seed());
        self.update_children(&plan.updates, None).await;
        self.executor.finish(plan.timer)
    }

    /// Says whether there was any to drop.
    async fn drop_protection(&mut self) -> bool {
        let steps = planner::drop_protection(&self.observer.pods(), self.observer.budgets().as_ref());
        for step in &steps {
            self.executor.run(step).await;
        }
        !steps.is_empty()
    }

    async fn apply(&mut self, plan: &Plan) {
        if let Some(ended) = &plan.ended_pod {
            self.memory.ended_pod = Some(ended.clone());
        }
        for step in &plan.upkeep {
            self.executor.run(step).await;
        }

        self.send(plan.connection, &plan.settings);
        self.protect(&plan.protection).await;
        let work_was_sent = self.update_children(&plan.children, plan.connection).await;
        self.send(plan.connection, &plan.forget);

        // A write that seemed to fail may have named a session, whose start a sleeping sidecar would refuse.
        if let Some(offer) = &plan.sleep
            && work_was_sent
        {
            self.memory.sleep_question = Some(offer.question);
            self.send(plan.connection, [&offer.order()]);
        }

        if let Some(wind_down) = &plan.wind_down {
            self.send(Some(wind_down.connection), &wind_down.orders);
        }
        if let Some(request) = &plan.pull {
            self.observer.start_pull(request);
        }
    }

    async fn protect(&mut self, protection: &Protection) {
        self.memory.work_period = protection.work_period.clone();
        for step in &protection.budget_steps {
            self.executor.run(step).await;
        }

        if let Some(event) = &protection.event {
            self.memory.protection_event = Some(event.clone());
            self.context.environment.record(event.clone());
        }
    }

    /// Says whether all new work was sent. A child whose status cannot be written holds up no other.
    async fn update_children(&mut self, updates: &[ChildUpdate], connection: Option<ConnectionId>) -> bool {
        let stored = join_all(updates.iter().map(|update| self.update_child(update, connection))).await;

        let now = self.context.environment.now().instant;
        for (update, is_stored) in updates.iter().zip(&stored) {
            if *is_stored && update.write_status.is_some() {
                self.memory.note_write_to(update.uid.clone(), now);
            }
        }
        updates.iter().zip(stored).all(|(update, is_stored)| is_stored || !update.starts_work())
    }

    /// Says whether the child's status is stored.
    async fn update_child(&self, update: &ChildUpdate, connection: Option<ConnectionId>) -> bool {
        let mut written = None;
        if let Some(step) = &update.write_status {
            let Outcome::Done(version) = self.executor.run(step).await else { return false };
            written = version;
        }

        self.send(connection, &update.order);
        if let Some(turns) = &update.ended_turns {
            self.context.metrics.turns_ended(turns.count, turns.last_reason);
        }
        if let Some(step) = &update.adopt {
            self.executor.run(&step.following(written.as_ref())).await;
        }
        true
    }

    fn send<'a>(&self, connection: Option<ConnectionId>, orders: impl IntoIterator<Item = &'a Order>) {
        let (Some(link), Some(connection)) = (self.observer.link(), connection) else { return };
        for order in orders {
            link.send(connection, order);
        }
    }

    fn report(&self, plan: &Plan) -> Report {
        let failures = self.executor.failures();
        let mut report = plan.status.finish(&self.observer.default_shell(), failures.verdict(plan.steps()));
        if failures.has_announced(&report.verdict) {
            report.transition = None;
        }
        report
    }

    /// Before a deletion even an unchanged status is written, as proof that the plan saw the current Workspace.
    async fn write_status_and_delete(&mut self, plan: &Plan, report: Report) {
        let workspace = &*plan.status.workspace;
        let deletes = self.executor.is_any_due(&plan.deletions);

        if deletes || workspace.status.as_ref() != Some(&report.status) {
            let mut step = Step::new(Purpose::WriteStatus, Write::status(workspace, &report.status))
                .then_record(report.transition.clone())
                .then_record(report.news.clone());
            if (deletes || report.is_irrevocable)
                && let Some(template) = &plan.template
            {
                step = step.preceded_by(Action::ConfirmTemplate(template.clone()));
            }
            let Outcome::Done(written) = self.executor.run(&step).await else { return };
            self.memory.written_stop = report.status.pod_stop.clone();

            if deletes {
                for step in &plan.deletions {
                    self.executor.run(&step.following(written.as_ref())).await;
                }
            }
        }
        self.note_end_of_start(&report);
    }

    fn note_start(&mut self, step: &Step) {
        let kind = match step.purpose {
            Purpose::CreateClaim | Purpose::CreatePod => StartKind::Cold,
            Purpose::TakeWarmPod => StartKind::Warm,
            _ => return,
        };
        let since = self.context.environment.now().instant;
        self.start.get_or_insert(Start { since, kind }).kind = kind;
    }

    fn note_end_of_start(&mut self, report: &Report) {
        match report.status.phase {
            Some(WorkspacePhase::Sleeping | WorkspacePhase::Suspended | WorkspacePhase::Expired) => self.start = None,
            _ if report.verdict.health == Health::Ready => {
                if let Some(start) = self.start.take() {
                    let took = self.context.environment.now().instant - start.since;
                    self.context.metrics.started(start.kind, took);
                }
            }
            _ => {}
        }
    }
}
