//! The part of a conversation that outlives the sidecar, beside its history. The sidecar gives it its stored format.

use std::collections::VecDeque;

use ptyard_protocol::agent::{Entry, Event, Turn, TurnStatus, Usage};
use ptyard_protocol::limits;

use crate::ending::Ending;
use crate::time::Time;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    pub name: String,
    pub workspace_uid: String,
    pub working_dir: Option<String>,
    pub acp_session_id: Option<String>,
    /// Whether that session has been sent a prompt, and so holds something that could be lost.
    pub prompted: bool,
    /// The mode that a client or the agent chose last.
    pub mode: Option<String>,
    pub ended_turns: u32,
    pub usage: Usage,
    pub last_progress_ms: Option<i64>,
    pub last_stop_reason: Option<String>,
    pub last_error: Option<String>,
    /// The turn of `spec.prompt`, which is remembered for good.
    pub first_turn: Option<Turn>,
    /// The latest turns, oldest first.
    pub turns: VecDeque<Turn>,
    /// The ids of those that were lost before the agent had their prompt.
    pub unsent: Vec<String>,
}

/// Standing in for a record that is missing or cannot be read.
impl Record {
    /// Takes the history's next entry. It may lack some, so every prompt in it counts as sent.
    pub fn recover(&mut self, entry: Entry) {
        match entry.event {
            Event::Prompt { turn, .. } if turn.len() <= limits::ID => {
                // The turn's end may be among the missing entries, and the queue has a limit.
                if self.turns.len() >= limits::TURN_IDS {
                    self.turns.pop_front();
                }
                self.turn_queued(Turn { id: turn, seq: entry.seq, status: TurnStatus::Running, ..Turn::default() });
                self.prompted = true;
                self.usage.partial = true;
            }
            Event::TurnEnded { turn, stop_reason, error, .. } => {
                let ending = match error {
                    Some(error) => Ending::with_error(&stop_reason, error),
                    None => Ending { stop_reason, ..Ending::cancelled() },
                };
                self.turn_ended(&turn, &ending, Time { unix_ms: entry.at_ms, ..Time::default() });
            }
            _ => {}
        }
    }

    /// Shows open turns as lost, for a conversation to which nothing may be written.
    pub fn end_open_turns(&mut self) {
        let last_progress = Time { unix_ms: self.last_progress_ms.unwrap_or_default(), ..Time::default() };
        for id in self.open_turns() {
            self.turn_ended(&id, &Ending::lost(), last_progress);
        }
    }
}

impl Record {
    /// A turn by id, by default the latest.
    pub(crate) fn turn(&self, id: Option<&str>) -> Option<&Turn> {
        self.first_turn.iter().chain(&self.turns).rfind(|turn| id.is_none_or(|id| turn.id == id))
    }

    /// The ids of the turns that have not ended, oldest first.
    pub(crate) fn open_turns(&self) -> Vec<String> {
        self.turns.iter().filter(|turn| turn.status != TurnStatus::Completed).map(|turn| turn.id.clone()).collect()
    }

    /// It replaces a turn of the same id. At the limit, the oldest turn that has ended is forgotten.
    pub(crate) fn turn_queued(&mut self, turn: Turn) {
        self.turns.retain(|earlier| earlier.id != turn.id);
        if let Some(first) = &mut self.first_turn
            && first.id == turn.id
        {
            *first = turn.clone();
        }

        if self.turns.len() >= limits::TURN_IDS
            && let Some(oldest) = self.turns.iter().position(|turn| turn.status == TurnStatus::Completed)
        {
            self.turns.remove(oldest);
        }

        let mut unsent = std::mem::take(&mut self.unsent);
        unsent.retain(|id| *id != turn.id && self.turn(Some(id)).is_some());
        self.unsent = unsent;
        self.turns.push_back(turn);
    }

    pub(crate) fn turn_started(&mut self, id: &str, now: Time) {
        for turn in self.copies_of(id) {
            turn.status = TurnStatus::Running;
        }
        self.last_progress_ms = Some(now.unix_ms);
    }

    pub(crate) fn turn_ended(&mut self, id: &str, ending: &Ending, now: Time) {
        for turn in self.copies_of(id) {
            turn.status = TurnStatus::Completed;
            turn.stop_reason = Some(ending.stop_reason.clone());
            turn.error = ending.error.clone();
            turn.stderr = ending.stderr.clone();
        }
        if ending.is_unsent {
            self.unsent.push(id.into());
        }
        self.ended_turns = self.ended_turns.saturating_add(1);
        self.last_stop_reason = Some(ending.stop_reason.clone());
        self.last_error = ending.error.clone();
        self.last_progress_ms = Some(now.unix_ms);
    }

    /// The first turn is kept twice while it is among the latest.
    fn copies_of(&mut self, id: &str) -> impl Iterator<Item = &mut Turn> {
        self.first_turn.iter_mut().chain(&mut self.turns).filter(move |turn| turn.id == id)
    }
}
