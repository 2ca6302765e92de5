//! Brings a stored record and the end of its history into line.
//!
//! They are written apart, so a sidecar that is killed can leave either behind the other. A full volume makes that
//! likely: it takes a short entry, but no new record.

use std::collections::BTreeSet;

use ptyard_protocol::agent::{Entry, Event, GAP, Turn, TurnStatus, stop_reason};
use ptyard_protocol::limits;

use crate::ending::Ending;
use crate::record::Record;
use crate::time::Time;

pub struct CatchUp {
    record: Record,
    /// The `seq` of the latest prompt that the stored record knew.
    last_prompt: u64,
    /// The record's turns whose prompt has been read, and no end after it.
    unended: BTreeSet<String>,
}

impl CatchUp {
    pub fn new(record: Record) -> Self {
        let last_prompt = record.turns.iter().map(|turn| turn.seq).max().unwrap_or(0);
        Self { record, last_prompt, unended: BTreeSet::new() }
    }

    /// The `seq` after which a read shows whether the history lacks anything.
    ///
    /// Ends are written in order, so if the last is there, all are. Turns end in order too, unless they are cancelled.
    pub fn after_recent(&self) -> u64 {
        let turns = &self.record.turns;
        let last_in_order =
            turns.iter().rfind(|turn| turn.stop_reason.as_ref().is_some_and(|reason| reason != stop_reason::CANCELLED));
        let first_open = turns.iter().find(|turn| turn.status != TurnStatus::Completed);

        let earliest = last_in_order.or(turns.front()).into_iter().chain(first_open).map(|turn| turn.seq).min();
        earliest.unwrap_or(0).saturating_sub(1)
    }

    /// Takes the history's next entry.
    pub fn read(&mut self, entry: Entry) {
        let time = Time { unix_ms: entry.at_ms, ..Time::default() };
        match entry.event {
            Event::Prompt { turn, .. } => self.read_prompt(turn, entry.seq),
            Event::TurnStarted { turn } if self.open_turn(&turn, entry.seq).is_some() => {
                self.record.turn_started(&turn, time);
            }
            Event::TurnEnded { turn: id, stop_reason, error, stderr } => {
                self.unended.remove(&id);
                let Some(turn) = self.open_turn(&id, entry.seq) else { return };
                // What a turn used is stored with its end.
                self.record.usage.partial |= turn.status == TurnStatus::Running;
                self.record.turn_ended(&id, &Ending::recorded(stop_reason, error, stderr), time);
            }
            _ => {}
        }
    }

    /// The open turn that the entry at `seq` is about. One before its prompt is about an earlier use of the id.
    fn open_turn(&self, id: &str, seq: u64) -> Option<&Turn> {
        self.record.turn(Some(id)).filter(|turn| turn.status != TurnStatus::Completed && turn.seq < seq)
    }

    fn read_prompt(&mut self, id: String, seq: u64) {
        // Only an edited history has a longer id, or more turns without an end.
        if seq > self.last_prompt && id.len() <= limits::ID && self.unended.len() < limits::TURN_IDS {
            self.record.turn_queued(Turn { id: id.clone(), seq, ..Turn::default() });
        }
        if self.record.turn(Some(&id)).is_some_and(|turn| turn.seq == seq) {
            self.unended.insert(id);
        }
    }

    /// The record to go on from, and the entries that the history still lacks. Open turns are the bridge's to end.
    pub fn finish(self) -> (Record, Vec<Event>) {
        let unended = self.record.turns.iter().filter(|turn| self.unended.contains(&turn.id));
        let mut owed: Vec<Event> = unended.filter_map(end_of).collect();
        if !owed.is_empty() {
            let text = format!("{GAP}: the ends that follow were not found in it, and are written late.");
            owed.insert(0, Event::Notice { text });
        }
        (self.record, owed)
    }
}

