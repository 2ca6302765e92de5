//! A conversation's `index.json`: its state, its turns, and the segments of its history.

use ptyard_protocol::agent::{ConversationState, Entry, Event, Turn, TurnStatus, stop_reason};
use ptyard_protocol::limits;
use ptyard_protocol::records::ConversationRecords;
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::segment::Segment;

/// The most turns that `wait` answers for, and the most JSON that they take. History keeps every turn's result.
const TURNS: usize = 1024;
const TURNS_BYTES: usize = 2 * 1024 * 1024;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ConversationIndex {
    pub state: ConversationState,
    /// In order of `seq`. An id comes again only where a sidecar would run it again.
    turns: Vec<Turn>,
    pub cursor: Cursor,
    pub segments: Vec<Segment>,
}

impl Document for ConversationIndex {}

/// How far the sidecar's history has been archived. It is all zero before the first entry.
///
/// `last` equals `source` until the sidecar's history starts over or loses its end. From then on the archive's numbers are ahead.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cursor {
    /// The `seq` of the archive's last entry.
    pub last: u64,
    /// That entry's `seq` on the sidecar.
    pub source: u64,
    /// Its time.
    pub at_ms: i64,
    /// Its digest, as the sidecar sent it.
    pub digest: String,
    /// The digest of the first entry of the sidecar's history.
    pub origin: String,
    /// The sidecar's `seq` after which its history last started over or lost its end.
    pub base: u64,
    /// The archive's `seq` of the notice that says so, or 0.
    #[serde(default)]
    pub break_seq: u64,
}

/// What an entry says about a turn. Older sidecars tell of their turns in no other way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnEvent {
    Queued { id: String, seq: u64 },
    Ended { id: String, stop_reason: String, error: Option<String>, stderr: Option<String> },
}

impl TurnEvent {
    pub fn of(entry: Entry) -> Option<Self> {
        match entry.event {
            Event::Prompt { turn, .. } => Some(Self::Queued { id: turn, seq: entry.seq }),
            Event::TurnEnded { turn, stop_reason, error, stderr } => {
                Some(Self::Ended { id: turn, stop_reason, error, stderr })
            }
            _ => None,
        }
    }
}

impl ConversationIndex {
    /// The latest turn with this id, or of all. One from before a break in the history may not have been the latest.
    pub fn turn(&self, id: Option<&str>) -> Option<&Turn> {
        match id {
            Some(id) => self.turns.iter().rfind(|turn| turn.id == id),
            None => self.turns.last().filter(|turn| turn.seq >= self.cursor.break_seq),
        }
    }

    /// Takes what has been pulled. The result of a turn that has ended stays as it is.
    pub fn update(&mut self, events: Vec<TurnEvent>, records: Option<ConversationRecords>) {
        for event in events {
            self.take_event(event);
        }

        if let Some(records) = records {
            self.state = records.state;
            for turn in records.turns {
                self.take_turn(turn);
            }
        }

        self.turns.sort_by_key(|turn| turn.seq);
        self.drop_oldest_turns();
    }

    fn take_event(&mut self, event: TurnEvent) {
        match event {
            TurnEvent::Queued { id, seq } => self.take_turn(Turn { id, seq, ..Turn::default() }),
            TurnEvent::Ended { id, stop_reason, error, stderr } => {
                let Some(seq) = self.turn(Some(&id)).map(|turn| turn.seq) else { return };
                let stop_reason = Some(stop_reason);
                self.take_turn(Turn {
                    id,
                    seq,
                    status: TurnStatus::Completed,
                    stop_reason,
                    error,
                    stderr,
                    message: None,
                });
            }
        }
    }

    fn take_turn(&mut self, turn: Turn) {
        let has_ended = |known: &Turn| known.status == TurnStatus::Completed;

        match self.turns.iter_mut().rfind(|known| known.id == turn.id && known.seq == turn.seq) {
            Some(known) if has_ended(known) => {}
            Some(known) => *known = turn,
            None => {
                if !self.is_settled(&turn.id) {
                    self.turns.push(turn);
                }
            }
        }
    }

    /// Whether a sidecar would answer this id with the result that it has, and not run it again.
    fn is_settled(&self, id: &str) -> bool {
        let mut remembered = self.turns.iter().rev().take(limits::TURN_IDS);

        remembered.any(|turn| {
            turn.id == id
                && turn.seq >= self.cursor.break_seq
                && turn.status == TurnStatus::Completed
                && turn.stop_reason.as_deref() != Some(stop_reason::LOST)
        })
    }

