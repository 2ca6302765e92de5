//! What a session remembers of the program that drives it: where it has read to, and its runs.
//!
//! Calls and executions share one `Driver` for each session. At most one of its runs is unfinished, and an id that it
//! knows never starts a second.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_protocol::{ApiError, limits};
use ptyard_terminal::Terminal;
use ptyard_terminal::capture::{Capture, Format};

use super::errors;
use super::run::Run;
use super::script::OpenGate;
use crate::budget::{Budget, Purpose};

/// Finished runs whose output is kept, besides the limit on their bytes.
const KEPT_OUTPUTS: usize = 16;
/// The memory of those: the largest output, as text and as raw bytes.
const KEPT_MEMORY: usize = 2 * limits::OUTPUT;
/// How much output from before a run its answer has, and how much of the ring is read for that.
const EARLIER_OUTPUT: usize = 4096;
const EARLIER_OUTPUT_READ: u64 = 16 * EARLIER_OUTPUT as u64;

#[derive(Default)]
pub struct Driver {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Where a call without an `offset` starts reading.
    cursor: u64,
    /// Where the answer that first reported the process's exit started reading.
    exit_reported_from: Option<u64>,
    /// Oldest first, and at most `limits::RUN_IDS`.
    runs: VecDeque<Arc<Run>>,
    /// The fewest whole lines that have stood between two runs.
    prompt_lines: Option<usize>,
    /// The last run's final checkpoint, held open until the shell has surely passed it.
    gate: Option<OpenGate>,
    /// Whether a task waits for the session's end.
    is_watched: bool,
}

pub enum Submitted {
    /// The caller must execute it.
    New(Arc<Run>),
    /// An earlier call gave the same id.
    Joined(Arc<Run>),
}

/// Whose output may lie between two runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interval {
    /// Only the prompt's and background jobs'.
    Untouched,
    /// Someone has typed, so its length says nothing about the prompt.
    TypedIn,
}

impl Driver {
    pub fn cursor(&self) -> u64 {
        self.state.lock().cursor
    }

    pub fn exit_reported_from(&self) -> Option<u64> {
        self.state.lock().exit_reported_from
    }

    pub fn latest_run(&self) -> Option<Arc<Run>> {
        self.state.lock().runs.back().cloned()
    }

    pub fn active_run(&self) -> Option<Arc<Run>> {
        self.latest_run().filter(|run| !run.is_over())
    }

    pub fn find_run(&self, id: &str) -> Option<Arc<Run>> {
        self.state.lock().runs.iter().rfind(|run| run.id == id).cloned()
    }

    pub fn run_submitted(&self, id: String) -> Result<Submitted, ApiError> {
        let mut state = self.state.lock();
        if let Some(first) = state.runs.iter().rfind(|run| run.id == id) {
            return Ok(Submitted::Joined(first.clone()));
        }
        if let Some(latest) = state.runs.back()
            && !latest.is_over()
        {
            return Err(errors::busy(&format!("run {:?}", latest.id)));
        }

        state.make_room();
        let run = Arc::new(Run::new(id));
        state.runs.push_back(run.clone());
        Ok(Submitted::New(run))
    }

    /// Evicts finished runs' output, oldest first, while work holds over a quarter of the budget. That leaves room for
    /// the runs that go on, and the ring and the volume still have the latest output.
    pub fn give_way(&self, budget: &Budget) {
        let state = self.state.lock();
        for run in state.runs.iter().rev().take(KEPT_OUTPUTS + 1).rev() {
            if run.is_over() && budget.held_for(Purpose::Work) > budget.total() / 4 {
                run.output_evicted();
            }
        }
    }

    /// Returns whether the caller is the first to ask, and so the one to report [`Self::session_ended`].
    pub fn claim_watch(&self) -> bool {
        !std::mem::replace(&mut self.state.lock().is_watched, true)
    }

    /// The session and its last run are over, so their output leaves memory.
    pub fn session_ended(&self) {
        let mut state = self.state.lock();
        state.gate = None;
        for run in state.runs.iter().filter(|run| run.is_over()) {
            run.output_evicted();
        }
    }

    /// Forgets a run whose command was not run, which frees its id.
    pub fn run_withdrawn(&self, run: &Arc<Run>) {
        self.state.lock().runs.retain(|other| !Arc::ptr_eq(other, run));
    }

    /// A run is about to be typed. Returns the whole lines that no call has seen, unless they are only the prompt's.
    pub fn prompt_reached(&self, terminal: &Terminal, interval: Interval) -> Option<String> {
        let mut state = self.state.lock();
        let ring = terminal.ring();
        let from = state.cursor.max(ring.end().saturating_sub(EARLIER_OUTPUT_READ));

        let mut capture = Capture::new(terminal, from, EARLIER_OUTPUT);
        capture.read(ring, ring.end());
        // The last, unfinished line is the prompt.
        capture.drop_prompt(0);
        let text = capture.render(Format { limit: EARLIER_OUTPUT, raw: false }).output;

        // The lines of a tall prompt are there every time, and are no news.
        let lines = text.lines().count();
        let is_news = !text.trim().is_empty() && state.prompt_lines.is_none_or(|usual| lines > usual);
        if state.cursor > 0 && interval == Interval::Untouched {
            state.prompt_lines = Some(state.prompt_lines.unwrap_or(lines).min(lines));
        }
        is_news.then_some(text)
    }

