//! One run of a command: which bytes are its output, and how it ended.
//!
//! Its `Execution` reports the events, and any number of calls read it. A run's output is its own bytes, and never the
//! prompt after them.

use std::ops::Range;

use parking_lot::Mutex;
use ptyard_protocol::ApiError;
use ptyard_protocol::drive::{Answer, Outcome};
use ptyard_terminal::{Ring, Terminal};
use tokio::sync::Notify;
use tokio::time::Instant;

use ptyard_terminal::capture::{Capture, Format};

pub struct Run {
    pub id: String,
    pub created: Instant,
    state: Mutex<State>,
    /// Fires when it begins and when it is over.
    advanced: Notify,
}

#[derive(Default)]
struct State {
    /// The offsets of its output, once it has begun.
    span: Option<Range<u64>>,
    /// Its output, collected as it comes so that the ring cannot lose it. The driver evicts this in time.
    capture: Option<Box<Capture>>,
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
    /// Only if the run's own capture will not do: the call wants a later start, or more than that kept.
    capture: Option<Capture>,
}

impl Reader {
    pub fn new(from: u64, format: Format) -> Self {
        Self { from, format, capture: None }
    }
}

/// Events.
impl Run {
    pub fn new(id: String) -> Self {
        Self { id, created: Instant::now(), state: Mutex::default(), advanced: Notify::new() }
    }

    pub fn earlier_output_found(&self, text: Option<String>) {
        self.state.lock().earlier_output = text;
    }

    /// The next byte that the terminal gets is the command's.
    pub fn began(&self, terminal: &Terminal, limit: usize) {
        let start = terminal.ring().end();
        let mut state = self.state.lock();
        state.span = Some(start..start);
        state.capture = Some(Box::new(Capture::new(terminal, start, limit)));
        self.advanced.notify_waiters();
    }

    /// Everything in the ring so far is the command's.
    pub fn output_arrived(&self, ring: &Ring) {
        let state = &mut *self.state.lock();
        if let Some(span) = &mut state.span
            && let Some(capture) = &mut state.capture
        {
            span.end = span.end.max(ring.whole_end());
            capture.read(ring, span.end);
        }
    }

    pub fn abandoned(&self) {
        self.state.lock().abandoned = true;
    }

    /// Its output ends in a prompt with this many line ends.
    pub fn prompt_measured(&self, lines: usize) {
        let mut state = self.state.lock();
        state.prompt_lines = Some(lines);
        if let Some(capture) = &mut state.capture {
            capture.drop_prompt(lines);
        }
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
        self.state.lock().result = Some(result);
        self.advanced.notify_waiters();
    }

    pub fn output_evicted(&self) {
        let mut state = self.state.lock();
        state.capture = None;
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

    /// An error means that the command was not run.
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

    pub fn kept_bytes(&self) -> usize {
        self.state.lock().capture.as_ref().map_or(0, |capture| capture.memory() / 2)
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
        let state = self.state.lock();
        let Some(span) = &state.span else { return };
        let ring = terminal.ring();

        let could_read_more = |kept: &Capture| kept.limit() < reader.format.limit && ring.holds(span.start);
        let needs_own_capture = reader.from > span.start || state.capture.as_deref().is_none_or(could_read_more);
        if needs_own_capture && reader.capture.is_none() {
            let from = reader.from.clamp(span.start, span.end);
            reader.capture = Some(Capture::new(terminal, from, reader.format.limit));
        }
        if let Some(capture) = &mut reader.capture {
            capture.read(ring, span.end);
        }
    }

    /// An answer that holds only the output. `None` if the run has not begun.
    pub fn render(&self, mut reader: Reader, terminal: &Terminal) -> Option<Answer> {
        self.catch_up(&mut reader, terminal);

        let state = self.state.lock();
        let Some(mut capture) = reader.capture else { return Some(state.capture.as_ref()?.render(reader.format)) };
        if let Some(lines) = state.prompt_lines {
            capture.drop_prompt(lines);
        }
        Some(capture.render(reader.format))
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
        run.began(terminal, limit);
        terminal.print(output.as_bytes(), &mut Vec::new());
        run.output_arrived(terminal.ring());
        run
    }

    fn read(run: &Run, from: u64, limit: usize, terminal: &Terminal) -> Answer {
        run.render(Reader::new(from, Format { limit, raw: false }), terminal).unwrap()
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
