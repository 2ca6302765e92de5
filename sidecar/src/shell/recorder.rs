//! Copies a session's output from its ring to a recording. It follows behind, so a slow disk delays nobody.
//!
//! A Shell starts one recorder for each session that is recorded. [`Cursor`] decides what to write, with no I/O. Where
//! output could not be recorded, the recording gets a marker and a redraw, so that it never has a gap in silence.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::attach::Size;
use ptyard_records::cast::{self, Event, Opening, SEGMENT_BYTES, Writer};
use ptyard_terminal::{Ring, utf8};
use tokio::sync::watch;
use tokio::time::timeout;

use super::keeper::Earlier;
use super::output_hold::OutputHold;
use super::session::Session;
use super::view::View;
use crate::clock::now_ms;
use crate::disk;

/// The most output in one event.
const EVENT_BYTES: u64 = 256 * 1024;
/// How far a segment may outgrow its size while the recorder catches up. The next can only begin at the ring's end.
const SLACK_BYTES: u64 = 2 * 1024 * 1024;
/// How long it pauses after a failed write, as on a full volume.
const RETRY: Duration = Duration::from_secs(5);
const GAP_MARKER: &str = "ptyard: output is missing here";

/// How far a recording has come, as an offset, once it has begun. It closes when the recording is complete.
pub type Progress = watch::Receiver<Option<u64>>;

/// Records a session until it ends.
pub fn start(session: Arc<Session>, folder: PathBuf, earlier: Earlier) -> Progress {
    let (report, progress) = watch::channel(None);
    let size = session.read(|view| view.size());
    let hold = OutputHold::new(&session);

    tokio::spawn(async move {
        let _hold = hold;
        let session_id = session.id.clone();
        let mut writer = Writer::new(folder.clone(), session.id.clone(), now_ms());
        let writer = disk::run(move || {
            cast::prune(&folder, &earlier.ids(&folder, &session_id));
            // If this fails, the first batch tries again.
            let _ = writer.begin_segment(Duration::ZERO, Opening { size, redraw: None, seamless: true });
            writer
        })
        .await;
        report.send_replace(Some(0));

        let cursor = Cursor { offset: 0, size, last_write_failed: writer.segment_length().is_none() };
        record(&session, cursor, writer, report).await;
    });
    progress
}

async fn record(session: &Session, mut cursor: Cursor, mut writer: Writer, report: watch::Sender<Option<u64>>) {
    let mut is_last_try = false;
    while let Some(batch) = next_batch(session, &mut cursor, writer.segment_length()).await {
        let at = session.started.elapsed();
        let (returned, written) = disk::run(move || {
            let written = batch.write(at, &mut writer);
            (writer, written)
        })
        .await;
        writer = returned;

        if let Err(error) = &written
            && !cursor.last_write_failed
        {
            eprintln!("cannot record session {}: {error}", session.id);
        }
        cursor.last_write_failed = written.is_err();
        report.send_replace(Some(cursor.offset));

        if written.is_ok() {
            is_last_try = false;
        } else if is_last_try {
            return;
        } else {
            // A session that has ended gets one more try, at once.
            is_last_try = timeout(RETRY, session.ended()).await.is_ok();
        }
    }
}

/// Waits for something to write. Nothing once the session has ended and all of it is written.
async fn next_batch(session: &Session, cursor: &mut Cursor, segment_length: Option<u64>) -> Option<Batch> {
    session
        .until(|view| match cursor.advance(view, segment_length) {
            Some(batch) => Some(Some(batch)),
            None if view.has_ended() => Some(None),
            None => None,
        })
        .await
}

/// What is written in one step.
#[derive(Debug, Default, PartialEq)]
struct Batch {
    events: Vec<Event>,
    /// Begins the next segment, after the events.
    opening: Option<Opening>,
}

impl Batch {
    fn write(self, at: Duration, writer: &mut Writer) -> Result<(), ptyard_records::Error> {
        writer.append(at, &self.events)?;
        match self.opening {
            Some(opening) => writer.begin_segment(at, opening),
            None => Ok(()),
        }
    }
}

/// How much of a terminal the recording has been given.
struct Cursor {
    offset: u64,
    size: Size,
    last_write_failed: bool,
}

impl Cursor {
    /// What to write next, if there is anything. `segment_length` is that of the open segment, if one has begun.
    fn advance(&mut self, view: &mut View<'_>, segment_length: Option<u64>) -> Option<Batch> {
        let size = view.size();
        let backlog = view.ring().whole_end().saturating_sub(self.offset);
        if backlog == 0 && size == self.size && !self.last_write_failed {
            return None;
        }

        let length = segment_length.unwrap_or(0);
        let is_behind = backlog > EVENT_BYTES;
        let is_out_of_slack = is_behind && length >= SEGMENT_BYTES + SLACK_BYTES;
        let has_gap = self.last_write_failed || !view.ring().holds(self.offset) || is_out_of_slack;

        let mut batch = Batch::default();
        if has_gap {
            batch.events.push(Event::Marker(GAP_MARKER));
        }
        if has_gap || size != self.size {
            batch.events.push(Event::Resize(size));
            self.size = size;
        }
        if !has_gap && backlog > 0 {
            batch.events.push(Event::Output(self.read(view.ring(), backlog)));
        }

        // A redraw shows the ring's end, so a full segment stays open until the recording has reached that.
        let reaches_end = has_gap || !is_behind;
        if segment_length.is_none() || (length >= SEGMENT_BYTES && reaches_end) {
            batch.opening = Some(Opening { size, redraw: Some(self.redraw(view)), seamless: !has_gap });
        } else if has_gap {
            batch.events.push(Event::Output(self.redraw(view)));
        }
        Some(batch)
    }

