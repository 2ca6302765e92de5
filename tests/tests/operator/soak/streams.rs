//! Clients that write and read numbered lines.

use std::ops::ControlFlow;
use std::time::Duration;

use ptyard_client::{AttachOptions, Attachment, End, Error, Event, Input};
use ptyard_tests::*;
use tokio::time::MissedTickBehavior;

use super::calls::insist;
use super::workload::{Activity, Counter, Workload};

const TYPING_PACE: Duration = Duration::from_millis(10);

/// Checks that each line has the number after the last one's.
#[derive(Default)]
struct Lines {
    unfinished: Vec<u8>,
    last: Option<u64>,
    /// Whether a snapshot has marked a gap since the last line.
    may_skip: bool,
    /// Whether a snapshot may have drawn the start of the unfinished line.
    is_cut: bool,
}

impl Lines {
    /// Returns how many lines these bytes have completed.
    fn take(&mut self, bytes: &[u8]) -> u64 {
        self.unfinished.extend(bytes);
        let Some(end) = self.unfinished.iter().rposition(|byte| *byte == b'\n') else { return 0 };
        let text = String::from_utf8(self.unfinished.drain(..=end).collect()).unwrap();

        let mut count = 0;
        for line in text.lines() {
            if self.is_cut {
                self.is_cut = false;
                continue;
            }
            self.check(line);
            count += 1;
        }
        count
    }

    fn check(&mut self, line: &str) {
        let Some(number) = line_number(line) else { panic!("{line:?} follows {:?}", self.last) };
        if let Some(last) = self.last {
            assert!(number == last + 1 || (self.may_skip && number > last), "{line:?} follows {last}");
        }

        self.last = Some(number);
        self.may_skip = false;
    }

    fn mark_gap(&mut self) {
        self.unfinished.clear();
        self.may_skip = true;
        self.is_cut = true;
    }
}

/// The number in a line such as `<7>`.
fn line_number(line: &str) -> Option<u64> {
    line.trim_end().strip_prefix('<')?.strip_suffix('>')?.parse().ok()
}

/// Follows which session one attachment is connected to.
struct Connection<'a> {
    workload: &'a Workload<'a>,
    activity: Activity,
    session_id: Option<String>,
}

impl<'a> Connection<'a> {
    fn new(workload: &'a Workload<'a>, activity: Activity) -> Self {
        Self { workload, activity, session_id: None }
    }

    /// Breaks once the session has been lost.
    fn handle(&mut self, event: Event) -> ControlFlow<()> {
        match event {
            Event::Connected { session_id, .. } => match &self.session_id {
                Some(first) => assert_eq!(*first, session_id),
                None => self.session_id = Some(session_id),
            },
            Event::Reconnecting(_) => self.workload.add(Counter::Reconnections, 1),
            Event::End(End::Lost) => {
                // If it never connected, this is a session whose loss has been counted before.
                if self.session_id.is_some() {
                    self.workload.note_loss(self.activity);
                }
                return ControlFlow::Break(());
            }
            Event::End(end) => panic!("{:?} in {} ended with {end:?}", self.activity, self.workload.name),
            Event::Output(_) | Event::Snapshot(_) | Event::Resized(_) => {}
        }
        ControlFlow::Continue(())
    }
}

/// Every line that it types into a session comes back once and in order, for as long as that session lives.
pub async fn type_lines(workload: &Workload<'_>) {
    let shell = workload.client.shell(&workload.echo_shell());
    while !workload.is_stopping() {
        let attachment = insist(workload, async || {
            if !shell.screen().await?.text.contains("ready") {
                return Err(Error::NotReady("its terminal still echoes".into()));
            }
            shell.attach(AttachOptions::default()).await
        })
        .await;
        type_into_session(workload, attachment).await;
    }
}

/// Returns once the session is lost, or the suite is stopping and every line has come back.
async fn type_into_session(workload: &Workload<'_>, mut attachment: Attachment) {
    let mut pace = tokio::time::interval(TYPING_PACE);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut connection = Connection::new(workload, Activity::Typing);
    let mut lines = Lines { last: Some(0), ..Lines::default() };
    let mut lines_typed = 0;
    let mut snapshots = 0;

    while !workload.is_stopping() || lines.last != Some(lines_typed) {
        let time_to_type = async {
            pace.tick().await;
            attachment.input.reserve().await
        };
        let event = tokio::select! {
            event = within("an echo", attachment.events.recv()) => event.unwrap(),
            Ok(room) = time_to_type, if !workload.is_stopping() => {
                lines_typed += 1;
                room.send(Input::Bytes(format!("<{lines_typed}>\r").into()));
                continue;
            }
        };

        match event {
            Event::Output(bytes) => workload.add(Counter::Done(Activity::Typing), lines.take(&bytes)),
            Event::Snapshot(_) => {
                snapshots += 1;
                assert_eq!(snapshots, 1, "so little output has no gaps");
            }
            other => {
                if connection.handle(other).is_break() {
                    return;
                }
            }
        }
    }
}

/// No line is missing or repeated, except where a snapshot marks a gap.
pub async fn watch_lines(workload: &Workload<'_>) {
    let shell = workload.client.shell(&workload.count_shell());
    while !workload.is_stopping() {
        let attachment = insist(workload, async || shell.attach(AttachOptions { read_only: true, size: None }).await);
        watch_session(workload, attachment.await).await;
    }
}

/// Returns once the session is lost, or the suite is stopping.
async fn watch_session(workload: &Workload<'_>, mut attachment: Attachment) {
    let mut connection = Connection::new(workload, Activity::Watching);
    let mut lines = Lines::default();

    while !workload.is_stopping() {
        match within("more lines", attachment.events.recv()).await.unwrap() {
            Event::Output(bytes) => workload.add(Counter::Done(Activity::Watching), lines.take(&bytes)),
            Event::Snapshot(_) => {
                if lines.last.is_some() {
                    workload.add(Counter::MarkedGaps, 1);
                }
                lines.mark_gap();
            }
            other => {
                if connection.handle(other).is_break() {
                    return;
                }
            }
        }
    }
}
