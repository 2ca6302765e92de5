//! How an answer says that it comes from the archive. The gateway writes this, and clients read it.

use http::HeaderMap;
use http::header::{HeaderValue, WARNING};

use crate::header;

const COMPLETE: &str = "complete";
const BEHIND: &str = "behind";

/// The code and the agent of a `Warning`, as Kubernetes writes them. kubectl prints no other.
const WARNING_PREFIX: &str = "299 - \"";
/// The most characters of a cause that go into a header.
const CAUSE_LENGTH: usize = 512;
const UNKNOWN_CAUSE: &str = "the archive's copy may be behind";

/// How far the archive's copy can be trusted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Archived {
    /// It has everything up to the pod's end.
    Complete,
    /// The workspace may have done more than the copy shows. `warning` is a whole sentence that says why.
    Behind { warning: String },
}

impl Archived {
    /// Nothing for an answer from a pod. A word from a later release counts as behind.
    pub fn read(headers: &HeaderMap) -> Option<Self> {
        if headers.get(header::ARCHIVED)? == COMPLETE {
            return Some(Self::Complete);
        }

        let warning = headers.get_all(WARNING).iter().filter_map(warning_text).next_back();
        Some(Self::Behind { warning: warning.unwrap_or(UNKNOWN_CAUSE).to_owned() })
    }

    pub fn write(&self, headers: &mut HeaderMap) {
        headers.insert(header::ARCHIVED, HeaderValue::from_static(self.as_str()));

        if let Some(warning) = self.warning() {
            let text: String = warning.chars().take(CAUSE_LENGTH).map(quotable).collect();
            if let Ok(value) = HeaderValue::try_from(format!("{WARNING_PREFIX}{text}\"")) {
                headers.append(WARNING, value);
            }
        }
    }

    /// The value of [`header::ARCHIVED`].
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Complete => COMPLETE,
            Self::Behind { .. } => BEHIND,
        }
    }

    pub fn warning(&self) -> Option<&str> {
        match self {
            Self::Complete => None,
            Self::Behind { warning } => Some(warning),
        }
    }
}

fn warning_text(value: &HeaderValue) -> Option<&str> {
    value.to_str().ok()?.strip_prefix(WARNING_PREFIX)?.strip_suffix('"')
}

/// The character, or a stand-in for one that would need an escape in a quoted string, or cannot be in a header.
fn quotable(character: char) -> char {
    match character {
        '"' => '\'',
        '\\' => '?',
        ' '..='~' => character,
        _ => '?',
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn behind(warning: &str) -> Archived {
        Archived::Behind { warning: warning.into() }
    }

    #[test]
    fn what_is_written_is_read_back_as_harmless_text() {
        let cases = [
            (Archived::Complete, Archived::Complete),
            (behind("it is full"), behind("it is full")),
            (behind("\"a\"\r\nb: \\\u{1b}é"), behind("'a'??b: ???")),
            (behind(&"x".repeat(5000)), behind(&"x".repeat(CAUSE_LENGTH))),
        ];

        for (written, expected) in cases {
            let mut headers = HeaderMap::new();
            written.write(&mut headers);
            assert_eq!(Archived::read(&headers), Some(expected));
        }
    }

    #[test]
    fn only_the_word_complete_means_complete() {
        let mut headers = HeaderMap::new();
        assert_eq!(Archived::read(&headers), None);

        headers.insert(header::ARCHIVED, HeaderValue::from_static("partial"));
        assert_eq!(Archived::read(&headers), Some(behind(UNKNOWN_CAUSE)));
    }
}
