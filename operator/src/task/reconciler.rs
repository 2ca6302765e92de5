//! One AgentTask's reconcile. It decides nothing, and sends an order only once the status that allows it is stored.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use ptyard_api::{AgentTask, AgentTaskStatus, Workspace, WorkspaceTemplate};
use ptyard_cluster::cache::{Family, Head};
use ptyard_protocol::broker::PullRequestOrder;
use ptyard_protocol::link::{Order, TaskOrder, TaskStep};

use super::observed::Observed;
use super::plan::Plan;
use super::planner;
use crate::broker::broker_of;
use crate::environment::{Environment, Event, Result, Write};
use crate::ownership::is_deleting;
use crate::reconcile::{Context, Executor, Next, Outcome, Purpose, Step};
use crate::sidecar::Link;

pub struct TaskReconciler<E> {
    context: Arc<Context<E>>,
    namespace: String,
    name: String,
    executor: Executor<E>,
    generation: Option<i64>,
}

impl<E: Environment> TaskReconciler<E> {
    pub fn new(context: Arc<Context<E>>, namespace: String, name: String) -> Self {
        Self { executor: Executor::new(context.clone(), namespace.clone()), context, namespace, name, generation: None }
    }

    /// `link` leads to the pod of the Workspace that has the task's name.
    pub async fn reconcile(&mut self, link: Option<&Link>) -> Result<Next> {
        let task = self.context.environment.get::<AgentTask>(&self.namespace, &self.name);
        self.executor.begin(task.as_deref().map(Event::reference));
        let Some(task) = task.filter(|task| !is_deleting(&**task)) else {
            self.context.pull_requests.set(&self.namespace, &self.name, None);
            return Ok(Next::Finished);
        };
        if self.generation != task.metadata.generation {
            self.generation = task.metadata.generation;
            self.executor.spec_changed();
        }

        let observed = self.observe(task, link);
        let (status, plan) = planner::plan(&observed);
        let run = status.run.unwrap_or(0);
        if self.write_status(&observed, status, &plan).await {
            for step in &plan.steps {
                self.executor.run(step).await;
            }
            if let Some(link) = link
                && let Some(order) = plan.order
            {
                send(&observed, link, run, order);
            }
            self.ask_for_pull_request(&observed, plan.pull_request);
        }
        self.executor.finish(plan.timer)
    }

    /// How many writes the last reconcile has tried.
    pub fn writes(&self) -> u32 {
        self.executor.writes()
    }

    fn observe(&self, task: Arc<AgentTask>, link: Option<&Link>) -> Observed {
        let environment = &self.context.environment;
        let namespace = &self.namespace;
        let template =
            task.spec.template.as_ref().and_then(|name| environment.get::<WorkspaceTemplate>(namespace, name));
        let workspace = environment.get::<Workspace>(namespace, &self.name);

        let pod_name = workspace.as_ref().and_then(|workspace| workspace.status.as_ref()?.pod.as_ref());
        let broker_name = match pod_name.and_then(|name| environment.get::<Pod>(namespace, name)) {
            Some(pod) if task.phase().takes_slot() => broker_of(&pod).map(String::from),
            _ => template.as_ref().and_then(|template| template.spec.workspace.as_ref()?.broker.clone()),
        };

        Observed {
            now: environment.now(),
            broker: broker_name.as_ref().and_then(|name| environment.get(namespace, name)),
            session: environment.get(namespace, &self.name),
            claims: environment
                .members(&Family { namespace: namespace.clone(), head: Head::Workspace(self.name.clone()) }),
            link: link.map(Link::state),
            count: workspace.as_deref().map(|workspace| self.context.counts.latest(workspace)).unwrap_or_default(),
            task,
            template,
            broker_name,
            workspace,
        }
    }

    /// Says whether the status is stored.
    async fn write_status(&self, observed: &Observed, mut status: AgentTaskStatus, plan: &Plan) -> bool {
        let task = &*observed.task;
        let before = task.status.as_ref().map(|status| status.conditions.as_slice()).unwrap_or_default();
        let failure = self.executor.failures().verdict(&plan.steps);
        let verdict = failure.as_ref().unwrap_or(&plan.verdict);

        let finished = plan.phase.is_final().then(|| verdict.finished());
        status.observed_generation = task.metadata.generation;
        status.phase = Some(plan.phase);
        status.reason = Some(verdict.reason.to_string());
        status.conditions = verdict.conditions(before, finished, task.metadata.generation, &observed.now.stored());
        if task.status.as_ref() == Some(&status) {
            return true;
        }

        // A failure has had its Event.
        let event = Event::transition(task, before, verdict).filter(|_| failure.is_none());
        let step = Step::new(Purpose::WriteStatus, Write::status(task, &status)).then_record(event);
        let is_stored = matches!(self.executor.run(&step).await, Outcome::Done(_));
        if is_stored && plan.phase.is_final() && !task.is_finished() {
            self.context.metrics.task_finished(&status);
        }
        is_stored
    }

    fn ask_for_pull_request(&self, observed: &Observed, order: Option<PullRequestOrder>) {
        let has_changed = self.context.pull_requests.set(&self.namespace, &self.name, order);
        if has_changed && let Some(broker) = &observed.broker {
            let family = Family { namespace: self.namespace.clone(), head: Head::Broker(broker.name_any()) };
            self.context.environment.wake(vec![family]);
        }
    }
}

fn send(observed: &Observed, link: &Link, run: u32, step: TaskStep) {
    let Some(sidecar) = observed.connected_sidecar() else { return };
    let repository = observed.source().map(|source| source.path).or_else(|| observed.working_dir()).unwrap_or_default();
    link.send(sidecar.connection, &Order::Task(Box::new(TaskOrder { run, repository, step })));
}
