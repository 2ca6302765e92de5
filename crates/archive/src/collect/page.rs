//! A page of a sidecar's history, checked but not copied.

use ptyard_protocol::limits;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::format::Line;
use crate::json::AtMost;

/// No history gets this far. The bound leaves the archive's own numbers room to be ahead.
const MAX_SEQ: u64 = 1 << 40;

pub struct Page<'a> {
    pub lines: Vec<Line<'a>>,
    pub more: bool,
}

#[derive(Deserialize)]
struct RawPage<'a> {
    #[serde(borrow)]
    entries: AtMost<&'a RawValue, { limits::HISTORY_PAGE }>,
    #[serde(default)]
    more: bool,
}

impl<'a> Page<'a> {
    /// `None` unless its entries are in order and follow `after`, so that asking for the next page makes progress.
    pub fn parse(json: &'a [u8], mut after: u64) -> Option<Self> {
        let page: RawPage<'a> = serde_json::from_slice(json).ok()?;

        let mut lines = Vec::new();
        for entry in page.entries.0 {
            let line = Line::parse(entry.get().as_bytes())?;
            if line.seq <= after || line.seq > MAX_SEQ {
                return None;
            }
            after = line.seq;
            lines.push(line);
        }

        if page.more && lines.is_empty() {
            return None;
        }
        Some(Self { lines, more: page.more })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_must_move_on() {
        let cases = [
            (r#"{"entries":[{"seq":6,"a":1},{"seq":9,"a":1}],"more":true}"#, true),
            (r#"{"entries":[],"more":false}"#, true),
            (r#"{"entries":[],"more":true}"#, false),
            (r#"{"entries":[{"seq":5,"a":1}]}"#, false),
            (r#"{"entries":[{"seq":7,"a":1},{"seq":7,"a":1}]}"#, false),
            (r#"{"entries":[{"seq":18446744073709551615,"a":1}]}"#, false),
            (r#"{"entries":[1]}"#, false),
            ("{}", false),
        ];

        for (json, is_good) in cases {
            assert_eq!(Page::parse(json.as_bytes(), 5).is_some(), is_good, "for {json}");
        }
    }
}
