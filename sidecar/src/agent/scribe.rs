//! Writes a conversation's entries, and keeps count of those that the volume would not take. Every call blocks.
//!
//! The journal calls it from a disk thread. No entry is written while an earlier one is missing without a notice.

use std::collections::VecDeque;
use std::io;

use ptyard_protocol::agent::{Event, GAP};
use ptyard_protocol::limits;
use ptyard_records::history::{Damage, Writer};

use crate::clock::now_ms;

pub struct Scribe {
    writer: Writer,
    /// The entries that were lost since the last notice of that.
    lost: u64,
    /// Ends of turns that are still to be written, since followers wait for them.
    ends: VecDeque<Event>,
    /// Why the history is behind, while it is.
    trouble: Option<String>,
}

impl Scribe {
    pub fn new(writer: Writer) -> Self {
        Self { writer, lost: 0, ends: VecDeque::new(), trouble: None }
    }

    pub fn last_seq(&self) -> u64 {
        self.writer.last()
    }

    pub fn trouble(&self) -> Option<&str> {
        self.trouble.as_deref()
    }

    pub fn take_damage(&mut self) -> Option<Damage> {
        self.writer.take_damage()
    }

    /// Writes the entry of something that does not happen unless this succeeds. Returns its `seq`.
    pub fn offer(&mut self, at_ms: i64, event: Event) -> io::Result<u64> {
        self.catch_up()?;
        Ok(self.writer.append(at_ms, event)?)
    }

    /// Writes the entry of something that has happened.
    pub fn append(&mut self, at_ms: i64, event: Event) -> io::Result<u64> {
        let end = matches!(event, Event::TurnEnded { .. }).then(|| event.clone());
        let result = self.offer(at_ms, event);

        if let Err(error) = &result {
            self.trouble = Some(error.to_string());
            match end {
                Some(end) if self.ends.len() < limits::TURN_IDS => self.ends.push_back(end),
                _ => self.lost += 1,
            }
        }
        result
    }

    /// Writes what is owed for earlier failures.
    pub fn catch_up(&mut self) -> io::Result<()> {
        let Some(cause) = &self.trouble else { return Ok(()) };
        if self.lost > 0 {
            let text = format!("{GAP}: {} of its entries could not be written to the volume: {cause}.", self.lost);
            self.writer.append(now_ms(), Event::Notice { text })?;
            self.lost = 0;
        }
        while let Some(end) = self.ends.front() {
            self.writer.append(now_ms(), end.clone())?;
            self.ends.pop_front();
        }
        self.trouble = None;
        Ok(())
    }

    pub fn check(&mut self) -> io::Result<()> {
        Ok(self.writer.check(now_ms())?)
    }

    pub fn sync(&self) -> io::Result<()> {
        Ok(self.writer.sync()?)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use ptyard_records::history::Reader;

    use super::*;

    #[test]
    fn entries_that_failed_are_noted_and_a_turns_end_is_written_late() {
        let state = tempfile::tempdir().unwrap();
        let folder = state.path().join("a");
        let mut scribe = Scribe::new(Writer::new(folder.clone(), 0));
        let end = Event::TurnEnded { turn: "t".into(), stop_reason: "error".into(), error: None, stderr: None };

        fs::write(&folder, "a file where the folder should be").unwrap();
        assert!(scribe.offer(0, Event::Notice { text: "refused".into() }).is_err());
        assert_eq!(scribe.trouble(), None);
        assert!(scribe.append(0, Event::Notice { text: "lost".into() }).is_err());
        assert!(scribe.append(0, end.clone()).is_err());
        fs::remove_file(&folder).unwrap();
        scribe.catch_up().unwrap();

        let entries = Reader::new(folder, 0).read(10, 0).unwrap().entries;
        let [notice, last] = &entries[..] else { panic!("{entries:?}") };
        assert!(matches!(&notice.event, Event::Notice { text } if text.contains("1 of its entries could not be")));
        assert_eq!(last.event, end);
        assert_eq!(scribe.trouble(), None);
    }
}
