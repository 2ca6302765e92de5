//! Works out from a conversation's history how a turn stands. No I/O. `turn_wait` feeds it.

use ptyard_protocol::agent::{Entry, Event, Turn, TurnStatus};

/// It holds one turn, however long the history is.
#[derive(Clone)]
pub(crate) struct TurnSearch {
    /// `None` stands for the latest turn.
    wanted: Option<String>,
    turn: Option<Turn>,
    last_seq: u64,
    last_notice_seq: u64,
}

impl TurnSearch {
    pub fn new(wanted: Option<String>) -> Self {
        Self { wanted, turn: None, last_seq: 0, last_notice_seq: 0 }
    }

    pub fn turn(&self) -> Option<&Turn> {
        self.turn.as_ref()
    }

    pub fn last_seq(&self) -> u64 {
        self.last_seq
    }

    /// Whether it has found its turn, and that has not ended.
    pub fn is_open(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.status != TurnStatus::Completed)
    }

    /// Whether a notice has followed the turn's prompt. One stands for each part of a history that is missing.
    pub fn has_seen_notice(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| self.last_notice_seq > turn.seq)
    }

    /// From now on, no later turn takes the place of the one that was found.
    pub fn settle(&mut self) {
        if let Some(turn) = &self.turn {
            self.wanted = Some(turn.id.clone());
        }
    }

    /// Takes the next entry.
    pub fn read(&mut self, entry: &Entry) {
        self.last_seq = entry.seq;

        match &entry.event {
            // A prompt that was lost before it started can be sent again under its id.
            Event::Prompt { turn: id, .. } if self.wants(id) => {
                self.turn = Some(Turn { id: id.clone(), seq: entry.seq, ..Turn::default() });
            }
            Event::TurnStarted { turn: id } => {
                if let Some(turn) = self.turn_named(id) {
                    turn.status = TurnStatus::Running;
                }
            }
            Event::TurnEnded { turn: id, stop_reason, error, stderr } => {
                if let Some(turn) = self.turn_named(id) {
                    turn.status = TurnStatus::Completed;
                    turn.stop_reason = Some(stop_reason.clone());
                    turn.error.clone_from(error);
                    turn.stderr.clone_from(stderr);
                }
            }
            Event::Notice { .. } => self.last_notice_seq = entry.seq,
            _ => {}
        }
    }

    fn wants(&self, id: &str) -> bool {
        self.wanted.as_deref().is_none_or(|wanted| wanted == id)
    }

    /// The history may no longer hold a turn's prompt. Such a turn has the `seq` 0, and gives way to any later one.
    fn turn_named(&mut self, id: &str) -> Option<&mut Turn> {
        let gives_way = self.turn.as_ref().is_none_or(|turn| turn.seq == 0 && turn.id != id);
        if gives_way && self.wants(id) {
            self.turn = Some(Turn { id: id.into(), ..Turn::default() });
        }
        self.turn.as_mut().filter(|turn| turn.id == id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `?a` queues the turn `a`, `+a` starts it and `-a` ends it. `|` settles the search.
    fn search(wanted: Option<&str>, history: &str) -> Option<String> {
        let mut search = TurnSearch::new(wanted.map(String::from));

        for (seq, word) in (1..).zip(history.split_whitespace()) {
            let turn = word[1..].to_owned();
            let event = match &word[..1] {
                "?" => Event::Prompt { turn, by: "ann".into(), prompt: Vec::new() },
                "+" => Event::TurnStarted { turn },
                "-" => Event::TurnEnded { turn, stop_reason: "end_turn".into(), error: None, stderr: None },
                _ => {
                    search.settle();
                    continue;
                }
            };
            search.read(&Entry { seq, at_ms: 0, event });
        }

        search.turn().map(|turn| format!("{} {} {:?}", turn.id, turn.seq, turn.status))
    }

    #[test]
    fn it_finds_the_turn_that_a_sidecar_would() {
        let cases = [
            (None, "", None),
            (None, "?a +a", Some("a 1 Running")),
            (None, "?a +a ?b -a", Some("b 3 Queued")),
            (None, "?a +a | ?b -a +b", Some("a 1 Completed")),
            (Some("a"), "?a +a -a ?b +b", Some("a 1 Completed")),
            (Some("c"), "?a +a -a", None),
            (Some("a"), "?a -a ?a", Some("a 3 Queued")),
            (Some("a"), "-a ?b +b", Some("a 0 Completed")),
            (None, "-a +b", Some("b 0 Running")),
        ];

        for (wanted, history, expected) in cases {
            assert_eq!(search(wanted, history).as_deref(), expected, "{wanted:?} in {history:?}");
        }
    }
}
