//! One run of a command: which bytes are its output, and how it ended.
//!
//! Its `Execution` reports the events, and any number of calls read it. A run's output is its own bytes, and never the
//! prompt after them.

use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_protocol::ApiError;
use ptyard_protocol::drive::{Answer, Outcome};
use ptyard_protocol::records::Span;
use ptyard_terminal::{Ring, Terminal};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::capture::{Capture, Format};
use crate::budget::Budget;

pub struct Run {
    pub id: String,
    pub created: Instant,
    state: Mutex<State>,
    /// Fires when it begins and when it is over.
    advanced: Notify,
}

/// A run's output, collected as it comes so that the ring cannot lose it. It is empty until the run has begun.
type Output = Arc<Mutex<Option<Box<Capture>>>>;

#[derive(Default)]
struct State {
    /// The offsets of its output, once it has begun.
    span: Option<Span>,
    /// The driver evicts this in time. A call that is reading it then keeps it until it has answered.
    output: Option<Output>,
    earlier_output: Option<String>,
    /// Whether the shell left the command for its prompt, as after Ctrl-C.
    abandoned: bool,
    /// Where the span ends in a prompt, how many line ends that has.
    prompt_lines: Option<usize>,
    /// Set once it has been told to stop, to the status that it will end with.
    interruption: Option<Outcome>,
    result: Option<Result<Finished, ApiError>>,
    /// Where the answer that first reported the result started reading.
    reported_from: Option<u64>,
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub status: Outcome,
    pub exit_code: Option<i32>,
    pub signal: Option<String>,
    pub cwd: Option<String>,
    pub at: Instant,
}

impl Finished {
    pub fn now(status: Outcome, exit_code: Option<i32>) -> Self {
        Self { status, exit_code, signal: None, cwd: None, at: Instant::now() }
    }
}

/// One call's reading of a run's output.
pub struct Reader {
    from: u64,
    format: Format,
    budget: Budget,
    /// The run's own capture, unless that had been evicted.
    shared: Option<Output>,
    /// Only if that will not do: the call wants a later start, or more than the run was asked to keep.
    own: Option<Capture>,
}

impl Reader {
    pub fn new(run: &Run, from: u64, format: Format, budget: &Budget) -> Self {
        Self { from, format, budget: budget.clone(), shared: run.state.lock().output.clone(), own: None }
    }

    pub fn start(&self) -> u64 {
        self.from
    }

    /// Whether the output must be read again from where the session keeps it.
    pub fn is_too_late(&self) -> bool {
        self.shared.is_none()
    }
}

/// Events.
impl Run {
    pub fn new(id: String) -> Self {
        let state = State { output: Some(Output::default()), ..State::default() };
        Self { id, created: Instant::now(), state: Mutex::new(state), advanced: Notify::new() }
    }

    pub fn earlier_output_found(&self, text: Option<String>) {
        self.state.lock().earlier_output = text;
    }

    /// The next byte that the terminal gets is the command's.
    pub fn began(&self, terminal: &Terminal, format: Format, budget: &Budget) {
        let start = terminal.ring().end();
        let mut state = self.state.lock();
        state.span = Some(Span { start, end: start });
        if let Some(output) = &state.output {
            *output.lock() = Some(Box::new(Capture::new(terminal, start, format, budget)));
        }
        self.advanced.notify_waiters();
    }

    /// Everything in the ring so far is the command's.
    pub fn output_arrived(&self, ring: &Ring) {
        let mut state = self.state.lock();
        let Some(span) = &mut state.span else { return };
        span.end = span.end.max(ring.whole_end());

        let end = span.end;
        state.with_capture(|capture| capture.read(ring, end));
    }

    pub fn abandoned(&self) {
        self.state.lock().abandoned = true;
    }

    /// Its output ends in a prompt with this many line ends.
    pub fn prompt_measured(&self, lines: usize) {
        let mut state = self.state.lock();
        state.prompt_lines = Some(lines);
        state.with_capture(|capture| capture.drop_prompt(lines));
    }

    /// The first status that is given holds.
    pub fn interrupt_requested(&self, status: Outcome) {
        self.state.lock().interruption.get_or_insert(status);
    }

    /// The command ignored the interrupt, so it will end with its own exit code.
    pub fn interrupt_failed(&self) {
        self.state.lock().interruption = None;
    }

    pub fn finished(&self, result: Result<Finished, ApiError>) {
        let mut state = self.state.lock();
        state.result = Some(result);
        state.with_capture(Capture::close);
        self.advanced.notify_waiters();
    }

    pub fn output_evicted(&self) {
        let mut state = self.state.lock();
        state.output = None;
        state.earlier_output = None;
    }

    /// A call has answered with its result, and with its output from `offset` on.
    pub fn result_reported(&self, offset: u64) {
        self.state.lock().reported_from.get_or_insert(offset);
    }
}

/// Questions.
impl Run {
    pub fn has_begun(&self) -> bool {
        self.state.lock().span.is_some()
    }

    /// Whether a signal would reach the command, and not a line that the sidecar types before or after it.
    pub fn is_in_command(&self) -> bool {
        let state = self.state.lock();
        state.span.is_some() && !state.abandoned
    }

