//! What a task's planners give back.

use std::time::Duration;

use ptyard_api::{AgentTaskPhase, Reason};
use ptyard_protocol::broker::PullRequestOrder;
use ptyard_protocol::link::TaskStep;

use crate::clock::Timer;
use crate::reconcile::Step;
use crate::verdict::Verdict;

/// With it goes a status, which is written before anything here is sent or asked for.
#[derive(Debug, Clone)]
pub struct Plan {
    pub phase: AgentTaskPhase,
    pub verdict: Verdict,
    pub steps: Vec<Step>,
    pub order: Option<TaskStep>,
    pub pull_request: Option<PullRequestOrder>,
    pub timer: Timer,
}

impl Plan {
    pub fn new(phase: AgentTaskPhase, verdict: Verdict) -> Self {
        Self { phase, verdict, steps: Vec::new(), order: None, pull_request: None, timer: Timer::default() }
    }

    pub fn running(verdict: Verdict) -> Self {
        Self::new(AgentTaskPhase::Running, verdict)
    }

    pub fn failed(reason: Reason, message: impl AsRef<str>) -> Self {
        Self::new(AgentTaskPhase::Failed, Verdict::stalled(reason, message))
    }

    pub fn cancelled(message: &str) -> Self {
        Self::new(AgentTaskPhase::Cancelled, Verdict { warning: false, ..Verdict::stalled(Reason::Cancelled, message) })
    }

    pub fn succeeded(reason: Reason, message: impl AsRef<str>) -> Self {
        Self::new(AgentTaskPhase::Succeeded, Verdict::ready(reason, message))
    }

    pub fn with_order(self, order: TaskStep) -> Self {
        Self { order: Some(order), ..self }
    }

    pub fn with_step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub fn within(mut self, delay: Duration) -> Self {
        self.timer.within(delay);
        self
    }
}
