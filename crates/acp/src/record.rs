//! The part of a conversation that outlives the sidecar, beside its history. The sidecar gives it its stored format.

use std::collections::VecDeque;

use ptyard_protocol::agent::{Turn, TurnStatus, Usage};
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
    pub ended_turns: u32,
    pub usage: Usage,
    pub last_progress_ms: Option<i64>,
    pub last_stop_reason: Option<String>,
    pub last_error: Option<String>,
    /// The turn of `spec.prompt`, which is remembered for good.
    pub first_turn: Option<Turn>,
    /// The latest turns, oldest first.
    pub turns: VecDeque<Turn>,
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

    /// At the limit, the oldest turn that has ended is forgotten.
    pub(crate) fn turn_queued(&mut self, turn: Turn) {
        if self.turns.len() >= limits::TURN_IDS
            && let Some(oldest) = self.turns.iter().position(|turn| turn.status == TurnStatus::Completed)
        {
            self.turns.remove(oldest);
        }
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
