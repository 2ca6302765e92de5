//! What was left out of a tree: in an answer's list, and as a comment in an archive.

use std::fmt::Display;
use std::path::Path;

use ptyard_protocol::files::Skipped;
use ptyard_protocol::limits;

const COMMENT_PREFIX: &str = "ptyard:skipped ";
/// The most of a name or a cause that is kept. Both can come from an archive.
const CHARACTERS: usize = 1024;

/// Adds to a list, unless that is full.
pub fn note_skipped(list: &mut Vec<Skipped>, name: &Path, cause: impl Display) {
    if list.len() < limits::SKIPPED {
        let start = |text: &str| text.chars().take(CHARACTERS).collect();
        list.push(Skipped { name: start(&name.to_string_lossy()), cause: start(&cause.to_string()) });
    }
}

/// The content of a pax header. A record starts with its own length, digits included.
pub(crate) fn to_record(skipped: &Skipped) -> String {
    let rest = format!(" comment={COMMENT_PREFIX}{}\n", serde_json::json!(skipped));

    let mut length = rest.len();
    while length != rest.len() + length.to_string().len() {
        length += 1;
    }
    format!("{length}{rest}")
}

/// Nothing for another program's comment.
pub(crate) fn from_comment(comment: &str) -> Option<Skipped> {
    serde_json::from_str(comment.strip_prefix(COMMENT_PREFIX)?).ok()
}
