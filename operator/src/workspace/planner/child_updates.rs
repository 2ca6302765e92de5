//! Turns the plan of each Shell and AgentSession into its writes and its order.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use ptyard_api::condition::Condition;
use ptyard_api::{AgentSession, AgentSessionStatus, Shell, ShellStatus, WORKSPACE_LABEL, Workspace};
use ptyard_protocol::limits;
use serde::Serialize;
use serde_json::json;

use crate::clock::{Now, Timer};
use crate::environment::{Event, Object, Write};
use crate::ownership::{is_owned_by, owner_reference};
use crate::reconcile::{Purpose, Step};
use crate::sessions::shell::Siblings;
use crate::sessions::{ChildPlan, WorkspaceView, agent_session, shell};
use crate::stop_reason::StopReason;
use crate::workspace::children::Children;
use crate::workspace::memory::Memory;
use crate::workspace::plan::{ChildUpdate, EndedTurns};

#[derive(Default)]
pub struct ChildUpdates {
    pub updates: Vec<ChildUpdate>,
    pub timer: Timer,
}

/// What a Shell and an AgentSession have in common.
trait Child: Object {
    type Status: PartialEq + Serialize;
    /// The least time between two writes that change only volatile fields.
    const VOLATILE_WRITE_INTERVAL: Duration;

    fn status(&self) -> Option<&Self::Status>;
    fn conditions(&self) -> &[Condition];
    fn without_volatile_fields(status: &Self::Status) -> Self::Status;
}

impl Child for Shell {
    type Status = ShellStatus;
    const VOLATILE_WRITE_INTERVAL: Duration = Duration::from_secs(1);

    fn status(&self) -> Option<&ShellStatus> {
        self.status.as_ref()
    }

    fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }

    fn without_volatile_fields(status: &ShellStatus) -> ShellStatus {
        ShellStatus { busy: None, cwd: None, clients: None, ..status.clone() }
    }
}

impl Child for AgentSession {
    type Status = AgentSessionStatus;
    const VOLATILE_WRITE_INTERVAL: Duration = Duration::from_secs(5);

    fn status(&self) -> Option<&AgentSessionStatus> {
        self.status.as_ref()
    }

    fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }

    fn without_volatile_fields(status: &AgentSessionStatus) -> AgentSessionStatus {
        AgentSessionStatus { last_progress_at: None, ..status.clone() }
    }
}

pub fn plan(children: &Children, owner: Option<&Workspace>, view: &WorkspaceView<'_>, memory: &Memory) -> ChildUpdates {
    let mut collector = Collector { owner, memory, now: view.now, collected: ChildUpdates::default() };

    let expired = owner.and_then(|owner| owner.status.as_ref()).map_or(&[][..], |status| &status.expired_shells);
    let mut last_ordinal = children.shells.iter().filter_map(|shell| ordinal(shell)).max().unwrap_or(0);
    for (older, shell) in children.shells.iter().enumerate() {
        if ordinal(shell).is_none() {
            last_ordinal = last_ordinal.saturating_add(1);
        }
        let siblings = Siblings { ordinal: last_ordinal, over_limit: older >= limits::SHELLS, expired };
        collector.add(&**shell, shell::plan(shell, view, &siblings), None);
    }

    for (older, session) in children.sessions.iter().enumerate() {
        let plan = agent_session::plan(session, view, older);
        let ended_turns = ended_turns(session, &plan.status);
        collector.add(&**session, plan, ended_turns);
    }
    collector.collected
}

fn ordinal(shell: &Shell) -> Option<u32> {
    shell.status.as_ref()?.ordinal
}

fn ended_turns(session: &AgentSession, planned: &AgentSessionStatus) -> Option<EndedTurns> {
    let stored = session.status.as_ref().and_then(|status| status.turns).unwrap_or(0);
    let count = planned.turns?.saturating_sub(stored);
    let last_reason = StopReason::read(&planned.last_stop_reason).unwrap_or(StopReason::Other);
    (count > 0).then_some(EndedTurns { count, last_reason })
}

struct Collector<'a> {
    owner: Option<&'a Workspace>,
    memory: &'a Memory,
    now: Now,
    collected: ChildUpdates,
}

impl Collector<'_> {
    fn add<K: Child>(&mut self, child: &K, plan: ChildPlan<K::Status>, ended_turns: Option<EndedTurns>) {
        self.collected.timer.within(plan.retry);

        let mut write_status = None;
        if child.status() != Some(&plan.status) {
            match self.delay_of_write(child, &plan.status) {
                Some(delay) => self.collected.timer.within(delay),
                None => write_status = Some(status_step(child, &plan)),
            }
        }

        self.collected.updates.push(ChildUpdate {
            uid: child.uid().unwrap_or_default(),
            write_status,
            order: plan.order,
            adopt: self.owner.and_then(|owner| adoption(child, owner)),
            ended_turns,
        });
    }

    /// No order follows from a volatile field, so none has to wait for a write that is put off.
    fn delay_of_write<K: Child>(&self, child: &K, planned: &K::Status) -> Option<Duration> {
        if K::without_volatile_fields(child.status()?) != K::without_volatile_fields(planned) {
            return None;
        }
        let last_write = self.memory.last_write_to(child.meta().uid.as_ref()?)?;
        self.now.until(last_write + K::VOLATILE_WRITE_INTERVAL)
    }
}

fn status_step<K: Child>(child: &K, plan: &ChildPlan<K::Status>) -> Step {
    Step::new(Purpose::WriteChildStatus, Write::status(child, &plan.status))
        .about(child.uid().unwrap_or_default())
        .then_record(plan.events.iter().map(|verdict| Event::new(child, verdict.clone())))
        .then_record(Event::transition(child, child.conditions(), &plan.verdict))
}

fn adoption(child: &impl Child, workspace: &Workspace) -> Option<Step> {
    if is_owned_by(child, workspace) {
        return None;
    }

    // Another controller may own it too.
    let mut owners = child.owner_references().to_vec();
    owners.push(OwnerReference { controller: None, ..owner_reference(workspace) });
    let patch = json!({"metadata": {"ownerReferences": owners, "labels": {WORKSPACE_LABEL: workspace.name_any()}}});
    Some(Step::new(Purpose::AdoptChild, Write::patch(child, patch)).about(child.uid().unwrap_or_default()))
}
