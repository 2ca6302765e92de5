//! Reads a conversation's history off the terminals' thread, in little memory. The format is in
//! [`ptyard_records::history`].
//!
//! A long entry comes abridged, so whatever is made from entries must leave through [`Reader::pieces`].

use std::io;

use ptyard_protocol::agent::Entry;
use ptyard_records::history::{self, Page};

use super::journal::Journal;
use super::memory::Permit;
use super::pieces::Pieces;
use crate::disk;

/// Reads on from where it stopped. A follower costs one position, however far behind it is.
#[derive(Clone)]
pub struct Reader {
    position: history::Reader,
    journal: Journal,
    /// Whether its last read found nothing, so that only the journal can have added to the history since.
    is_at_end: bool,
}

impl Reader {
    /// Reads the entries whose `seq` is greater than `after`.
    pub fn new(journal: Journal, after: u64) -> Self {
        Self { position: history::Reader::new(journal.folder().into(), after), journal, is_at_end: false }
    }

    /// A reader of the same history, for the entries whose `seq` is greater than `after`.
    pub fn moved_to(self, after: u64) -> Self {
        Self::new(self.journal, after)
    }

    /// The `seq` of the last entry read.
    pub fn after(&self) -> u64 {
        self.position.after()
    }

    /// The next entries; none at the end. If the wait is given up, no entry has been consumed.
    pub async fn read(&mut self, limit: usize) -> io::Result<Vec<Entry>> {
        Ok(self.read_page(limit).await?.entries)
    }

    /// [`Self::read`], with the size of the entries.
    pub async fn read_page(&mut self, limit: usize) -> io::Result<Page> {
        let last_seq = self.journal.last_seq();
        if self.is_at_end && self.after() >= last_seq {
            return Ok(Page::default());
        }

        let mut page = self.read_any_length(limit).await?;
        if page.entries.is_empty() && (self.after() < last_seq || !page.damage.is_empty()) {
            // The history's end has been removed or damaged, and the writer has not noticed yet.
            self.journal.check().await;
            page = self.read_any_length(limit).await?;
        }
        self.is_at_end = page.entries.is_empty();
        Ok(page)
    }

    /// JSON that was made from this history's entries, as it is to be sent.
    pub fn pieces(&self, json: String) -> Pieces {
        Pieces::with_excerpts(json, self.journal.folder())
    }

    async fn read_any_length(&mut self, limit: usize) -> io::Result<Page> {
        let mut page = self.read_once(limit, 0, None).await?;
        while page.entries.is_empty()
            && let Some(room) = page.needs_room
        {
            let permit = self.journal.memory().parse(room).await;
            page = self.read_once(limit, room, Some(permit)).await?;
        }
        Ok(page)
    }

    async fn read_once(&mut self, limit: usize, room: usize, permit: Option<Permit>) -> io::Result<Page> {
        let mut position = self.position.clone();
        let read = move || {
            let _permit = permit;
            position.read(limit, room).map(|page| (position, page))
        };
        let (position, page) = disk::run(read).await?;

        self.position = position;
        for damage in &page.damage {
            self.journal.report_damage(damage.clone());
        }
        Ok(page)
    }
}
