//! `logs/{setup,agent}.json`: what cloning and setup printed, and the agent's stderr.
//!
//! A sidecar has only its own boot's log, and only the end of that. The archive joins what it is shown, so that a
//! later pod's log never erases the one that tells what happened.

use ptyard_protocol::limits;
use ptyard_protocol::routes::Operation;
use serde::{Deserialize, Serialize};

use super::document::Document;

/// The most text that is kept. The oldest goes first.
const BYTES: usize = 4 * limits::DIAGNOSTICS;
const PARTS: usize = 256;
/// How much of a part's end must be found in a full log, for that to count as its continuation.
const OVERLAP: usize = 1024;

const SEPARATOR: &str = "[ptyard: a later log follows]\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogKind {
    Setup,
    Agent,
}

impl LogKind {
    pub const ALL: [Self; 2] = [Self::Setup, Self::Agent];

    pub fn name(self) -> &'static str {
        match self {
            Self::Setup => "setup",
            Self::Agent => "agent",
        }
    }

    pub fn operation(self) -> Operation {
        match self {
            Self::Setup => Operation::SetupLog,
            Self::Agent => Operation::AgentLog,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log {
    /// One for each boot that printed something, oldest first.
    parts: Vec<String>,
    /// The bytes that have been dropped from the start.
    dropped: u64,
}

impl Document for Log {}

impl Log {
    /// Takes a sidecar's log as it is now.
    pub fn merge(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }

        let last = self.parts.last_mut();
        match last.as_deref().and_then(|last| continuation(last, text)).zip(last) {
            Some((rest, last)) => last.push_str(rest),
            None => self.parts.push(text.into()),
        }
        self.drop_oldest();
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        if self.dropped > 0 {
            text = format!("[ptyard: {} bytes of earlier output are missing]\n", self.dropped);
        }

        for (index, part) in self.parts.iter().enumerate() {
            if index > 0 {
                if !text.ends_with('\n') {
                    text.push('\n');
                }
                text.push_str(SEPARATOR);
            }
            text.push_str(part);
        }
        text
    }

    fn drop_oldest(&mut self) {
        let mut excess = self.parts.iter().map(String::len).sum::<usize>().saturating_sub(BYTES);

        while excess > 0 || self.parts.len() > PARTS {
            let is_surplus = self.parts.len() > PARTS;
            let oldest = &mut self.parts[0];
            let bytes = if is_surplus { oldest.len() } else { oldest.ceil_char_boundary(excess) };

            oldest.drain(..bytes);
            if oldest.is_empty() {
                self.parts.remove(0);
            }
            self.dropped += bytes as u64;
            excess = excess.saturating_sub(bytes);
        }
    }
}

/// What `text` adds to `last`, if they are the same boot's.
fn continuation<'a>(last: &str, text: &'a str) -> Option<&'a str> {
    if let Some(rest) = text.strip_prefix(last) {
        return Some(rest);
    }
    if text.len() < limits::DIAGNOSTICS {
        // A slower collector may bring an earlier view of the same log.
        return last.starts_with(text).then_some("");
    }

    // The sidecar has dropped the log's start, and may have cut a character there.
    let text = text.trim_start_matches(char::REPLACEMENT_CHARACTER);
    if last.ends_with(text) {
        return Some("");
    }
    let end = &last[last.floor_char_boundary(last.len().saturating_sub(OVERLAP))..];
    text.split_once(end).map(|(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(views: &[&str]) -> String {
        let mut log = Log::default();
        for view in views {
            log.merge(view);
        }
        log.text()
    }

    fn numbers(range: std::ops::Range<u32>) -> String {
        range.map(|number| format!("{number:07}\n")).collect()
    }

    #[test]
    fn a_log_only_grows() {
        let cases: [(&[&str], &str); 5] = [
            (&["failed\n", ""], "failed\n"),
            (&["one\n", "one\n"], "one\n"),
            (&["one\n", "one\ntwo\n"], "one\ntwo\n"),
            (&["one\ntwo\n", "one\n"], "one\ntwo\n"),
            (&["failed", "done\n"], "failed\n[ptyard: a later log follows]\ndone\n"),
        ];

        for (views, expected) in cases {
            assert_eq!(merged(views), expected, "for {views:?}");
        }
    }

    #[test]
    fn a_log_whose_start_the_sidecar_has_dropped_is_joined_without_repeats() {
        let later = numbers(10_000..50_000);

        assert!(merged(&[&numbers(0..20_000), &later, &later]) == numbers(0..50_000));
    }

    #[test]
    fn what_is_dropped_at_the_limit_is_counted() {
        let text = merged(&["first\n", &"é".repeat(BYTES / 2), "last\n"]);

        assert!(text.starts_with("[ptyard: 12 bytes of earlier output are missing]\néé"));
        assert!(text.ends_with("é\n[ptyard: a later log follows]\nlast\n"));
    }
}