    pub fn final_checkpoint_released(&self, gate: OpenGate) {
        self.state.lock().gate = Some(gate);
    }

    /// A call has answered with the output up to `offset`.
    pub fn output_reported(&self, offset: u64) {
        let mut state = self.state.lock();
        state.cursor = state.cursor.max(offset);
    }

    /// A call has answered with the process's exit, and with its output from `offset` on.
    pub fn exit_reported(&self, offset: u64) {
        self.state.lock().exit_reported_from.get_or_insert(offset);
    }
}

impl State {
    /// Drops the oldest id, and the oldest outputs, as far as the limits ask before a run is added.
    fn make_room(&mut self) {
        if self.runs.len() >= limits::RUN_IDS {
            self.runs.pop_front();
        }

        let mut total = 0;
        for (age, run) in self.runs.iter().rev().enumerate().take(KEPT_OUTPUTS + 1) {
            total += run.memory();
            if age == KEPT_OUTPUTS || total > KEPT_MEMORY {
                run.output_evicted();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::attach::Size;
    use ptyard_protocol::drive::Outcome;

    use super::*;
    use crate::drive::run::Finished;

    fn submit(driver: &Driver, id: &str) -> Arc<Run> {
        let Ok(Submitted::New(run)) = driver.run_submitted(id.into()) else { panic!("{id} is not a new run") };
        run
    }

    /// A run that prints a line and completes.
    fn complete(driver: &Driver, terminal: &mut Terminal, id: &str) -> Arc<Run> {
        let run = submit(driver, id);
        run.began(terminal, Format { limit: 1000, raw: false }, &Budget::default());
        terminal.print(b"output\r\n", &mut Vec::new());
        run.output_arrived(terminal.ring());
        run.finished(Ok(Finished::now(Outcome::Completed, Some(0))));
        run
    }

    #[test]
    fn a_repeated_id_joins_and_another_is_refused_while_a_run_goes_on() {
        let driver = Driver::default();
        let first = submit(&driver, "a");

        let Ok(Submitted::Joined(joined)) = driver.run_submitted("a".into()) else { panic!("it did not join") };
        assert!(Arc::ptr_eq(&first, &joined));
        assert_eq!(driver.run_submitted("b".into()).err().unwrap().reason, "Busy");

        first.finished(Ok(Finished::now(Outcome::Completed, Some(0))));
        assert!(matches!(driver.run_submitted("a".into()), Ok(Submitted::Joined(_))));
        assert!(matches!(driver.run_submitted("b".into()), Ok(Submitted::New(_))));
    }

    #[test]
    fn a_withdrawn_run_frees_its_id() {
        let driver = Driver::default();
        driver.run_withdrawn(&submit(&driver, "a"));

        assert!(matches!(driver.run_submitted("a".into()), Ok(Submitted::New(_))));
    }

    #[test]
    fn the_oldest_outputs_and_ids_go() {
        let driver = Driver::default();
        let mut terminal = Terminal::new(Size::default());
        let mut runs = Vec::new();
        for id in 0..=limits::RUN_IDS {
            runs.push(complete(&driver, &mut terminal, &id.to_string()));
        }

        assert!(driver.find_run("0").is_none());
        assert!(driver.find_run("1").is_some());
        assert_eq!(runs.iter().filter(|run| run.memory() > 0).count(), KEPT_OUTPUTS + 1);
    }

    #[test]
    fn finished_output_gives_way_to_other_work_and_goes_with_its_session() {
        let driver = Driver::default();
        let budget = Budget::default();
        let mut terminal = Terminal::new(Size::default());

        let first = complete(&driver, &mut terminal, "a");
        driver.give_way(&budget);
        assert!(first.memory() > 0);

        let _other_work = budget.reserve(budget.total() / 2);
        driver.give_way(&budget);
        assert_eq!(first.memory(), 0);

        let second = complete(&driver, &mut terminal, "b");
        driver.session_ended();
        assert_eq!(second.memory(), 0);
    }

    #[test]
    fn a_tall_prompt_is_news_only_once() {
        let driver = Driver::default();
        let mut terminal = Terminal::new(Size::default());
        terminal.print(b"first run\r\n", &mut Vec::new());

        for (printed, interval, expected) in [
            ("~/app\r\n$ ", Interval::Untouched, Some("~/app\n")),
            ("~/app\r\n$ ", Interval::Untouched, None),
            ("$ ", Interval::TypedIn, None),
            ("~/app\r\n$ ", Interval::Untouched, None),
            ("done\r\n~/app\r\n$ ", Interval::Untouched, Some("done\n~/app\n")),
        ] {
            driver.output_reported(terminal.ring().end());
            terminal.print(printed.as_bytes(), &mut Vec::new());
            assert_eq!(driver.prompt_reached(&terminal, interval).as_deref(), expected, "after {printed:?}");
        }
    }
}
