//! `history-{first seq}.ndjson`: a stretch of a conversation's history, one entry a line, as it is served.
//!
//! A large entry has a segment to itself. So a reader holds a segment of many entries whole, and passes a large
//! entry on in pieces. A small last segment is written again with new entries at its end, so that a page takes few
//! reads. Its index says how many of its bytes count.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::blob::Blob;

/// A segment ends with the entry that takes it past this.
const FULL_BYTES: usize = 1024 * 1024;
/// An entry beyond this is large.
const LARGE_BYTES: usize = 512 * 1024;
/// A last segment below this takes more entries.
const OPEN_BYTES: u64 = 256 * 1024;

const SEQ_PREFIX: &[u8] = b"{\"seq\":";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    pub first: u64,
    pub last: u64,
    pub content: Blob,
}

impl Segment {
    pub fn is_open(&self) -> bool {
        self.content.bytes < OPEN_BYTES
    }

    pub fn is_one_large_entry(&self) -> bool {
        self.first == self.last && self.content.bytes > LARGE_BYTES as u64
    }
}

/// An entry whose first member is its `seq`, as every sidecar writes it.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    pub seq: u64,
    /// All of it, without a newline.
    pub json: &'a [u8],
    /// What follows the `seq`, from the comma on.
    pub rest: &'a [u8],
}

impl<'a> Line<'a> {
    pub fn parse(json: &'a [u8]) -> Option<Self> {
        let value = json.strip_prefix(SEQ_PREFIX)?;
        let (digits, rest) = value.split_at(value.iter().position(|byte| *byte == b',')?);

        Some(Self { seq: str::from_utf8(digits).ok()?.parse().ok()?, json, rest })
    }

    /// Appends it as a line of a segment, under another `seq`.
    pub fn write_as(&self, seq: u64, out: &mut Vec<u8>) {
        out.extend_from_slice(SEQ_PREFIX);
        out.extend_from_slice(seq.to_string().as_bytes());
        out.extend_from_slice(self.rest);
        out.push(b'\n');
    }
}

/// `None` unless every line is whole and has a greater `seq` than the one before.
pub fn lines(content: &[u8]) -> Option<Vec<Line<'_>>> {
    let mut lines: Vec<Line<'_>> = Vec::new();
    let mut start = 0;

    for end in memchr::memchr_iter(b'\n', content) {
        let line = Line::parse(&content[start..end])?;
        if lines.last().is_some_and(|before| before.seq >= line.seq) {
            return None;
        }
        lines.push(line);
        start = end + 1;
    }
    (start == content.len()).then_some(lines)
}

/// A segment that is about to be written.
#[derive(Debug)]
pub struct SegmentDraft {
    pub first: u64,
    pub last: u64,
    pub content: Bytes,
}

impl SegmentDraft {
    /// Cuts lines into segments, without copying them. `None` if they are not entries in order.
    pub fn split(content: &Bytes) -> Option<Vec<Self>> {
        let mut drafts: Vec<Self> = Vec::new();
        let mut start = 0;

        for line in lines(content)? {
            let end = start + line.json.len() + 1;
            match drafts.last_mut() {
                Some(draft) if draft.takes(end - start) => {
                    draft.last = line.seq;
                    draft.content = content.slice(start - draft.content.len()..end);
                }
                _ => drafts.push(Self { first: line.seq, last: line.seq, content: content.slice(start..end) }),
            }
            start = end;
        }
        Some(drafts)
    }

    pub fn is_one_large_entry(&self) -> bool {
        self.first == self.last && self.content.len() > LARGE_BYTES
    }

    fn takes(&self, line_bytes: usize) -> bool {
        line_bytes <= LARGE_BYTES && self.content.len() < FULL_BYTES && !self.is_one_large_entry()
    }

    /// Makes it the continuation of an open segment.
    pub fn prepend(&mut self, open: &Segment, content: &[u8]) {
        self.first = open.first;
        self.content = [content, &self.content].concat().into();
    }

    pub fn segment(&self) -> Segment {
        Segment { first: self.first, last: self.last, content: Blob::of(&self.content) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_entry_has_a_segment_to_itself_and_others_fill_theirs() {
        let sizes = [10, 10, LARGE_BYTES, 400_000, 400_000, 400_000, 10];
        let mut content = String::new();
        for (seq, size) in (1..).zip(sizes) {
            content += &format!("{{\"seq\":{seq},\"text\":\"{}\"}}\n", "x".repeat(size));
        }

        let drafts = SegmentDraft::split(&content.clone().into()).unwrap();

        let ranges: Vec<_> = drafts.iter().map(|draft| draft.first..=draft.last).collect();
        assert_eq!(ranges, [1..=2, 3..=3, 4..=6, 7..=7]);
        assert!(drafts.iter().flat_map(|draft| draft.content.iter()).eq(content.as_bytes()));
    }

    #[test]
    fn only_whole_entries_in_order_are_lines() {
        assert_eq!(lines(b"{\"seq\":1,}\n{\"seq\":5,}\n").unwrap().len(), 2);

        for bad in ["{\"seq\":1,}", "{\"seq\":1,}\n{\"seq\":1,}\n", "{\"atMs\":1,}\n", "{\"seq\":x,}\n", "\n"] {
            assert!(lines(bad.as_bytes()).is_none(), "for {bad:?}");
        }
    }
}
