//! Plays the program, the network and a client around the sending logic, with a simulated clock.

use std::collections::VecDeque;

use proptest::prelude::*;
use ptyard_protocol::attach::close;
use ptyard_protocol::limits;
use ptyard_terminal::Terminal;
use tokio_tungstenite::tungstenite::{Bytes, Message};

use super::*;
use crate::process::Exit;
use crate::shell::end::End;
use crate::shell::viewer::Next;

const KIB: usize = 1024;
const SECOND: Duration = Duration::from_secs(1);

/// A client as the protocol describes it. It checks each byte against what the program printed at that offset.
#[derive(Default)]
struct Client {
    offset: usize,
    bytes: usize,
    snapshots: usize,
    /// Text frames, other than `hello` and snapshots.
    notices: Vec<ServerFrame>,
    unanswered_pings: VecDeque<Bytes>,
    close_code: Option<u16>,
}

impl Client {
    fn receive(&mut self, message: Message, printed: &[u8]) {
        match message {
            Message::Binary(bytes) => {
                assert!(!bytes.is_empty(), "an empty frame at {}", self.offset);
                assert!(printed[self.offset..].starts_with(&bytes), "other bytes than those at {}", self.offset);
                self.offset += bytes.len();
                self.bytes += bytes.len();
            }
            Message::Text(text) => self.receive_frame(serde_json::from_str(&text).unwrap()),
            Message::Ping(payload) => self.unanswered_pings.push_back(payload),
            Message::Close(frame) => self.close_code = frame.map(|frame| frame.code.into()),
            other => panic!("unexpected {other:?}"),
        }
    }

    fn receive_frame(&mut self, frame: ServerFrame) {
        match frame {
            ServerFrame::Hello { .. } => {}
            ServerFrame::Snapshot { offset, .. } => {
                self.offset = offset as usize;
                self.snapshots += 1;
            }
            other => self.notices.push(other),
        }
    }
}

/// One session and one client. The network between them holds any amount, as large socket buffers nearly do.
struct Simulation {
    terminal: Terminal,
    printed: Vec<u8>,
    lines: usize,
    end: Option<End>,
    now: Instant,
    viewers: Viewers,
    id: ViewerId,
    client: Client,
}

impl Simulation {
    /// The client attaches at offset 0, and has been sent its first ping.
    fn new() -> Self {
        let mut simulation = Self {
            terminal: Terminal::new(Size::default()),
            printed: Vec::new(),
            lines: 0,
            end: None,
            now: Instant::now(),
            viewers: Viewers::default(),
            id: ViewerId(0),
            client: Client::default(),
        };
        simulation.reconnect();
        simulation
    }

    fn join(&mut self, request: &JoinRequest<'_>) -> Joined {
        let mut view = View::new(&mut self.terminal, self.now, self.end.as_ref());
        self.viewers.join("session", request, &mut view, self.now)
    }

    fn reconnect(&mut self) {
        self.viewers.leave(self.id);
        self.client.unanswered_pings.clear();

        let joined = self.join(&JoinRequest { offset: Some(self.client.offset as u64), ..JoinRequest::default() });
        self.id = joined.id;
        for frame in joined.opening {
            self.client.receive_frame(frame);
        }
        self.ping();
    }

    fn viewer(&mut self) -> &mut Viewer {
        self.viewers.get(self.id).unwrap()
    }

    fn event(&mut self, event: ViewerEvent<'_>) {
        let now = self.now;
        self.viewer().handle(event, now);
    }

    /// Prints numbered lines, so that no two stretches are alike. The last byte may fall inside a character.
    fn print(&mut self, length: usize) {
        let from = self.terminal.ring().end() as usize;
        while self.printed.len() < from + length {
            self.lines += 1;
            self.printed.extend(format!("{:>24}世界\r\n", self.lines).bytes());
        }
        self.terminal.print(&self.printed[from..from + length], &mut Vec::new());
    }

    fn ping(&mut self) {
        let now = self.now;
        let ping = self.viewer().ping(now);
        self.client.receive(ping, &self.printed);
    }

    fn answer_pings(&mut self) {
        while let Some(payload) = self.client.unanswered_pings.pop_front() {
            self.event(ViewerEvent::Pong(&payload));
        }
    }

    /// Sends what is next, and returns whether more may follow at once.
    fn send_one(&mut self) -> bool {
        let mut view = View::new(&mut self.terminal, self.now, self.end.as_ref());
        match self.viewers.get(self.id).unwrap().next(&mut view, self.now) {
            Next::Send { message, ping_due } => {
                self.client.receive(message, &self.printed);
                if ping_due {
                    self.ping();
                }
                true
            }
            Next::Wait { .. } => false,
            Next::Finish(messages) => {
                for message in messages {
                    self.client.receive(message, &self.printed);
                }
                false
            }
        }
    }

