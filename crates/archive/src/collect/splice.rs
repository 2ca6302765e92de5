//! Joins a sidecar's history to the archive's, which only grows. No I/O.
//!
//! Ordinarily the sidecar still has the archive's last entry, and later ones keep their `seq`. Otherwise:
//!
//! | The sidecar has | The archive gets |
//! | --- | --- |
//! | A hole in its numbers | A notice, with the first missing `seq` |
//! | An entry that no client could parse | A notice in its place |
//! | Neither that entry nor any new one | One notice, since it may have had later ones |
//! | Other entries under numbers that are taken | A notice, and then those entries, numbered on from it |

use ptyard_protocol::agent::{Entry, Event, GAP};
use ptyard_protocol::limits;
use ptyard_protocol::records::ConversationRecords;

use crate::format::{Cursor, Line, TurnEvent, digest};
use crate::json::outline;
use crate::messages::Append;

/// The most that is kept of a turn's error, or of the agent's stderr with it. The history's entry has all of it.
pub const TURN_TEXT_BYTES: usize = 16 * 1024;

// Each of these follows `GAP` and a colon.
const STARTED_OVER: &str = "it starts over here, because the workspace's volume is new or has lost its end. \
    The agent may not remember what came before.";
const LOST_END: &str = "the workspace's volume is new or has lost its end. \
    Any later entries were lost before they could be archived.";
const UNREADABLE: &str = "entries here could not be read, and were lost before they could be archived.";

/// Whether a sidecar's history goes on from the archive's, given its first entry at or after the cursor.
pub fn follows(cursor: &Cursor, first: Option<&Line<'_>>) -> bool {
    cursor.last == 0 || first.is_some_and(|line| line.seq > cursor.source || digest(line.json) == cursor.digest)
}

/// Reads a history that does not follow the archive's from its start, to find where the two part.
pub struct Search<'a> {
    cursor: &'a Cursor,
    origin: Option<String>,
    /// The last entry that the archive has already.
    shared: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Finding {
    /// What follows this `seq` is another history.
    StartsOver { base: u64, origin: String },
    /// The sidecar has only lost entries, and goes on counting after them.
    GoesOn,
}

impl<'a> Search<'a> {
    pub fn new(cursor: &'a Cursor) -> Self {
        Self { cursor, origin: None, shared: 0 }
    }

    /// Takes the next entry. `None` until it can tell.
    pub fn read(&mut self, line: &Line<'_>) -> Option<Finding> {
        if line.seq > self.cursor.source {
            return Some(Finding::GoesOn);
        }
        let origin = self.origin.get_or_insert_with(|| digest(line.json));
        let entry = outline(line.json, TURN_TEXT_BYTES)?;

        match entry.event {
            // After a node's crash, or from a snapshot, a volume has the start of the same history.
            _ if *origin == self.cursor.origin && entry.at_ms <= self.cursor.at_ms => {
                self.shared = line.seq;
                None
            }
            // A sidecar puts these in the place of entries that it has lost.
            Event::Notice { .. } => None,
            _ => Some(Finding::StartsOver { base: self.shared, origin: origin.clone() }),
        }
    }
}

/// Makes the archive's next entries.
pub struct Splice {
    append: Append,
    entries: Vec<u8>,
    /// Whether the next entry is the first of a history that has started over.
    starts_over: bool,
}

/// What to send.
pub struct Batch {
    pub append: Append,
    /// One a line.
    pub entries: Vec<u8>,
}

impl Splice {
    pub fn after(cursor: Cursor) -> Self {
        Self {
            append: Append { after: cursor.last, cursor, ..Append::default() },
            entries: Vec::new(),
            starts_over: false,
        }
    }

    pub fn starting_over(cursor: Cursor, base: u64, origin: String) -> Self {
        Self { starts_over: true, ..Self::after(Cursor { source: base, base, origin, ..cursor }) }
    }

