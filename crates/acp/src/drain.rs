//! Tells a conversation's readers, once, that its turn holds back a drain of the pod's node.

use jiff::Timestamp;
use ptyard_protocol::agent::Event;
use ptyard_protocol::link::Drain;

#[derive(Default)]
pub(crate) struct DrainNotice {
    is_given: bool,
}

impl DrainNotice {
    /// The entry to append, if one is due. A drain that is called off and begins again is another.
    pub fn due(&mut self, drain: Option<Drain>, has_turn: bool) -> Option<Event> {
        let Some(drain) = drain else {
            self.is_given = false;
            return None;
        };
        if self.is_given || !has_turn {
            return None;
        }
        self.is_given = true;

        let deadline = Timestamp::from_second(drain.deadline_ms / 1000).unwrap_or(Timestamp::MAX);
        let text = format!(
            "This workspace's node is being drained. The drain is waiting for running work until {deadline}; a turn \
             that is still going then is lost."
        );
        Some(Event::Notice { text })
    }
}