    fn send_all(&mut self) {
        while self.send_one() {}
    }

    /// The client reads and answers until it has had this much output in all, or there is no more.
    fn read_up_to(&mut self, bytes: usize) {
        while self.client.bytes < bytes && self.send_one() {
            self.answer_pings();
        }
    }

    /// Prints as the pump would, waiting for the viewer as long as it asks, while the client answers nothing.
    fn flood(&mut self, length: usize) {
        for _ in 0..length / (32 * KIB) {
            if let Some(time) = self.viewers.patience(self.terminal.ring()) {
                self.now += time;
                self.viewers.waited(self.terminal.ring(), time);
            }
            self.print(32 * KIB);
            self.send_all();
        }
    }

    /// The process exits, and the client reads and answers until it is closed.
    fn finish(&mut self) {
        self.end = Some(End { exit: Some(Exit { code: 3, signal: None }), at: self.now });
        while self.client.close_code.is_none() {
            self.answer_pings();
            let sent = self.send_one();
            assert!(sent || self.client.close_code.is_some(), "the viewer is stuck at {}", self.client.offset);
        }
        assert_eq!(self.client.offset as u64, self.terminal.ring().end());
        assert_eq!(self.client.notices.last(), Some(&ServerFrame::Exit { exit_code: Some(3), signal: None }));
        assert_eq!(self.client.close_code, Some(close::EXITED));
    }
}

#[derive(Debug, Clone)]
enum Step {
    Print(usize),
    Send(usize),
    AnswerPings,
    Pause(Duration),
    CtrlC,
    Resize(u16),
    Reconnect,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => (1..200 * KIB).prop_map(Step::Print),
        1 => (limits::RING - 200 * KIB..limits::RING + 100 * KIB).prop_map(Step::Print),
        5 => (1..40_usize).prop_map(Step::Send),
        3 => Just(Step::AnswerPings),
        2 => (0..3000_u64).prop_map(|millis| Step::Pause(Duration::from_millis(millis))),
        1 => Just(Step::CtrlC),
        1 => (40..120_u16).prop_map(Step::Resize),
        1 => Just(Step::Reconnect),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn a_client_never_misses_or_repeats_a_byte_without_a_snapshot(steps in prop::collection::vec(step(), 1..30)) {
        let mut simulation = Simulation::new();
        for step in steps {
            match step {
                Step::Print(length) => simulation.print(length),
                Step::Send(frames) => {
                    for _ in 0..frames {
                        simulation.send_one();
                    }
                }
                Step::AnswerPings => simulation.answer_pings(),
                Step::Pause(time) => simulation.now += time,
                Step::CtrlC => simulation.event(ViewerEvent::TypedCtrlC),
                Step::Resize(cols) => simulation.terminal.resize(Size { cols, rows: 24 }),
                Step::Reconnect => simulation.reconnect(),
            }
        }
        simulation.finish();
    }
}

#[test]
fn the_first_byte_to_leave_the_ring_brings_a_snapshot() {
    for (printed, snapshots) in [(limits::RING, 0), (limits::RING + 1, 1)] {
        let mut simulation = Simulation::new();
        simulation.print(printed);
        simulation.finish();
        assert_eq!(simulation.client.snapshots, snapshots, "after {printed} bytes");
    }
}

#[test]
fn a_client_that_stalls_after_a_pong_gets_one_window_and_then_a_snapshot() {
    let mut simulation = Simulation::new();
    simulation.answer_pings();
    simulation.now += 10 * SECOND;

    let began = simulation.now;
    simulation.flood(2 * limits::RING);
    assert_eq!(simulation.client.bytes, 128 * KIB);
    assert_eq!(simulation.now - began, SECOND, "how long the program was held back");

    simulation.finish();
    assert_eq!(simulation.client.snapshots, 1);
}

/// Such a client sees the end of a flood with no snapshot, and has missed nothing.
#[test]
fn a_client_that_never_answers_gets_as_much_as_the_network_holds() {
    let mut simulation = Simulation::new();
    simulation.now += 2 * SECOND;
    simulation.flood(2 * limits::RING);

    assert_eq!(simulation.client.bytes, 2 * limits::RING);
    assert_eq!(simulation.client.snapshots, 0);
}

/// Floods as the pump would, past a client that reads `rate` bytes a second while the program waits. Every 64 KiB,
/// another client attaches and reads nothing. Returns how long the program was held back.
fn flood_past_a_stalled_crowd(simulation: &mut Simulation, length: usize, rate: f64) -> Duration {
    let began = simulation.now;
    let mut readable = 0.0;

    for _ in 0..length / (64 * KIB) {
        let offset = Some(simulation.terminal.ring().end());
        simulation.join(&JoinRequest { offset, ..JoinRequest::default() });

        while let Some(patience) = simulation.viewers.patience(simulation.terminal.ring()) {
            let time = patience.min(Duration::from_millis(5));
            simulation.now += time;
            readable += rate * time.as_secs_f64();
            simulation.read_up_to(readable as usize);
            // Time with nothing to read is not saved for later.
            readable = readable.min(simulation.client.bytes as f64);
            simulation.viewers.waited(simulation.terminal.ring(), time);
        }
        simulation.print(64 * KIB);
    }
    simulation.now - began
}