    /// Takes one event's worth of the backlog, without splitting a character.
    fn read(&mut self, ring: &Ring, backlog: u64) -> String {
        let mut bytes = ring.read(self.offset, self.offset + backlog.min(EVENT_BYTES));
        if backlog > EVENT_BYTES {
            bytes.truncate(bytes.len() - utf8::unfinished(&bytes));
        }
        self.offset += bytes.len() as u64;
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Takes the screen as it is now, in place of any output that has not been read.
    fn redraw(&mut self, view: &mut View<'_>) -> String {
        let snapshot = view.snapshot();
        self.offset = self.offset.max(snapshot.offset);
        snapshot.data
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::limits;
    use ptyard_terminal::Terminal;
    use tokio::time::Instant;

    use super::*;

    const SIZE: Size = Size { cols: 80, rows: 24 };
    const EMPTY_SEGMENT: Option<u64> = Some(0);

    fn cursor() -> Cursor {
        Cursor { offset: 0, size: SIZE, last_write_failed: false }
    }

    fn printed(output: impl AsRef<[u8]>) -> Terminal {
        let mut terminal = Terminal::new(SIZE);
        terminal.print(output.as_ref(), &mut Vec::new());
        terminal
    }

    fn view(terminal: &mut Terminal) -> View<'_> {
        View::new(terminal, Instant::now(), None)
    }

    fn only(events: impl Into<Vec<Event>>) -> Option<Batch> {
        Some(Batch { events: events.into(), opening: None })
    }

    fn gap(terminal: &mut Terminal) -> Option<Batch> {
        only([Event::Marker(GAP_MARKER), Event::Resize(SIZE), Event::Output(terminal.snapshot().data)])
    }

    #[test]
    fn output_and_resizes_are_recorded_once() {
        let mut terminal = printed("hello");
        let mut cursor = cursor();
        let wider = Size { cols: 100, ..SIZE };
        terminal.resize(wider);

        let batch = cursor.advance(&mut view(&mut terminal), EMPTY_SEGMENT);

        assert_eq!(batch, only([Event::Resize(wider), Event::Output("hello".into())]));
        assert_eq!(cursor.advance(&mut view(&mut terminal), EMPTY_SEGMENT), None);
    }

    #[test]
    fn no_character_is_split_between_events() {
        let filler = "x".repeat(EVENT_BYTES as usize - 1);
        let mut terminal = printed(format!("{filler}世"));
        terminal.print(&"界".as_bytes()[..1], &mut Vec::new());
        let mut cursor = cursor();

        assert_eq!(cursor.advance(&mut view(&mut terminal), EMPTY_SEGMENT), only([Event::Output(filler)]));
        assert_eq!(cursor.advance(&mut view(&mut terminal), EMPTY_SEGMENT), only([Event::Output("世".into())]));
        assert_eq!(cursor.advance(&mut view(&mut terminal), EMPTY_SEGMENT), None);
    }

    #[test]
    fn output_that_left_the_ring_is_marked_and_the_screen_redrawn() {
        let mut terminal = printed("y\r\n".repeat(limits::RING / 2));
        let mut cursor = cursor();

        assert_eq!(cursor.advance(&mut view(&mut terminal), EMPTY_SEGMENT), gap(&mut terminal));
        assert_eq!(cursor.advance(&mut view(&mut terminal), EMPTY_SEGMENT), None);
    }

    #[test]
    fn a_failed_write_is_marked_and_the_screen_redrawn() {
        let mut terminal = printed("lost");
        let mut cursor = Cursor { offset: 4, last_write_failed: true, ..cursor() };

        assert_eq!(cursor.advance(&mut view(&mut terminal), EMPTY_SEGMENT), gap(&mut terminal));
    }

    #[test]
    fn a_full_segment_is_closed_once_the_recording_has_caught_up() {
        let mut terminal = printed("y\r\n".repeat(EVENT_BYTES as usize / 2));
        let mut cursor = cursor();

        let behind = cursor.advance(&mut view(&mut terminal), Some(SEGMENT_BYTES)).unwrap();
        let caught_up = cursor.advance(&mut view(&mut terminal), Some(SEGMENT_BYTES)).unwrap();

        assert_eq!(behind.opening, None);
        assert_eq!(
            caught_up.opening,
            Some(Opening { size: SIZE, redraw: Some(terminal.snapshot().data), seamless: true })
        );
    }

    #[test]
    fn a_segment_that_is_out_of_slack_is_closed_with_a_gap() {
        let mut terminal = printed("y\r\n".repeat(EVENT_BYTES as usize / 2));

        let batch = cursor().advance(&mut view(&mut terminal), Some(SEGMENT_BYTES + SLACK_BYTES)).unwrap();

        assert_eq!(batch.events, [Event::Marker(GAP_MARKER), Event::Resize(SIZE)]);
        assert_eq!(
            batch.opening,
            Some(Opening { size: SIZE, redraw: Some(terminal.snapshot().data), seamless: false })
        );
    }
}
