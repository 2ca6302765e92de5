//! References to bytes of a segment, which stand in for the large parts of an abridged entry.
//!
//! A reference is plain text inside a JSON string, so an abridged entry can be rearranged and serialized like any
//! other. [`split`] then says which bytes to send in place of each. A slow client so holds no large entry in memory.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::layout;

/// How a reference begins. It is random and never leaves the process, so no agent's text is taken for one.
static MARK: LazyLock<String> = LazyLock::new(|| format!("@{:016x}:", RandomState::new().hash_one(0)));

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Excerpt {
    /// The segment, by its first `seq`.
    pub(super) segment: u64,
    pub(super) kind: Kind,
    pub bytes: Range<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// What is between a string's quotes. The reference may become part of a longer string.
    Text,
    /// Any other value. The reference stays a string of its own, and its quotes go with it.
    Value,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// These bytes of the text that was split.
    Literal(Range<usize>),
    Excerpt(Excerpt),
}

impl Excerpt {
    pub fn path(&self, conversation: &Path) -> PathBuf {
        layout::history_segment(conversation, self.segment)
    }

    pub(super) fn reference(&self) -> String {
        let kind = if self.kind == Kind::Text { 't' } else { 'v' };
        format!("{}{kind}:{}:{}:{}@", *MARK, self.segment, self.bytes.start, self.bytes.end)
    }

    /// Reads what follows the mark. Returns the excerpt, and the length of what it read.
    fn parse(text: &str) -> Option<(Self, usize)> {
        let (reference, _) = text.split_once('@')?;
        let mut fields = reference.split(':');
        let kind = if fields.next()? == "t" { Kind::Text } else { Kind::Value };
        let mut number = || fields.next()?.parse().ok();
        Some((Self { kind, segment: number()?, bytes: number()?..number()? }, reference.len() + 1))
    }
}

/// Cuts serialized JSON at its references.
pub fn split(json: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut done = 0;
    for (start, mark) in json.match_indices(MARK.as_str()) {
        let Some((excerpt, length)) = Excerpt::parse(&json[start + mark.len()..]) else { continue };
        let quote = usize::from(excerpt.kind == Kind::Value);
        parts.push(Part::Literal(done..start.saturating_sub(quote).max(done)));
        parts.push(Part::Excerpt(excerpt));
        done = (start + mark.len() + length + quote).min(json.len());
    }
    parts.push(Part::Literal(done..json.len()));
    parts
}

/// About how long a string of an abridged entry really is. Nothing where it stands for a value that is no string.
pub fn text_length(text: &str) -> Option<usize> {
    match text.strip_prefix(MARK.as_str()).and_then(Excerpt::parse) {
        Some((Excerpt { kind: Kind::Text, bytes, .. }, _)) => Some((bytes.end - bytes.start) as usize),
        Some(_) => None,
        None => Some(text.len()),
    }
}
