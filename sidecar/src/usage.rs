//! When the workspace was last used, and the one step in which it agrees to sleep.
//!
//! The host owns the one [`Usage`]. Deciding and falling asleep are a single call, so no work can slip in between.

use std::time::Duration;

use ptyard_protocol::link::UsageReport;
use tokio::time::Instant;

use crate::clock::now_ms;

/// Use is reported in steps of this, so that typing causes no writes to the API server.
const REPORT_STEP_MS: i64 = 60_000;

/// Whether a command, a foreground job or the setup is running.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Working,
    Idle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WindDownEnd {
    Complete,
    /// The volume or a process took too long, or the volume refused some history.
    CutShort,
}

pub struct Usage {
    last_used: Instant,
    /// Calls in progress that count as use for as long as they last.
    holds: usize,
    long_commands: usize,
    report: UsageReport,
}

impl Usage {
    pub fn new() -> Self {
        let report = UsageReport { used_ms: now_ms(), ..UsageReport::default() };
        Self { last_used: Instant::now(), holds: 0, long_commands: 0, report }
    }

    pub fn report(&self) -> &UsageReport {
        &self.report
    }

    pub fn last_used(&self) -> Instant {
        self.last_used
    }

    /// Notes a use, and says whether that changed the report.
    pub fn touch(&mut self) -> bool {
        self.last_used = Instant::now();

        let now = now_ms();
        let is_due = now - self.report.used_ms >= REPORT_STEP_MS;
        if is_due {
            self.report.used_ms = now;
        }
        is_due
    }

    /// Notes a use that was noticed afterwards. The operator hears of it with the next answer.
    pub fn used_at(&mut self, at: Instant) {
        self.last_used = self.last_used.max(at);
    }

    pub fn wound_down(&mut self, end: WindDownEnd) {
        self.report.wound_down = true;
        self.report.cut_short = end == WindDownEnd::CutShort;
    }

    pub fn hold(&mut self) {
        self.holds += 1;
    }

    pub fn release(&mut self) {
        self.holds -= 1;
    }

    pub fn long_command_began(&mut self) {
        self.long_commands += 1;
        self.report.has_long_command = true;
    }

    pub fn long_command_ended(&mut self) {
        self.long_commands -= 1;
        self.report.has_long_command = self.long_commands > 0;
    }

    /// Falls asleep for good if nothing is at work and nothing has been for `idle`.
    pub fn ask_to_sleep(&mut self, question: u64, idle: Duration, activity: Activity) {
        let is_in_use = activity == Activity::Working || self.holds > 0;
        if is_in_use && !self.report.asleep {
            self.last_used = Instant::now();
        }

        let unused = self.last_used.elapsed();
        self.report = UsageReport {
            used_ms: now_ms() - unused.as_millis() as i64,
            asleep: self.report.asleep || unused >= idle,
            answered: question,
            ..self.report
        };
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    const IDLE: Duration = Duration::from_secs(60);

    fn agrees(usage: &mut Usage, activity: Activity) -> bool {
        usage.ask_to_sleep(1, IDLE, activity);
        usage.report().asleep
    }

    #[tokio::test(start_paused = true)]
    async fn a_use_a_hold_and_running_work_each_put_off_sleep() {
        let mut usage = Usage::new();

        advance(IDLE).await;
        usage.touch();
        assert!(!agrees(&mut usage, Activity::Idle));

        advance(IDLE).await;
        assert!(!agrees(&mut usage, Activity::Working));

        usage.hold();
        advance(IDLE).await;
        assert!(!agrees(&mut usage, Activity::Idle));

        usage.release();
        advance(IDLE).await;
        assert!(agrees(&mut usage, Activity::Idle));
    }

    #[tokio::test(start_paused = true)]
    async fn a_use_that_is_noticed_late_counts_from_when_it_was() {
        let mut usage = Usage::new();
        let began = Instant::now();
        advance(IDLE).await;

        usage.used_at(began + IDLE / 2);
        usage.used_at(began);
        assert!(!agrees(&mut usage, Activity::Idle));

        advance(IDLE / 2).await;
        assert!(agrees(&mut usage, Activity::Idle));
    }

    #[tokio::test(start_paused = true)]
    async fn sleep_is_never_taken_back() {
        let mut usage = Usage::new();
        advance(IDLE).await;
        assert!(agrees(&mut usage, Activity::Idle));

        usage.touch();
        assert!(agrees(&mut usage, Activity::Working));
    }
}
