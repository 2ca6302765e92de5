//! The clients attached to one session: how each begins, whose input counts, and how long output waits for them.
//!
//! `Session` owns this. The attach route admits at most `limits::CLIENTS`.

use std::collections::BTreeMap;
use std::time::Duration;

use ptyard_protocol::attach::{ServerFrame, Size};
use ptyard_terminal::Ring;
use tokio::time::Instant;

use super::pacing::SharedPatience;
use super::typists::{ConnectionId, Typists};
use super::view::View;
use super::viewer::{Viewer, ViewerEvent};

/// Counted input is acknowledged each time that it passes a multiple of this.
const ACKNOWLEDGE_EVERY: u64 = 64 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ViewerId(u64);

#[derive(Default)]
pub struct Viewers {
    /// Boxed, since the map makes room for eleven entries at a time.
    attached: BTreeMap<ViewerId, Box<Attached>>,
    typists: Typists,
    shared_patience: SharedPatience,
    /// What every viewer is told once, also one that joins later.
    notice: Option<String>,
}

struct Attached {
    viewer: Viewer,
    /// Present if its input is counted.
    typist: Option<ConnectionId>,
}

#[derive(Default)]
pub struct JoinRequest<'a> {
    /// Where it would like output to go on.
    pub offset: Option<u64>,
    /// The name under which its input is counted.
    pub client_id: Option<&'a str>,
    /// Whether it has been attached to this session before.
    pub resumes: bool,
}

pub struct Joined {
    pub id: ViewerId,
    /// The frames to send first: `hello`, and a snapshot unless output goes on where the client asked.
    pub opening: Vec<ServerFrame>,
}

/// What becomes of a viewer's input.
#[derive(Debug, PartialEq, Eq)]
pub enum Admission {
    Accepted,
    /// Accepted, and the viewer now has an `ack` to be sent.
    AcknowledgementDue,
    /// The client has connected again and will resend this input, so it must not be typed.
    Replaced,
}

impl Viewers {
    pub fn count(&self) -> usize {
        self.attached.len()
    }

    pub fn get(&mut self, id: ViewerId) -> Option<&mut Viewer> {
        Some(&mut self.attached.get_mut(&id)?.viewer)
    }

    pub fn join(&mut self, session_id: &str, request: &JoinRequest<'_>, view: &mut View<'_>, now: Instant) -> Joined {
        let typist = request.client_id.map(|name| self.typists.connect(name, request.resumes));
        let size @ Size { cols, rows } = view.size();
        let input_offset = typist.map(|typist| typist.taken);
        let hello = |offset| ServerFrame::Hello { session_id: session_id.into(), offset, cols, rows, input_offset };

        let mut opening = Vec::new();
        let offset = match request.offset {
            Some(offset) if view.ring().holds(offset) => {
                opening.push(hello(offset));
                offset
            }
            _ => {
                let snapshot = view.snapshot();
                opening.push(hello(snapshot.offset));
                opening.push(ServerFrame::Snapshot { data: snapshot.data, offset: snapshot.offset });
                snapshot.offset
            }
        };

        let id = ViewerId(self.attached.keys().next_back().map_or(0, |last| last.0 + 1));
        let mut viewer = Viewer::new(offset, size, now);
        if let Some(notice) = &self.notice {
            viewer.notify(notice.clone());
        }
        let attached = Attached { viewer, typist: typist.map(|typist| typist.id) };
        self.attached.insert(id, Box::new(attached));
        Joined { id, opening }
    }

    /// Returns whether it is news. Viewers are sent an empty notice when the last one no longer holds.
    pub fn notice_changed(&mut self, notice: Option<String>) -> bool {
        if self.notice == notice {
            return false;
        }
        for attached in self.attached.values_mut() {
            attached.viewer.notify(notice.clone().unwrap_or_default());
        }
        self.notice = notice;
        true
    }

    pub fn leave(&mut self, id: ViewerId) {
        if let Some(typist) = self.attached.remove(&id).and_then(|attached| attached.typist) {
            self.typists.disconnect(typist);
        }
    }

    pub fn count_input(&mut self, id: ViewerId, length: usize, now: Instant) -> Admission {
        let Some(attached) = self.attached.get_mut(&id) else { return Admission::Replaced };
        let Some(typist) = attached.typist else { return Admission::Accepted };
        let Some(total) = self.typists.take(typist, length) else { return Admission::Replaced };

        let before = total - length as u64;
        if total / ACKNOWLEDGE_EVERY == before / ACKNOWLEDGE_EVERY {
            return Admission::Accepted;
        }
        attached.viewer.handle(ViewerEvent::InputTaken(total), now);
        Admission::AcknowledgementDue
    }

    /// How long the program may be held back, if more output would make a viewer miss some.
    pub fn patience(&self, ring: &Ring) -> Option<Duration> {
        let wanted = self.attached.values().filter_map(|attached| attached.viewer.patience(ring)).max()?;
        let allowed = wanted.min(self.shared_patience.left(ring));
        (!allowed.is_zero()).then_some(allowed)
    }

    /// The program was held back for this long.
    pub fn waited(&mut self, ring: &Ring, time: Duration) {
        self.shared_patience.waited(ring, time);
        for attached in self.attached.values_mut() {
            attached.viewer.waited(ring, time);
        }
    }
}

#[cfg(test)]
mod tests;
