//! The wording of what a reader of a diff should know.

use ptyard_protocol::checkpoint::FILE_BYTES;

use super::error::Error;
use crate::outside_work::WorkKind;

/// How many files a sentence names.
const NAMES: usize = 10;
/// How much of a name it shows.
const NAME_CHARS: usize = 120;

pub const LATE: &str = "its end was recorded late, so later changes may be among its own";
pub const DAMAGED: &str = "its checkpoints were lost, since the store was damaged";

/// Who else may have changed files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Other {
    Turn,
    Undo,
    Shell,
    Command,
    FileWrite,
}

impl From<WorkKind> for Other {
    fn from(kind: WorkKind) -> Self {
        match kind {
            WorkKind::Shell => Self::Shell,
            WorkKind::Command => Self::Command,
            WorkKind::FileWrite => Self::FileWrite,
        }
    }
}

pub fn overlap(others: impl IntoIterator<Item = Other>) -> Option<String> {
    let clause = |other| match other {
        Other::Turn => "another conversation had a turn",
        Other::Undo => "another conversation's turn was undone",
        Other::Shell => "a shell was in use",
        Other::Command => "someone ran a command",
        Other::FileWrite => "someone wrote files through the API",
    };
    let clauses: Vec<&str> = others.into_iter().map(clause).collect();
    (!clauses.is_empty())
        .then(|| format!("{} meanwhile, so some changes may not be this turn's", clauses.join(" and ")))
}

pub fn no_checkpoint(cause: &Error) -> String {
    format!("no checkpoint was taken: {cause}")
}

pub fn no_end(cause: Option<&str>) -> String {
    format!("its end has not been recorded yet: {}", cause.unwrap_or("it was interrupted"))
}

pub fn revealed(paths: &[Vec<u8>]) -> String {
    format!("files that were there before, but not recorded, show as new and are left by an undo: {}", names(paths))
}

pub fn left_out(paths: &[&[u8]]) -> String {
    format!("changes to files that are over {} MiB or unreadable are not recorded: {}", FILE_BYTES >> 20, names(paths))
}

pub fn hidden(paths: &[Vec<u8>]) -> String {
    format!("files that became ignored show as deleted, but are still there: {}", names(paths))
}

/// The first few, in quotes and with control characters escaped.
pub fn names(paths: &[impl AsRef<[u8]>]) -> String {
    let quote =
        |path: &[u8]| format!("{:?}", String::from_utf8_lossy(path).chars().take(NAME_CHARS).collect::<String>());
    let shown: Vec<String> = paths.iter().take(NAMES).map(|path| quote(path.as_ref())).collect();

    match paths.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_few_and_harmless() {
        assert_eq!(names(&[b"a\n\x1b[2J".as_slice(), b"\xff"]), "\"a\\n\\u{1b}[2J\", \"\u{fffd}\"");
        assert!(names(&["a"; 13]).ends_with("\"a\" and 3 more"));
    }
}
