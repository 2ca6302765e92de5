//! The plan for one Shell or AgentSession.

use std::time::Duration;

use ptyard_protocol::link::Order;

use crate::verdict::Verdict;

pub struct ChildPlan<Status> {
    pub status: Status,
    pub verdict: Verdict,
    pub order: Option<Order>,
    /// What has happened that the verdict does not show.
    pub events: Vec<Verdict>,
    /// Plan again after this long, even if nothing changes.
    pub retry: Option<Duration>,
}
