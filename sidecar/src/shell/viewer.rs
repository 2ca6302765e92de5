//! What one attached client is sent next. There is no socket here, and time is an argument.
//!
//! A viewer gets every byte of output once and in order, and moves ahead only by a snapshot. Its offset changes in two
//! places, [`Viewer::send_output`] and [`Viewer::skip_ahead`], and each returns the frame that accounts for the change.

use std::time::Duration;

use ptyard_protocol::attach::{ServerFrame, Size, close};
use ptyard_terminal::Ring;
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::Message;

use super::end::End;
use super::pacing::{Pace, Window};
use super::view::View;
use crate::socket::{closing, json};

/// The most output in one frame.
pub const MAX_FRAME: usize = 64 * 1024;

pub struct Viewer {
    pace: Pace,
    window: Window,
    /// The size that it was last told.
    size: Size,
    /// Whether it has typed Ctrl-C since it was last offered output.
    interrupted: bool,
    /// Only the latest is kept, here and in the two below.
    refusal: Option<String>,
    acknowledgement: Option<u64>,
    notice: Option<String>,
}

/// Something that the client did.
pub enum ViewerEvent<'a> {
    Pong(&'a [u8]),
    TypedCtrlC,
    /// It sent a frame that is refused, for this reason.
    Refused(String),
    /// Its input has been taken up to this offset.
    InputTaken(u64),
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Send {
        message: Message,
        /// Whether a ping must follow, so that the client acknowledges what it has been sent.
        ping_due: bool,
    },
    /// Ask again after a change to the session, after an event, or at this time.
    Wait { until: Option<Instant> },
    /// These are the last messages.
    Finish(Vec<Message>),
}

impl Viewer {
    /// A viewer that already knows the terminal's size, and has its output up to `offset`.
    pub fn new(offset: u64, size: Size, now: Instant) -> Self {
        Self {
            pace: Pace::new(offset),
            window: Window::new(now),
            size,
            interrupted: false,
            refusal: None,
            acknowledgement: None,
            notice: None,
        }
    }

    pub fn handle(&mut self, event: ViewerEvent<'_>, now: Instant) {
        match event {
            ViewerEvent::Pong(payload) => self.window.pong(payload, now),
            ViewerEvent::TypedCtrlC => self.interrupted = true,
            ViewerEvent::Refused(message) => self.refusal = Some(message),
            ViewerEvent::InputTaken(offset) => self.acknowledgement = Some(offset),
        }
    }

    /// Has it told something that a person should know.
    pub fn notify(&mut self, message: String) {
        self.notice = Some(message);
    }

    pub fn ping(&mut self, now: Instant) -> Message {
        Message::Ping(self.window.ping(now).to_vec().into())
    }

    /// How long the program may be held back, if more output would make this viewer miss some.
    pub fn patience(&self, ring: &Ring) -> Option<Duration> {
        self.pace.patience(ring)
    }

    /// The program was held back for this long.
    pub fn waited(&mut self, ring: &Ring, time: Duration) {
        self.pace.waited(ring, time);
    }

    pub fn next(&mut self, view: &mut View<'_>, now: Instant) -> Next {
        if let Some(notice) = self.take_notice(view.size()) {
            return self.send(json(&notice));
        }

        let room = self.window.room(now);
        if room == 0 {
            return self.wait(now);
        }

        let backlog = view.ring().end() - self.pace.offset();
        let wants_to_skip = std::mem::take(&mut self.interrupted) && self.window.is_swamped_by(backlog);
        if wants_to_skip || !view.ring().holds(self.pace.offset()) {
            return self.skip_ahead(view, now);
        }
        if backlog > 0 {
            return self.send_output(view.ring(), room, now);
        }

        match view.end() {
            Some(end) => Next::Finish(last_messages(end)),
            None => self.wait(now),
        }
    }

    /// A text frame that goes ahead of any output, even when the window is full.
    fn take_notice(&mut self, size: Size) -> Option<ServerFrame> {
        if let Some(message) = self.refusal.take() {
            return Some(ServerFrame::Error { message });
        }
        if let Some(input_offset) = self.acknowledgement.take() {
            return Some(ServerFrame::Ack { input_offset });
        }
        if let Some(message) = self.notice.take() {
            return Some(ServerFrame::Notice { message });
        }
        if self.size != size {
            self.size = size;
            return Some(ServerFrame::Resize { cols: size.cols, rows: size.rows });
        }
        None
    }

    fn send_output(&mut self, ring: &Ring, room: u64, now: Instant) -> Next {
        let from = self.pace.offset();
        let bytes = ring.read(from, from + room.min(MAX_FRAME as u64));
        self.pace.sent(bytes.len(), now);
        self.send(Message::Binary(bytes.into()))
    }

    fn skip_ahead(&mut self, view: &mut View<'_>, now: Instant) -> Next {
        let snapshot = view.snapshot();
        self.pace.skipped(snapshot.offset, now);
        self.send(json(&ServerFrame::Snapshot { data: snapshot.data, offset: snapshot.offset }))
    }

    fn send(&mut self, message: Message) -> Next {
        let ping_due = self.window.sent(message.len());
        Next::Send { message, ping_due }
    }

    fn wait(&self, now: Instant) -> Next {
        Next::Wait { until: self.window.first_pong_deadline().filter(|deadline| *deadline > now) }
    }
}

fn last_messages(end: &End) -> Vec<Message> {
    if end.exit.is_none() {
        return vec![closing(close::LOST, "the workspace's pod is stopping")];
    }
    vec![
        json(&ServerFrame::Exit { exit_code: end.exit_code(), signal: end.signal() }),
        closing(close::EXITED, "exited"),
    ]
}
