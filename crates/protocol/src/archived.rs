//! How an answer says that it comes from the archive. The gateway writes this, and clients read it.

use http::HeaderMap;
use http::header::HeaderValue;

use crate::{header, warning};

const COMPLETE: &str = "complete";
const BEHIND: &str = "behind";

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

        let warning = warning::texts(headers).next_back();
        Some(Self::Behind { warning: warning.unwrap_or(UNKNOWN_CAUSE).to_owned() })
    }

    pub fn write(&self, headers: &mut HeaderMap) {
        headers.insert(header::ARCHIVED, HeaderValue::from_static(self.as_str()));

        if let Some(warning) = self.warning() {
            warning::append(headers, warning);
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
            (behind(&"x".repeat(5000)), behind(&"x".repeat(warning::LENGTH))),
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
