//! A client that stays attached through disruptions, and types numbered lines at a program that prints them back.

use std::time::Duration;

use crate::namespace::Namespace;
use crate::program::program;
use crate::terminal::Terminal;

/// Often enough that some line is on its way whenever a connection ends.
const PACE: Duration = Duration::from_millis(5);

/// What the CLI itself writes around a broken connection: it sets the window's title, and puts it back.
const RECONNECTED: &str = "\x1b[22;2t\x1b]2;ptyard: reconnecting\x07\x1b[23;2t";

pub struct Typist {
    terminal: Terminal,
    lines_typed: u32,
}

impl Typist {
    /// Starts the program in a new Shell, and attaches to it. `cli` names a build of `ptyard`.
    pub async fn attach(ns: &Namespace, cli: &str, target: &str) -> Self {
        let start = ["-n", &ns.name, "start", target, "--", "sh", "-c", "stty -echo; echo ready; cat"];
        program(cli, &start, "").await.ok();

        let mut terminal = ns.terminal_with(cli, &["attach", target]);
        terminal.shows("ready").await;
        Self { terminal, lines_typed: 0 }
    }

    pub async fn type_during(&mut self, disruption: impl Future<Output = ()>) {
        let mut pace = tokio::time::interval(PACE);
        tokio::pin!(disruption);
        loop {
            tokio::select! {
                () = &mut disruption => break,
                _ = pace.tick() => {
                    self.lines_typed += 1;
                    self.terminal.type_in(&format!("<{}>\r", self.lines_typed));
                }
            }
        }
    }

    /// The connection must have broken at least `breaks` times, or the disruptions proved nothing.
    pub async fn assert_no_byte_was_lost_or_repeated(&mut self, breaks: usize) {
        self.terminal.enter("end\r", "end\n").await;
        let output = String::from_utf8_lossy(&self.terminal.bytes);
        assert!(output.matches(RECONNECTED).count() >= breaks, "the connection broke fewer than {breaks} times");

        // Before the first line comes the snapshot with which the client joined.
        let output = output.replace(RECONNECTED, "");
        let first = output.find("<1>").expect("the first line came back");
        let last = output.rfind("end").unwrap();
        let expected: String = (1..=self.lines_typed).map(|number| format!("<{number}>\r\n")).collect();
        let received = &output[first..last];

        let matching = received.bytes().zip(expected.bytes()).take_while(|(got, wanted)| got == wanted).count();
        let rest: String = received[matching..].chars().take(200).collect();
        assert!(received == expected, "after {matching} of {} bytes came {rest:?}", expected.len());
    }
}
