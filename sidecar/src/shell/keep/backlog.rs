//! What of one session is not on the volume yet, and how soon it should get there. There is no I/O here, and no clock.
//!
//! A batch is whatever the ring holds beyond what was written. So of a flood only the end is written, once a second.

use std::fmt::Write;

use ptyard_protocol::attach::Size;
use ptyard_protocol::limits;
use ptyard_records::output::{Checkpoint, REDRAW_BYTES, Writer};
use ptyard_terminal::{Ring, Snapshot, Terminal};

/// The stored screen must stay within the stored output, which is twice as long.
const CHECKPOINT_EVERY: u64 = limits::RING as u64 / 2;
/// The first try may only find out that the files were removed.
const TRIES_AT_END: u8 = 2;

/// A session only ever moves down this list: what it printed while in memory only stays in its ring and on its screen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keeping {
    OnVolume,
    InMemoryOnly,
    /// Its Shell is being deleted.
    Discarded,
}

/// When the next batch should be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    /// There is nothing to write at present.
    Nothing,
    /// Once more output has had time to gather.
    Soon,
    Now,
    /// After a while, since the last write failed.
    Retry,
    /// There never will be anything.
    Never,
}

pub struct Backlog {
    keeping: Keeping,
    /// The offset up to which output is on the volume.
    written: u64,
    checkpoint_offset: u64,
    /// Whether the screen has changed in a way that the output does not show.
    needs_checkpoint: bool,
    is_failing: bool,
    /// Once the session has ended, how many tries are still made with no pause.
    tries_left: Option<u8>,
    /// Whether its Shell has let go of it.
    is_retired: bool,
    is_stored: bool,
}

/// What is written in one step.
pub struct Batch {
    offset: u64,
    bytes: Vec<u8>,
    size: Size,
    checkpoint: Option<Checkpoint>,
}

impl Batch {
    /// How many bytes it brings to the disk.
    pub fn weight(&self) -> usize {
        let end = self.offset + self.bytes.len() as u64;
        let output = if self.is_last() { end.min(limits::RING as u64) as usize } else { self.bytes.len() };
        output + self.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.redraw.len())
    }

    pub fn is_last(&self) -> bool {
        self.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.is_last)
    }

    /// It blocks.
    pub fn write(self, writer: &mut Writer) -> Result<(), ptyard_records::Error> {
        writer.append(self.offset, self.size, &self.bytes)?;
        match &self.checkpoint {
            Some(checkpoint) => writer.save(checkpoint),
            None => Ok(()),
        }
    }
}

