//! A turn's final message, found in a conversation's history. The sidecar, the archive and the command line all use
//! this, so that `wait` says the same whoever answers it.

use std::ops::RangeInclusive;

use super::history::{Entry, Event};
use super::turn::Turn;
use crate::limits;

/// Collects what the agent said after a turn's last tool call, late chunks included.
///
/// Give it the entries after [`Turn::seq`] in order, until it is complete or there are no more.
#[derive(Debug)]
pub struct FinalMessage {
    turn: String,
    /// The `seq` of the last entry that it took.
    after: u64,
    position: Position,
    text: String,
    /// No chunk is added once the text is this long.
    limit: usize,
    span: Option<RangeInclusive<u64>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Position {
    Before,
    /// The turn may have started among entries that are missing. The next turn to start or end tells.
    Unsure,
    Inside,
    /// The turn has ended. Late chunks may add to its message, and nothing takes from it.
    Ended,
    After,
}

impl FinalMessage {
    pub fn of(turn: &Turn) -> Self {
        Self {
            turn: turn.id.clone(),
            after: turn.seq,
            position: Position::Before,
            text: String::new(),
            limit: limits::ACP_MESSAGE,
            span: None,
        }
    }

    /// One that keeps no text, for a caller that goes on to read the entries of [`Self::span`] piece by piece.
    pub fn span_of(turn: &Turn) -> Self {
        Self { limit: 0, ..Self::of(turn) }
    }

    /// The text that an entry adds to a message.
    pub fn chunk(entry: &Entry) -> Option<&str> {
        let Event::Update { update, .. } = &entry.event else { return None };
        if update["sessionUpdate"] == "agent_message_chunk" { update["content"]["text"].as_str() } else { None }
    }

    /// Takes the next entry. Those up to the turn's prompt are ignored.
    pub fn read(&mut self, entry: &Entry) {
        if entry.seq <= self.after {
            return;
        }
        if self.position == Position::Before && entry.seq - self.after > 1 {
            self.position = Position::Unsure;
        }
        self.after = entry.seq;

        match (self.position, &entry.event) {
            (Position::Inside | Position::Ended, Event::TurnStarted { .. }) => self.position = Position::After,
            (Position::Before | Position::Unsure, Event::TurnStarted { turn }) => {
                self.clear();
                self.position = if *turn == self.turn { Position::Inside } else { Position::Before };
            }
            (Position::Before, Event::TurnEnded { turn, .. }) if *turn == self.turn => self.position = Position::After,
            (Position::Unsure | Position::Inside, Event::TurnEnded { turn, .. }) if *turn == self.turn => {
                self.position = Position::Ended;
            }
            (Position::Unsure, Event::TurnEnded { .. }) => self.clear(),
            (Position::Unsure | Position::Inside | Position::Ended, Event::Update { update, .. }) => {
                if update["sessionUpdate"] == "tool_call" && self.position != Position::Ended {
                    self.clear();
                } else if let Some(chunk) = Self::chunk(entry) {
                    self.add(entry.seq, chunk);
                }
            }
            _ => {}
        }
    }

    fn clear(&mut self) {
        self.text = String::new();
        self.span = None;
    }

    fn add(&mut self, seq: u64, chunk: &str) {
        let first = self.span.as_ref().map_or(seq, |span| *span.start());
        self.span = Some(first..=seq);
        if self.text.len() < self.limit {
            self.text.push_str(chunk);
        }
    }

    /// Whether no later entry can add to it.
    pub fn is_complete(&self) -> bool {
        self.position == Position::After
    }

    /// The `seq` of the message's first and last chunk, if it has any.
    pub fn span(&self) -> Option<RangeInclusive<u64>> {
        self.span.clone().filter(|_| self.position != Position::Unsure)
    }

    pub fn into_text(self) -> String {
        if self.position == Position::Unsure { String::new() } else { self.text }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `+a` starts the turn `a` and `-a` ends it. `!` is a tool call, `_` a missing entry, and any other word is said.
    fn message_of_a(history: &str) -> String {
        let mut message = FinalMessage::of(&Turn { id: "a".into(), seq: 1, ..Turn::default() });
        for (seq, word) in (2..).zip(history.split(' ')) {
            let event = match word.split_at(1) {
                ("_", _) => continue,
                ("+", turn) => json!({"type": "turnStarted", "turn": turn}),
                ("-", turn) => json!({"type": "turnEnded", "turn": turn, "stopReason": "end_turn"}),
                ("!", _) => json!({"type": "update", "update": {"sessionUpdate": "tool_call"}}),
                _ => {
                    let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"text": word}});
                    json!({"type": "update", "update": update})
                }
            };
            message.read(&Entry { seq, at_ms: 0, event: serde_json::from_value(event).unwrap() });
        }
        message.into_text()
    }

    #[test]
    fn it_is_what_the_turn_said_after_its_last_tool_call() {
        let cases = [
            ("+a one ! two three -a late +b other", "twothreelate"),
            ("+a own -a ! late", "ownlate"),
            ("other -b +a own -a", "own"),
            ("other -a more -b", ""),
            ("_ rest -a late +b other", "restlate"),
            ("_ other -b +a own -a", "own"),
            ("_ other", ""),
            ("_ +b other -b", ""),
        ];
        for (history, expected) in cases {
            assert_eq!(message_of_a(history), expected, "{history}");
        }
    }
}
