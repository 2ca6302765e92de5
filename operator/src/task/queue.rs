//! Admits a namespace's queued tasks: by priority and then by age, as far as each template's `maxTasks` allows.
//!
//! The order and the count both come from status, so a new leader goes on where the last one stopped. One whose view
//! is behind first tries a task that has been admitted already, and that write fails.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use ptyard_api::condition;
use ptyard_api::{AgentTask, AgentTaskPhase, AgentTaskStatus, Reason, WorkspaceTemplate};
use ptyard_cluster::cache::{Family, Member};

use crate::clock::{Now, Timer};
use crate::environment::{Environment, Event, Result, Write};
use crate::ownership::is_deleting;
use crate::reconcile::{Context, Executor, Next, Outcome, Purpose, Reconciler, Step};
use crate::verdict::Verdict;

/// For each template in one reconcile. Their writes bring the next.
const ADMISSIONS: usize = 32;

pub struct QueueReconciler<E> {
    context: Arc<Context<E>>,
    namespace: String,
    executor: Executor<E>,
}

impl<E: Environment> Reconciler for QueueReconciler<E> {
    const KIND: &'static str = "Queue";

    async fn reconcile(&mut self) -> Result<Next> {
        let environment = &self.context.environment;
        let unfinished = environment.find::<AgentTask>(&self.namespace, |task| !task.phase().is_final());
        if unfinished.is_empty() {
            return Ok(Next::Finished);
        }

        let mut queues: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for task in &unfinished {
            queues.entry(task.spec.template.as_deref()).or_default().push(&**task);
        }
        self.executor.begin(None);
        for (template, tasks) in queues {
            self.advance(template, &tasks).await;
        }
        self.executor.finish(Timer::default())
    }
}

impl<E: Environment> QueueReconciler<E> {
    pub fn new(context: Arc<Context<E>>, namespace: String) -> Self {
        Self { executor: Executor::new(context.clone(), namespace.clone()), context, namespace }
    }

    async fn advance(&self, template: Option<&str>, tasks: &[&AgentTask]) {
        let environment = &self.context.environment;
        let limit = match template.map(|name| environment.get::<WorkspaceTemplate>(&self.namespace, name)) {
            Some(Some(template)) => template.spec.max_tasks,
            Some(None) => {
                // So that they say what they are waiting for.
                let waiting = tasks.iter().filter(|task| is_ready(task));
                let family = |task: &AgentTask| Family { namespace: self.namespace.clone(), head: task.head() };
                environment.wake(waiting.map(|task| family(task)).collect());
                return;
            }
            None => None,
        };

        for task in next_in_line(tasks, limit).into_iter().take(ADMISSIONS) {
            if self.executor.run(&admit(task, environment.now())).await == Outcome::Stale {
                return;
            }
        }
    }
}

/// A task that the operator has not looked at yet keeps its place, so that manifests which are applied together start
/// by priority. One that is stalled holds nobody up.
pub(super) fn next_in_line<'a>(tasks: &[&'a AgentTask], limit: Option<u32>) -> Vec<&'a AgentTask> {
    let running = tasks.iter().filter(|task| task.phase().takes_slot()).count();
    let free = limit.map_or(usize::MAX, |limit| (limit as usize).saturating_sub(running));
    if free == 0 {
        return Vec::new();
    }

    let mut line = tasks.to_vec();
    line.retain(|task| task.phase() == AgentTaskPhase::Queued && task.spec.cancel != Some(true) && !is_deleting(*task));
    line.retain(|task| reason(task).is_none_or(|reason| reason == Reason::Queued));
    line.sort_by_key(|task| {
        let queued_at = task.status.as_ref().and_then(|status| status.queued_at.as_ref());
        let since = queued_at.or(task.metadata.creation_timestamp.as_ref());
        (Reverse(task.spec.priority.unwrap_or(0)), since, &task.metadata.name)
    });

    line.truncate(free);
    line.retain(|task| is_ready(task));
    line
}

fn reason(task: &AgentTask) -> Option<Reason> {
    condition::reason(&task.status.as_ref()?.conditions)
}

/// Whether its own reconciler has found nothing in the way of its present spec.
fn is_ready(task: &AgentTask) -> bool {
    let is_current = task.status.as_ref().is_some_and(|it| it.observed_generation == task.metadata.generation);
    is_current && reason(task) == Some(Reason::Queued)
}

fn admit(task: &AgentTask, now: Now) -> Step {
    let before = task.status.clone().unwrap_or_default();
    let verdict = Verdict::progressing(Reason::Starting, "it has left the queue");
    let status = AgentTaskStatus {
        phase: Some(AgentTaskPhase::Running),
        reason: Some(verdict.reason.to_string()),
        started_at: Some(now.stored()),
        conditions: verdict.conditions(&before.conditions, [], task.metadata.generation, &now.stored()),
        ..before
    };
    Step::new(Purpose::WriteStatus, Write::status(task, &status)).about(task.name_any()).then(Event::new(task, verdict))
}
