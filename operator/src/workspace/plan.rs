//! What the planner hands to the reconciler.

use std::sync::Arc;
use std::time::Duration;

use ptyard_api::WorkspaceTemplate;
use ptyard_archive::Inventory;
use ptyard_protocol::link::{Drain, Order};

use super::memory::{EndedPod, SleepQuestion};
use super::pulls::Mark;
use super::report::Draft;
use super::work_period::WorkPeriod;
use crate::clock::Timer;
use crate::environment::Event;
use crate::reconcile::Step;
use crate::sidecar::ConnectionId;
use crate::stop_reason::StopReason;

pub enum Decision {
    /// Say and do nothing for this long, or until something changes.
    Wait(Duration),
    /// The API server knows more than the cache, whose watch will bring another reconcile.
    Stale,
    /// Take this step, and observe again.
    First(Step),
    Proceed(Box<Plan>),
}

/// It is carried out in the order of its fields.
pub struct Plan {
    pub ended_pod: Option<EndedPod>,
    /// Steps that nothing else waits for: the claim's owner and size, and the default Shell.
    pub upkeep: Vec<Step>,
    /// The connection that all the orders are for. Without one, none is sent.
    pub connection: Option<ConnectionId>,
    /// It precedes every other order.
    pub settings: Option<Order>,
    pub protection: Protection,
    pub children: Vec<ChildUpdate>,
    /// Ends the work of Shells and AgentSessions that are gone.
    pub forget: Vec<Order>,
    /// It follows every start, and only if none of them was left out.
    pub sleep: Option<SleepOffer>,
    pub wind_down: Option<WindDown>,
    /// It goes on in the background.
    pub pull: Option<PullRequest>,
    /// What the plan was made from. It is confirmed before a status that leads to a deletion, now or later.
    pub template: Option<Arc<WorkspaceTemplate>>,
    pub status: Draft,
    /// These follow the status, and only if that was written. So status always says why something is gone, which a
    /// later leader needs to know; and a view of the Workspace that is out of date deletes nothing.
    pub deletions: Vec<Step>,
    pub timer: Timer,
}

impl Plan {
    /// Every step whose failure makes the workspace unready, whether or not that may be tried just now.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        let children = self.children.iter().flat_map(|child| child.write_status.iter().chain(&child.adopt));
        self.deletions.iter().chain(&self.upkeep).chain(children)
    }
}

/// What holds back the pod's eviction.
#[derive(Default)]
pub struct Protection {
    pub work_period: Option<WorkPeriod>,
    /// They precede the children's statuses, so a status that shows work means that the work is protected.
    pub budget_steps: Vec<Step>,
    /// It comes last of all, since nothing waits for it.
    pub mark_pod: Option<Step>,
    pub drain: Option<Drain>,
    /// For a drain or another's budget that has had none.
    pub event: Option<Event>,
}

/// The last orders to a pod that is going. They are planned only once its stop is in the stored status.
pub struct WindDown {
    pub connection: ConnectionId,
    pub orders: Vec<Order>,
}

pub struct PullRequest {
    pub mark: Mark,
    pub inventory: Inventory,
}

/// What to do for one Shell or AgentSession.
pub struct ChildUpdate {
    pub uid: String,
    pub write_status: Option<Step>,
    /// It is sent only once the status is stored. That is what makes a start happen at most once.
    pub order: Option<Order>,
    /// Makes the Workspace its owner.
    pub adopt: Option<Step>,
    /// For the metrics, once the status is stored.
    pub ended_turns: Option<EndedTurns>,
}

impl ChildUpdate {
    pub fn starts_work(&self) -> bool {
        match &self.order {
            Some(Order::Start(_)) => true,
            Some(Order::Converse(conversation)) => conversation.prompt.is_some(),
            _ => false,
        }
    }
}

pub struct EndedTurns {
    pub count: u32,
    pub last_reason: StopReason,
}

pub struct SleepOffer {
    pub question: SleepQuestion,
    /// How long the sidecar must have been idle to agree.
    pub idle: Duration,
}

impl SleepOffer {
    pub fn order(&self) -> Order {
        Order::Sleep { question: self.question.number, idle_ms: self.idle.as_millis() as u64 }
    }
}
