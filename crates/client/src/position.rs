//! How far a history has been read, for readers that make more than one call.
//!
//! A pod and the archive number entries alike only until a history starts over. So when the one takes over from the
//! other, a reader goes on only if both have the same entry at its position.

use ptyard_protocol::ApiError;
use ptyard_protocol::agent::{Entry, HistoryPage, HistoryQuery};
use ptyard_protocol::routes::Operation;

use crate::endpoint::Endpoint;
use crate::error::Result;
use crate::sourced::Sourced;

pub(crate) struct Position {
    seq: u64,
    /// The entry with that `seq`, if it has been seen.
    entry: Option<Entry>,
    /// Whether the last answer was the archive's. Nothing before the first.
    is_archived: Option<bool>,
}

impl Position {
    pub fn new(seq: u64) -> Self {
        Self { seq, entry: None, is_archived: None }
    }

    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// Where to open a stream. The first starts one entry early, to learn the entry at this position.
    pub fn stream_start(&self) -> u64 {
        if self.is_archived.is_none() { self.seq.saturating_sub(1) } else { self.seq }
    }

    /// Returns whether the entry is new to the reader.
    pub fn advance(&mut self, entry: &Entry) -> bool {
        let is_new = entry.seq > self.seq;
        if entry.seq >= self.seq {
            self.seq = entry.seq;
            self.entry = Some(entry.clone());
        }
        is_new
    }

    /// Fails unless this answer's entries go on from here.
    pub async fn accept<T>(&mut self, endpoint: &Endpoint, answer: &Sourced<T>) -> Result<()> {
        let is_archived = answer.archived.is_some();

        if self.needs_check(is_archived) {
            let query = HistoryQuery { after: Some(self.seq - 1), limit: Some(1), follow: false };
            let page: HistoryPage = endpoint.get_json(Operation::ConversationHistory, &query).await?;
            self.check(page.entries.first())?;
        }
        self.is_archived = Some(is_archived);
        Ok(())
    }

    fn needs_check(&self, is_archived: bool) -> bool {
        self.seq > 0 && self.is_archived.is_some_and(|was_archived| was_archived != is_archived)
    }

    fn check(&self, found: Option<&Entry>) -> Result<()> {
        if found.is_some() && found == self.entry.as_ref() {
            return Ok(());
        }
        let message = format!(
            "the pod and the archive differ at entry {}, as they do once a history has started over; read it again from its start",
            self.seq
        );
        Err(ApiError::conflict(message).into())
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::agent::Event;

    use super::*;

    fn entry(seq: u64, turn: &str) -> Entry {
        Entry { seq, at_ms: 0, event: Event::TurnStarted { turn: turn.into() } }
    }

    #[test]
    fn the_first_stream_learns_the_entry_at_the_position_without_repeating_it() {
        let mut position = Position::new(2);
        assert_eq!(position.stream_start(), 1);

        position.is_archived = Some(false);
        assert!(!position.advance(&entry(2, "a")));
        assert!(position.check(Some(&entry(2, "a"))).is_ok());

        assert!(position.advance(&entry(3, "b")));
        assert_eq!(position.stream_start(), 3);
    }

    #[test]
    fn another_source_must_have_the_same_entry() {
        let mut position = Position::new(0);
        position.is_archived = Some(false);
        assert!(!position.needs_check(true));

        position.advance(&entry(2, "new"));
        assert!(!position.needs_check(false));
        assert!(position.needs_check(true));

        for found in [Some(entry(2, "old")), Some(entry(5, "new")), None] {
            assert!(!position.check(found.as_ref()).unwrap_err().is_transient(), "{found:?}");
        }
    }
}