    fn drop_oldest_turns(&mut self) {
        let mut kept = 0;
        let mut bytes = 0;

        for turn in self.turns.iter().rev().take(TURNS) {
            bytes += serde_json::to_vec(turn).map_or(0, |json| json.len());
            if bytes > TURNS_BYTES {
                break;
            }
            kept += 1;
        }
        self.turns.drain(..self.turns.len() - kept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queued(id: &str, seq: u64) -> TurnEvent {
        TurnEvent::Queued { id: id.into(), seq }
    }

    fn ended(id: &str, stop_reason: &str) -> TurnEvent {
        TurnEvent::Ended { id: id.into(), stop_reason: stop_reason.into(), error: None, stderr: None }
    }

    fn completed(id: &str, seq: u64, stop_reason: &str) -> Turn {
        let stop_reason = Some(stop_reason.into());
        Turn { id: id.into(), seq, status: TurnStatus::Completed, stop_reason, ..Turn::default() }
    }

    fn records(turn: Turn) -> Option<ConversationRecords> {
        Some(ConversationRecords { turns: vec![turn], ..ConversationRecords::default() })
    }

    #[test]
    fn the_result_of_a_turn_that_has_ended_stays() {
        let mut index = ConversationIndex::default();
        index.update(vec![queued("a", 1), ended("a", "error")], None);

        index.update(vec![ended("a", "end_turn")], records(completed("a", 1, "end_turn")));

        assert_eq!(index.turns, [completed("a", 1, "error")]);
    }

    #[test]
    fn an_id_that_has_a_result_gets_no_other_under_a_later_number() {
        let mut index = ConversationIndex::default();
        index.update(vec![queued("a", 1), ended("a", "error")], None);

        index.update(vec![queued("a", 3), ended("a", "end_turn")], records(completed("a", 9, "end_turn")));

        assert_eq!(index.turns, [completed("a", 1, "error")]);
    }

    #[test]
    fn an_id_is_free_again_in_a_history_that_started_over() {
        let mut index = ConversationIndex::default();
        index.update(vec![queued("a", 1), ended("a", "end_turn")], None);

        index.cursor.break_seq = 3;
        index.update(vec![queued("a", 4), ended("a", "error")], records(completed("a", 9, "end_turn")));

        assert_eq!(index.turn(Some("a")), Some(&completed("a", 4, "error")));
    }

    #[test]
    fn an_id_is_free_again_once_a_sidecar_has_forgotten_it() {
        let mut index = ConversationIndex::default();
        index.update(vec![queued("a", 1), ended("a", "end_turn")], None);
        index.update((0..limits::TURN_IDS as u64).map(|turn| queued(&turn.to_string(), turn + 3)).collect(), None);

        index.update(vec![queued("a", 999), ended("a", "error")], None);

        assert_eq!(index.turn(Some("a")), Some(&completed("a", 999, "error")));
    }

    #[test]
    fn a_prompt_that_is_sent_again_is_another_turn() {
        let mut index = ConversationIndex::default();

        index.update(vec![queued("a", 1), ended("a", "lost"), queued("a", 3), ended("a", "end_turn")], None);

        assert_eq!(index.turns, [completed("a", 1, "lost"), completed("a", 3, "end_turn")]);
        assert_eq!(index.turn(Some("a")), index.turns.last());
    }

    #[test]
    fn a_turn_whose_entries_were_lost_takes_its_place_from_the_records() {
        let mut index = ConversationIndex::default();

        index.update(vec![queued("later", 9)], records(completed("earlier", 2, "end_turn")));

        assert_eq!(index.turn(Some("earlier")), Some(&completed("earlier", 2, "end_turn")));
        assert_eq!(index.turn(None).unwrap().id, "later");
    }

    #[test]
    fn the_oldest_turns_go_at_the_limit() {
        let mut index = ConversationIndex::default();

        index.update((1..=TURNS as u64 + 1).map(|seq| queued(&seq.to_string(), seq)).collect(), None);

        assert_eq!(index.turns.len(), TURNS);
        assert_eq!(index.turn(Some("1")), None);
    }
}