fn end_of(turn: &Turn) -> Option<Event> {
    let Turn { id, stop_reason, error, stderr, .. } = turn.clone();
    Some(Event::TurnEnded { turn: id, stop_reason: stop_reason?, error, stderr })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prompt(turn: &str) -> Event {
        Event::Prompt { turn: turn.into(), by: String::new(), prompt: Vec::new() }
    }

    fn end(turn: &str, ending: &Ending) -> Event {
        let Ending { stop_reason, error, stderr, .. } = ending.clone();
        Event::TurnEnded { turn: turn.into(), stop_reason, error, stderr }
    }

    fn failure() -> Ending {
        Ending { stderr: Some("panic".into()), ..Ending::failed("it broke".into()) }
    }

    fn record(turns: &[(&str, u64, Option<Ending>)]) -> Record {
        let mut record = Record::default();
        for (id, seq, ending) in turns {
            record.turn_queued(Turn { id: id.to_string(), seq: *seq, ..Turn::default() });
            if let Some(ending) = ending {
                record.turn_ended(id, ending, Time::default());
            }
        }
        record
    }

    /// The history's entries are numbered from 1.
    fn catch_up(record: Record, history: &[Event]) -> (Record, Vec<Event>) {
        let mut catch_up = CatchUp::new(record);
        let after = catch_up.after_recent();
        for (seq, event) in (1..).zip(history).filter(|(seq, _)| *seq > after) {
            catch_up.read(Entry { seq, at_ms: 0, event: event.clone() });
        }
        catch_up.finish()
    }

    #[test]
    fn where_both_agree_nothing_changes_and_earlier_turns_are_not_read() {
        let stored = record(&[("a", 1, Some(failure())), ("b", 3, Some(failure())), ("c", 5, None)]);
        let history = [prompt("a"), end("a", &failure()), prompt("b"), end("b", &failure()), prompt("c")];

        assert_eq!(CatchUp::new(stored.clone()).after_recent(), 2);
        assert_eq!(catch_up(stored.clone(), &history), (stored, Vec::new()));
    }

    #[test]
    fn the_record_learns_of_prompts_and_ends_that_only_the_history_has() {
        let start = Event::TurnStarted { turn: "a".into() };
        let history = [prompt("a"), start, end("a", &failure()), prompt("b"), end("b", &Ending::unsent()), prompt("c")];

        let (found, owed) = catch_up(record(&[("a", 1, None)]), &history);

        let expected = record(&[("a", 1, Some(failure())), ("b", 4, Some(Ending::unsent())), ("c", 6, None)]);
        assert_eq!(found.turns, expected.turns);
        assert_eq!(found.unsent, ["b"]);
        assert_eq!(found.ended_turns, 2);
        assert!(found.usage.partial);
        assert_eq!(owed, []);
    }

    #[test]
    fn the_history_is_owed_an_end_that_only_the_record_has_also_behind_a_cancelled_turn() {
        let stored = record(&[("a", 1, Some(failure())), ("b", 2, Some(Ending::cancelled()))]);

        let (found, owed) = catch_up(stored.clone(), &[prompt("a"), prompt("b"), end("b", &Ending::cancelled())]);

        let [notice, last] = &owed[..] else { panic!("{owed:?}") };
        assert!(notice.marks_gap());
        assert_eq!(*last, end("a", &failure()));
        assert_eq!(found, stored);
    }

    #[test]
    fn an_end_counts_also_where_its_prompt_is_missing() {
        let (found, owed) = catch_up(record(&[("a", 1, None)]), &[Event::Unknown, end("a", &failure())]);

        assert_eq!(found.turns, record(&[("a", 1, Some(failure()))]).turns);
        assert_eq!(owed, []);
    }

    #[test]
    fn a_prompt_that_was_sent_again_does_not_get_the_end_of_its_first_try() {
        let stored = record(&[("a", 1, Some(failure())), ("b", 5, None)]);
        let history = [prompt("a"), end("a", &failure()), prompt("b"), end("b", &Ending::unsent()), prompt("b")];

        assert_eq!(catch_up(stored.clone(), &history), (stored, Vec::new()));
    }
}