    /// For a sidecar that has nothing to join to the archive's history. `None` if that ends in the notice already.
    pub fn lost_end(cursor: Cursor) -> Option<Batch> {
        if cursor.break_seq == cursor.last {
            return None;
        }

        let at_ms = cursor.at_ms;
        let mut splice = Self::after(Cursor { base: cursor.source, ..cursor });
        splice.mark_break(at_ms, LOST_END);
        splice.finish(None)
    }

    /// The sidecar's `seq` that it has reached.
    pub fn position(&self) -> u64 {
        self.append.cursor.source
    }

    /// Takes the sidecar's next entry. Those up to its position are ignored.
    pub fn push(&mut self, line: &Line<'_>) {
        if line.seq <= self.position() {
            return;
        }

        // A line end would split the entry, in a segment or in a server-sent event.
        let is_one_line = memchr::memchr2(b'\n', b'\r', line.json).is_none();
        let entry = if is_one_line { outline(line.json, TURN_TEXT_BYTES) } else { None };
        let at_ms = entry.as_ref().map_or(self.append.cursor.at_ms, |entry| entry.at_ms);

        if std::mem::take(&mut self.starts_over) {
            self.mark_break(at_ms, STARTED_OVER);
        }

        let next = self.append.cursor.last + 1;
        let seq = self.append.cursor.last + (line.seq - self.position());
        if seq > next {
            self.notice(
                next,
                at_ms,
                &format!("entries {next} to {} were lost before they could be archived.", seq - 1),
            );
        }

        match entry {
            Some(entry) => {
                line.write_as(seq, &mut self.entries);
                self.append.events.extend(TurnEvent::of(Entry { seq, ..entry }).filter(has_plausible_id));
            }
            None => self.notice(seq, at_ms, UNREADABLE),
        }

        let cursor = &mut self.append.cursor;
        cursor.digest = digest(line.json);
        if cursor.origin.is_empty() {
            cursor.origin = cursor.digest.clone();
        }
        cursor.last = seq;
        cursor.source = line.seq;
        cursor.at_ms = at_ms;
    }

    /// `None` if the history that was to start over has no entry after all.
    pub fn finish(mut self, records: Option<ConversationRecords>) -> Option<Batch> {
        if self.starts_over {
            return None;
        }

        self.append.records = records.map(|records| renumbered(records, &self.append.cursor));
        Some(Batch { append: self.append, entries: self.entries })
    }

    fn mark_break(&mut self, at_ms: i64, text: &str) {
        let seq = self.append.cursor.last + 1;
        self.append.cursor.last = seq;
        self.append.cursor.break_seq = seq;
        self.notice(seq, at_ms, text);
    }

    fn notice(&mut self, seq: u64, at_ms: i64, cause: &str) {
        let text = format!("{GAP}: {cause}");
        let entry = Entry { seq, at_ms, event: Event::Notice { text } };
        self.entries.extend(serde_json::to_vec(&entry).unwrap_or_default());
        self.entries.push(b'\n');
    }
}

fn has_plausible_id(event: &TurnEvent) -> bool {
    let (TurnEvent::Queued { id, .. } | TurnEvent::Ended { id, .. }) = event;
    id.len() <= limits::ID
}