impl Backlog {
    pub fn new(keeping: Keeping) -> Self {
        Self {
            keeping,
            written: 0,
            checkpoint_offset: 0,
            needs_checkpoint: false,
            is_failing: false,
            tries_left: None,
            is_retired: false,
            is_stored: false,
        }
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    pub fn has_ended(&self) -> bool {
        self.tries_left.is_some()
    }

    /// Whether the session has ended, and the volume has all that is kept of it.
    pub fn is_stored(&self) -> bool {
        self.is_stored
    }

    /// Whether what is unwritten can be expected to reach the volume.
    pub fn is_draining(&self) -> bool {
        self.keeping == Keeping::OnVolume && !self.is_failing && !self.is_stored
    }

    pub fn due(&self, ring: &Ring) -> Due {
        let is_given_up = self.is_retired && (self.keeping != Keeping::OnVolume || self.tries_left == Some(0));
        if self.is_stored || is_given_up || self.keeping == Keeping::Discarded {
            return Due::Never;
        }
        if self.keeping == Keeping::InMemoryOnly {
            return Due::Nothing;
        }

        let unwritten = ring.end() - self.written;
        let is_squeezed = ring.limit() < ring.capacity();
        match self.tries_left {
            Some(0) => Due::Retry,
            Some(_) => Due::Now,
            None if self.is_failing => Due::Retry,
            None if is_squeezed && unwritten > ring.limit() as u64 / 4 => Due::Now,
            None if unwritten > 0 || self.needs_checkpoint => Due::Soon,
            None => Due::Nothing,
        }
    }

    pub fn keeping_changed(&mut self, keeping: Keeping) {
        self.keeping = self.keeping.max(keeping);
    }

    /// It was resized, or given an earlier session's text.
    pub fn screen_changed(&mut self) {
        self.needs_checkpoint = true;
    }

    /// Calling this again makes a session that has failed to be stored try again at once.
    pub fn session_ended(&mut self) {
        self.tries_left = Some(TRIES_AT_END);
    }

    pub fn retired(&mut self) {
        self.is_retired = true;
    }

    /// The caller must say what became of it before it takes another.
    pub fn take_batch(&mut self, terminal: &mut Terminal) -> Option<Batch> {
        let ring = terminal.ring();
        if matches!(self.due(ring), Due::Nothing | Due::Never) {
            return None;
        }

        let offset = self.written.max(ring.start());
        let end = ring.end();
        let mut batch = Batch { offset, bytes: ring.read(offset, end), size: terminal.size(), checkpoint: None };

        let is_out_of_reach = offset > self.written || end - self.checkpoint_offset >= CHECKPOINT_EVERY;
        if self.needs_checkpoint || self.has_ended() || is_out_of_reach {
            batch.checkpoint = Some(checkpoint(terminal, self.has_ended()));
            self.checkpoint_offset = end;
            self.needs_checkpoint = false;
        }
        Some(batch)
    }

    pub fn batch_written(&mut self, written: u64, was_last: bool) {
        self.written = written;
        self.is_failing = false;
        self.is_stored = was_last;
    }

    pub fn batch_failed(&mut self, written: u64) {
        self.written = written;
        self.is_failing = true;
        self.needs_checkpoint = true;
        self.tries_left = self.tries_left.map(|tries| tries.saturating_sub(1));
    }
}

fn checkpoint(terminal: &mut Terminal, is_last: bool) -> Checkpoint {
    let snapshot = (!terminal.has_heavy_colours()).then(|| terminal.snapshot());
    let snapshot = snapshot.filter(|snapshot| snapshot.data.len() <= REDRAW_BYTES);
    let snapshot = snapshot.unwrap_or_else(|| plain_snapshot(terminal));

    // A character that was begun is never finished now.
    let offset = if is_last { terminal.ring().end() } else { snapshot.offset };
    Checkpoint { size: terminal.size(), offset, redraw: snapshot.data, is_last }
}

/// Draws the screen's text alone, for one whose colours take too much room.
fn plain_snapshot(terminal: &mut Terminal) -> Snapshot {
    let screen = terminal.screen();
    let mut redraw = String::from(if screen.alternate { "\x1b[?1049h" } else { "" });
    redraw.push_str(&screen.text.trim_end_matches('\n').replace('\n', "\r\n"));
    redraw.truncate(redraw.floor_char_boundary(REDRAW_BYTES - 32));

    let _ = write!(redraw, "\x1b[{};{}H", screen.cursor_row + 1, screen.cursor_col + 1);
    Snapshot { data: redraw, offset: screen.offset }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(output: impl AsRef<[u8]>) -> Terminal {
        let mut terminal = Terminal::new(Size::default());
        terminal.print(output.as_ref(), &mut Vec::new());
        terminal
    }

    #[test]
    fn nothing_is_due_until_there_is_output_and_after_it_is_written() {
        let mut backlog = Backlog::new(Keeping::OnVolume);
        assert_eq!(backlog.due(printed("").ring()), Due::Nothing);

        let mut terminal = printed("hello");
        assert_eq!(backlog.due(terminal.ring()), Due::Soon);

        let batch = backlog.take_batch(&mut terminal).unwrap();
        assert_eq!(batch.bytes, b"hello");
        assert_eq!(batch.checkpoint, None);

        backlog.batch_written(5, false);
        assert_eq!(backlog.due(terminal.ring()), Due::Nothing);
    }

    #[test]
    fn of_a_flood_only_the_end_is_written_with_the_screen_and_only_a_squeezed_ring_hurries() {
        let mut backlog = Backlog::new(Keeping::OnVolume);
        let mut terminal = printed("y\r\n".repeat(limits::RING));
        assert_eq!(backlog.due(terminal.ring()), Due::Soon);

        terminal.limit_ring(64 * 1024);
        assert_eq!(backlog.due(terminal.ring()), Due::Now);

        let batch = backlog.take_batch(&mut terminal).unwrap();
        assert_eq!(batch.offset, 2 * limits::RING as u64);
        assert_eq!(batch.bytes.len(), limits::RING);
        assert!(!batch.checkpoint.unwrap().is_last);
    }

    #[test]
    fn a_failing_volume_is_tried_again_later_and_at_the_end_and_not_for_a_retired_session() {
        let mut backlog = Backlog::new(Keeping::OnVolume);
        let terminal = printed("hello");
        let ring = terminal.ring();
        backlog.batch_failed(0);
        assert_eq!(backlog.due(ring), Due::Retry);
        assert!(!backlog.is_draining());

        backlog.session_ended();
        for expected in [Due::Now, Due::Now, Due::Retry] {
            assert_eq!(backlog.due(ring), expected);
            backlog.batch_failed(0);
        }

        backlog.retired();
        assert_eq!(backlog.due(ring), Due::Never);
    }

    #[test]
    fn output_that_was_ever_kept_in_memory_only_or_discarded_is_never_taken() {
        let mut terminal = printed("secret");
        let mut backlog = Backlog::new(Keeping::InMemoryOnly);
        backlog.keeping_changed(Keeping::OnVolume);
        backlog.session_ended();
        assert!(backlog.take_batch(&mut terminal).is_none());

        backlog.keeping_changed(Keeping::Discarded);
        backlog.keeping_changed(Keeping::OnVolume);
        assert!(backlog.take_batch(&mut terminal).is_none());
    }

    #[test]
    fn a_screen_with_too_many_colours_is_stored_as_its_text() {
        let size = Size { cols: 500, rows: 200 };
        let mut terminal = Terminal::new(size);
        let cells: String = (0..99_000).map(|cell| format!("\x1b[38;2;100;100;{}mx", cell % 256)).collect();
        terminal.print(cells.as_bytes(), &mut Vec::new());

        let Checkpoint { offset, redraw, .. } = checkpoint(&mut terminal, true);

        assert!(redraw.len() <= REDRAW_BYTES);
        let snapshot = Snapshot { data: redraw, offset };
        assert_eq!(Terminal::restore(size, offset, &[], Some(&snapshot)).screen(), terminal.screen());
    }
}
