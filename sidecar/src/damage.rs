//! The records on the volume that cannot be read or written, as sentences for the Workspace's status.
//!
//! The host owns the one [`Damage`]. File names and causes come from the volume, which may be hostile, and status holds
//! no output or prompt. So a sentence is one line of bounded length, without what a parser quoted from the file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ptyard_protocol::link::VolumeReport;

/// How many damaged records are remembered. Any further ones go unreported until some are mended.
const REMEMBERED: usize = 1024;
const PATH_CHARS: usize = 160;
const CAUSE_CHARS: usize = 200;

#[derive(Default)]
pub struct Damage {
    sentences: BTreeMap<PathBuf, String>,
}

impl Damage {
    /// Returns whether this is news.
    pub fn add(&mut self, path: &Path, cause: &str) -> bool {
        if self.sentences.len() >= REMEMBERED && !self.sentences.contains_key(path) {
            return false;
        }

        let name = one_line(&path.to_string_lossy(), PATH_CHARS);
        let sentence = format!("{name}: {}", for_status(cause));

        let earlier = self.sentences.insert(path.into(), sentence.clone());
        earlier != Some(sentence)
    }

    /// Forgets a file, or all that is in a folder. Returns whether there was anything to forget.
    pub fn remove(&mut self, path: &Path) -> bool {
        let before = self.sentences.len();
        self.sentences.retain(|damaged, _| !damaged.starts_with(path));
        self.sentences.len() < before
    }

    /// Where there are too many, the last sentence counts the rest.
    pub fn sentences(&self) -> Vec<String> {
        if self.sentences.len() <= VolumeReport::DAMAGE {
            return self.sentences.values().cloned().collect();
        }

        let mut shown: Vec<String> = self.sentences.values().take(VolumeReport::DAMAGE - 1).cloned().collect();
        let rest = self.sentences.len() - shown.len();
        shown.push(format!("{rest} more records are damaged"));
        shown
    }
}

/// Why a record cannot be used, in a form that status may hold.
pub fn for_status(cause: &str) -> String {
    one_line(&without_quotations(cause), CAUSE_CHARS)
}

fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    for (index, character) in text.chars().enumerate() {
        if index == limit {
            line.push('…');
            break;
        }
        line.push(if character.is_control() { ' ' } else { character });
    }
    line
}

/// serde quotes the value that it did not expect, which can itself hold quotes. So all from the first to the last goes.
fn without_quotations(cause: &str) -> String {
    const QUOTES: [char; 2] = ['"', '`'];

    let Some((before, quoted)) = cause.split_once(QUOTES) else { return cause.into() };
    let after = quoted.rsplit_once(QUOTES).map_or("", |(_, after)| after);
    format!("{before}…{after}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_is_one_short_line_that_quotes_nothing_from_the_file() {
        let long = "x".repeat(CAUSE_CHARS + 1);
        let shortened = format!("a: {}…", &long[1..]);

        for (path, cause, expected) in [
            ("a/runs.ndjson", "No space left on device", "a/runs.ndjson: No space left on device"),
            ("a\n\x1b[2J", "one\r\ntwo", "a  [2J: one  two"),
            ("a", r#"invalid type: string "my \"key\"", expected u64"#, "a: invalid type: string …, expected u64"),
            ("a", "unknown variant `my`key` at line 1", "a: unknown variant … at line 1"),
            ("a", "cut short: \"my key", "a: cut short: …"),
            ("a", &long, &shortened),
        ] {
            let mut damage = Damage::default();
            damage.add(Path::new(path), cause);

            assert_eq!(damage.sentences(), [expected]);
        }
    }

    #[test]
    fn only_changes_are_news_and_a_folder_takes_its_files_along() {
        let mut damage = Damage::default();

        assert!(damage.add(Path::new("a/file"), "full"));
        assert!(!damage.add(Path::new("a/file"), "full"));
        assert!(damage.add(Path::new("a/file"), "read-only"));
        assert!(damage.add(Path::new("ab"), "full"));

        assert!(damage.remove(Path::new("a")));
        assert!(!damage.remove(Path::new("a/file")));
        assert_eq!(damage.sentences(), ["ab: full"]);
    }

    #[test]
    fn what_does_not_fit_is_counted() {
        let mut damage = Damage::default();
        for number in 0..2 * REMEMBERED {
            damage.add(Path::new(&number.to_string()), "full");
        }

        let sentences = damage.sentences();
        assert_eq!(sentences.len(), VolumeReport::DAMAGE);
        assert_eq!(sentences.last().unwrap(), "1009 more records are damaged");
    }
}