/// Gives turns the archive's numbers. Those from before the history started over are there already.
fn renumbered(mut records: ConversationRecords, cursor: &Cursor) -> ConversationRecords {
    records.turns.retain(|turn| cursor.base == 0 || turn.seq > cursor.base);

    let mut before = 0;
    for turn in &mut records.turns {
        // A prompt that a full volume kept out of the history may have no number, and still comes in its turn.
        turn.seq = turn.seq.saturating_add(cursor.last.saturating_sub(cursor.source)).max(before);
        before = turn.seq;
    }
    records
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::lines;

    /// `3:c` is the entry 3, which starts the turn `c`, and whose time is that letter. `!` is a notice, and `?` nonsense.
    fn history(words: &str) -> Vec<u8> {
        let mut history = String::new();
        for word in words.split_whitespace() {
            let (seq, name) = word.split_once(':').unwrap();
            let event = match name {
                "!" => r#""atMs":999,"type":"notice","text":"lost""#.into(),
                "?" => r#""atMs":1,"type":"turnStarted""#.into(),
                _ => format!(r#""atMs":{},"type":"turnStarted","turn":"{name}""#, name.as_bytes()[0]),
            };
            history += &format!("{{\"seq\":{seq},{event}}}\n");
        }
        history.into()
    }

    /// What the archive has after pulling each of these histories in turn.
    fn archived(histories: &[&str]) -> String {
        let mut cursor = Cursor::default();
        let mut stored = Vec::new();

        for words in histories {
            let history = history(words);
            let lines = lines(&history).unwrap();

            let mut splice = Splice::after(cursor.clone());
            if !follows(&cursor, lines.iter().find(|line| line.seq >= cursor.source)) {
                let mut search = Search::new(&cursor);
                match lines.iter().find_map(|line| search.read(line)) {
                    Some(Finding::StartsOver { base, origin }) => {
                        splice = Splice::starting_over(cursor.clone(), base, origin);
                    }
                    Some(Finding::GoesOn) => {}
                    None => {
                        if let Some(batch) = Splice::lost_end(cursor.clone()) {
                            cursor = batch.append.cursor;
                            stored.extend(batch.entries);
                        }
                        continue;
                    }
                }
            }
            for line in &lines {
                splice.push(line);
            }

            let batch = splice.finish(None).unwrap();
            cursor = batch.append.cursor;
            stored.extend(batch.entries);
        }

        let word = |line: &Line<'_>| match serde_json::from_slice::<Entry>(line.json).unwrap().event {
            Event::TurnStarted { turn } => format!("{}:{turn}", line.seq),
            Event::Notice { text } if text.ends_with(STARTED_OVER) => format!("{}:over", line.seq),
            Event::Notice { text } if text.ends_with(LOST_END) => format!("{}:end", line.seq),
            Event::Notice { .. } => format!("{}:lost", line.seq),
            other => panic!("{other:?}"),
        };
        lines(&stored).unwrap().iter().map(word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_archive_only_grows_and_marks_what_it_missed() {
        let cases: [(&str, &[&str], &str); 13] = [
            ("it grows", &["1:a", "1:a 2:b", "1:a 2:b"], "1:a 2:b"),
            ("its start is dropped", &["1:a 2:b", "3:c"], "1:a 2:b 3:c"),
            ("more is dropped than was pulled", &["1:a", "5:e 6:f"], "1:a 2:lost 5:e 6:f"),
            ("its start was never pulled", &["3:c"], "1:lost 3:c"),
            ("an entry is nonsense", &["1:a 2:? 3:c", "1:a 2:? 3:c"], "1:a 2:lost 3:c"),
            ("an early entry is changed", &["1:a 2:b", "1:x 2:b 3:c"], "1:a 2:b 3:c"),
            ("it is wiped under its sidecar", &["1:a 2:b", "", "1:!", "2:! 3:c"], "1:a 2:b 3:end 4:c"),
            ("it has not begun", &["", ""], ""),
            ("it is lost twice", &["1:a", "", "", "1:x", ""], "1:a 2:end 3:over 4:x 5:end"),
            ("a new volume has less", &["1:a 2:b", "", "1:x", "1:x 2:y"], "1:a 2:b 3:end 4:over 5:x 6:y"),
            ("a new volume has more", &["1:b", "1:a 2:c"], "1:b 2:over 3:a 4:c"),
            ("a crash takes its end", &["1:a 2:b 3:c", "1:a", "1:a 2:x"], "1:a 2:b 3:c 4:end 5:over 6:x"),
            ("it starts over twice", &["1:a", "1:! 2:x", "1:y"], "1:a 2:x 3:over 4:y"),
        ];

        for (case, histories, expected) in cases {
            assert_eq!(archived(histories), expected, "where {case}");
        }
    }
}