    pub fn is_over(&self) -> bool {
        self.state.lock().result.is_some()
    }

    /// An error means that the command was not run, unless the run has begun.
    pub fn result(&self) -> Option<Result<Finished, ApiError>> {
        self.state.lock().result.clone()
    }

    pub fn interruption(&self) -> Option<Outcome> {
        self.state.lock().interruption
    }

    pub fn earlier_output(&self) -> Option<String> {
        self.state.lock().earlier_output.clone()
    }

    pub fn reported_from(&self) -> Option<u64> {
        self.state.lock().reported_from
    }

    pub fn span(&self) -> Option<Span> {
        self.state.lock().span
    }

    pub fn prompt_lines(&self) -> Option<usize> {
        self.state.lock().prompt_lines
    }

    /// What its output takes in memory.
    pub fn memory(&self) -> usize {
        self.state.lock().with_capture(|capture| capture.memory()).unwrap_or(0)
    }

    pub async fn until(&self, condition: impl Fn(&Self) -> bool) {
        loop {
            let advanced = self.advanced.notified();
            if condition(self) {
                return;
            }
            advanced.await;
        }
    }

    /// Lets a reader take what it needs before the ring forgets it.
    pub fn catch_up(&self, reader: &mut Reader, terminal: &Terminal) {
        let Some(span) = self.span() else { return };
        let ring = terminal.ring();

        if reader.own.is_none() {
            let shared_limit = reader.shared.as_ref().and_then(|output| Some(output.lock().as_ref()?.asked_limit()));
            let could_read_more = |limit| limit < reader.format.limit && ring.holds(span.start);
            if reader.from > span.start || shared_limit.is_none_or(could_read_more) {
                let from = reader.from.clamp(span.start, span.end);
                reader.own = Some(Capture::new(terminal, from, reader.format, &reader.budget));
            }
        }
        if let Some(capture) = &mut reader.own {
            capture.read(ring, span.end);
        }
    }

    /// An answer that holds only the output. `None` if the run has not begun.
    pub fn render(&self, mut reader: Reader, terminal: &Terminal) -> Option<Answer> {
        self.catch_up(&mut reader, terminal);

        let Some(mut capture) = reader.own else { return Some(reader.shared?.lock().as_ref()?.render(reader.format)) };
        if let Some(lines) = self.prompt_lines() {
            capture.drop_prompt(lines);
        }
        Some(capture.render(reader.format))
    }
}

impl State {
    fn with_capture<T>(&self, action: impl FnOnce(&mut Capture) -> T) -> Option<T> {
        self.output.as_ref()?.lock().as_deref_mut().map(action)
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::attach::Size;
    use ptyard_protocol::limits;

    use super::*;

    /// A run that has printed `output` after a prompt of two bytes, and keeps `limit` bytes of it.
    fn run_printing(output: &str, limit: usize, terminal: &mut Terminal) -> Run {
        let run = Run::new("a".into());
        terminal.print(b"$ ", &mut Vec::new());
        run.began(terminal, Format { limit, raw: false }, &Budget::default());
        terminal.print(output.as_bytes(), &mut Vec::new());
        run.output_arrived(terminal.ring());
        run
    }

    fn read(run: &Run, from: u64, limit: usize, terminal: &Terminal) -> Answer {
        run.render(Reader::new(run, from, Format { limit, raw: false }, &Budget::default()), terminal).unwrap()
    }

    #[test]
    fn a_reader_gets_the_commands_bytes_alone_wherever_it_starts() {
        let mut terminal = Terminal::new(Size::default());
        let run = run_printing("one\r\ntwo\r\n", 1000, &mut terminal);
        terminal.print(b"$ ", &mut Vec::new());

        for (from, expected) in [(0, "one\ntwo\n"), (7, "two\n"), (14, "")] {
            let answer = read(&run, from, 1000, &terminal);
            assert_eq!(answer.output, expected, "from {from}");
            assert_eq!(answer.offset, 12);
        }
    }

    #[test]
    fn a_larger_limit_reads_the_ring_again_while_that_has_the_output() {
        let mut terminal = Terminal::new(Size::default());
        let run = run_printing(&"line\r\n".repeat(100), 300, &mut terminal);
        assert!(read(&run, 0, 300, &terminal).truncated);
        assert!(!read(&run, 0, 1000, &terminal).truncated);

        terminal.print(&vec![b'x'; limits::RING], &mut Vec::new());
        let answer = read(&run, 0, 1000, &terminal);
        assert!(answer.truncated);
        assert!(answer.output.starts_with("line\n"), "{}", answer.output);
    }

    #[test]
    fn an_abandoned_run_loses_its_prompt_also_when_it_is_read_again() {
        let mut terminal = Terminal::new(Size::default());
        let run = run_printing("^C\r\n~/app\r\n$ ", 1000, &mut terminal);
        run.abandoned();
        run.prompt_measured(1);
        assert!(!run.is_in_command());
        assert_eq!(read(&run, 0, 1000, &terminal).output, "^C\n");

        run.output_evicted();
        assert_eq!(read(&run, 0, 1000, &terminal).output, "^C\n");
    }
}