#[test]
fn a_stalled_crowd_shares_one_allowance_and_a_steady_client_beside_it_misses_nothing() {
    const FLOOD: usize = 4 * limits::RING;
    let longest_wait = 2 * SECOND + Duration::from_secs_f64(FLOOD as f64 / 2e6);

    for (rate, is_healthy) in [(0.0, false), (300e3, false), (2.1e6, true), (50e6, true)] {
        let mut simulation = Simulation::new();
        let held_back = flood_past_a_stalled_crowd(&mut simulation, FLOOD, rate);
        assert!(held_back <= longest_wait, "held back for {held_back:?} at {rate} bytes a second");

        simulation.finish();
        assert_eq!(simulation.client.snapshots == 0, is_healthy, "at {rate} bytes a second");
    }
}

#[test]
fn one_stalled_client_leaves_the_next_its_whole_second() {
    let mut simulation = Simulation::new();
    simulation.join(&JoinRequest { offset: Some(0), ..JoinRequest::default() });
    simulation.print(32 * KIB);
    simulation.send_all();
    simulation.print(limits::RING - 256 * KIB);

    assert_eq!(simulation.viewers.patience(simulation.terminal.ring()), Some(SECOND));
    simulation.viewers.waited(simulation.terminal.ring(), SECOND);
    assert_eq!(simulation.viewers.patience(simulation.terminal.ring()), None);

    simulation.print(KIB);
    assert_eq!(simulation.viewers.patience(simulation.terminal.ring()), Some(SECOND));
}

#[test]
fn ctrl_c_skips_a_long_backlog_and_not_a_short_one() {
    for (backlog, snapshots) in [(100 * KIB, 0), (1000 * KIB, 1)] {
        let mut simulation = Simulation::new();
        simulation.print(backlog);
        simulation.event(ViewerEvent::TypedCtrlC);
        simulation.finish();
        assert_eq!(simulation.client.snapshots, snapshots, "behind {backlog} bytes");
    }
}

#[test]
fn notices_pass_a_full_window() {
    let mut simulation = Simulation::new();
    simulation.print(500 * KIB);
    simulation.send_all();

    simulation.terminal.resize(Size { cols: 90, rows: 30 });
    simulation.event(ViewerEvent::Refused("no".into()));
    simulation.send_all();

    let expected = [ServerFrame::Error { message: "no".into() }, ServerFrame::Resize { cols: 90, rows: 30 }];
    assert_eq!(simulation.client.notices, expected);
    assert_eq!(simulation.client.bytes, 128 * KIB);
}

#[test]
fn a_lost_session_closes_after_its_output_with_no_exit_frame() {
    let mut simulation = Simulation::new();
    simulation.print(100);
    simulation.end = Some(End { exit: None, at: simulation.now });
    simulation.send_all();

    assert_eq!(simulation.client.bytes, 100);
    assert_eq!(simulation.client.notices, []);
    assert_eq!(simulation.client.close_code, Some(close::LOST));
}

#[test]
fn only_an_offset_in_the_ring_spares_the_first_snapshot() {
    let mut simulation = Simulation::new();
    simulation.print(10);

    for (offset, frames) in [(None, 2), (Some(0), 1), (Some(10), 1), (Some(11), 2)] {
        let joined = simulation.join(&JoinRequest { offset, ..JoinRequest::default() });
        assert_eq!(joined.opening.len(), frames, "from {offset:?}");
    }
}

#[test]
fn named_input_is_acknowledged_and_goes_on_in_a_new_connection() {
    let mut simulation = Simulation::new();
    let now = simulation.now;
    let request = JoinRequest { offset: Some(0), client_id: Some("a"), resumes: true };
    let first = simulation.join(&request).id;
    simulation.id = first;

    assert_eq!(simulation.viewers.count_input(first, 64 * KIB - 1, now), Admission::Accepted);
    assert_eq!(simulation.viewers.count_input(first, 2, now), Admission::AcknowledgementDue);
    simulation.send_all();
    assert_eq!(simulation.client.notices, [ServerFrame::Ack { input_offset: 65_537 }]);

    let second = simulation.join(&request);
    assert!(matches!(second.opening[0], ServerFrame::Hello { input_offset: Some(65_537), .. }));
    assert_eq!(simulation.viewers.count_input(first, 1, now), Admission::Replaced);
    assert_eq!(simulation.viewers.count_input(second.id, 1, now), Admission::Accepted);
}
