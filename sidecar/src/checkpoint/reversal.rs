//! What an undo does with each path, from its three versions: before the turn, after it, and now. No I/O.

use std::collections::BTreeMap;

use ptyard_records::ObjectId;

use super::error::Error;
use super::git;

const REGULAR: u32 = 0o100644;
const EXECUTABLE: u32 = 0o100755;

/// A file or a link in a tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blob {
    pub mode: u32,
    pub id: ObjectId,
}

impl Blob {
    pub fn is_file(&self) -> bool {
        matches!(self.mode, REGULAR | EXECUTABLE)
    }
}

/// What each path becomes, where `None` deletes it.
pub type Steps = BTreeMap<Vec<u8>, Option<Blob>>;

/// One path in two trees.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    /// It is as the undo would leave it.
    Keep,
    Delete,
    Write(Blob),
    /// The turn's lines must be taken out from among later edits.
    Merge {
        mode: u32,
        now: ObjectId,
        after: ObjectId,
        before: ObjectId,
    },
    Conflict,
}

pub fn action(turn: &Change, now: Option<&Blob>) -> Action {
    if now == turn.old.as_ref() {
        return Action::Keep;
    }
    if now == turn.new.as_ref() {
        return turn.old.clone().map_or(Action::Delete, Action::Write);
    }

    let (Some(before), Some(after), Some(now)) = (&turn.old, &turn.new, now) else { return Action::Conflict };
    if !(before.is_file() && after.is_file() && now.is_file()) {
        return Action::Conflict;
    }

    let mode = if now.mode == after.mode { before.mode } else { now.mode };
    let id = if now.id == after.id {
        &before.id
    } else if before.id == after.id || before.id == now.id {
        &now.id
    } else {
        return Action::Merge { mode, now: now.id.clone(), after: after.id.clone(), before: before.id.clone() };
    };

    let blob = Blob { mode, id: id.clone() };
    if blob == *now { Action::Keep } else { Action::Write(blob) }
}

/// Reads `git diff-tree -r -z`, which prints `:MODE MODE ID ID STATUS` and then the path for each change.
pub fn parse(output: &[u8]) -> Result<BTreeMap<Vec<u8>, Change>, Error> {
    let mut changes = BTreeMap::new();
    let mut items = git::items(output);
    while let (Some(head), Some(path)) = (items.next(), items.next()) {
        let head = String::from_utf8_lossy(head);
        let fields: Vec<&str> = head.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, _] = fields[..] else { return Err(Error::UnexpectedOutput) };
        changes.insert(path.into(), Change { old: blob(old_mode, old_id)?, new: blob(new_mode, new_id)? });
    }
    Ok(changes)
}

fn blob(mode: &str, id: &str) -> Result<Option<Blob>, Error> {
    match u32::from_str_radix(mode, 8) {
        Ok(0) => Ok(None),
        Ok(mode) => Ok(Some(Blob { mode, id: git::object_id(id.as_bytes())? })),
        Err(_) => Err(Error::UnexpectedOutput),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(digit: &str) -> ObjectId {
        digit.repeat(40).try_into().unwrap()
    }

    /// A digit for the content, then `x` if it is executable or `l` if it is a link. Empty if there is no such path.
    fn version(text: &str) -> Option<Blob> {
        let mode = match text.get(1..)? {
            "x" => EXECUTABLE,
            "l" => 0o120000,
            _ => REGULAR,
        };
        Some(Blob { mode, id: id(&text[..1]) })
    }

    #[test]
    fn only_the_turns_own_change_is_reversed() {
        let write = |text| Action::Write(version(text).unwrap());
        let cases = [
            (["1", "2", "2"], write("1")),
            (["", "2", "2"], Action::Delete),
            (["1", "", ""], write("1")),
            (["1", "2l", "2l"], write("1")),
            (["1", "2", "1"], Action::Keep),
            (["", "2", ""], Action::Keep),
            (["1", "2", "1x"], Action::Keep),
            (["1", "2", "2x"], write("1x")),
            (["1", "1x", "3x"], write("3")),
            (["1", "1x", "3"], Action::Keep),
            (["1", "2x", "3x"], Action::Merge { mode: REGULAR, now: id("3"), after: id("2"), before: id("1") }),
            (["", "2", "3"], Action::Conflict),
            (["1", "", "3"], Action::Conflict),
            (["1", "2", ""], Action::Conflict),
            (["1l", "2l", "3l"], Action::Conflict),
            (["1", "2", "2l"], Action::Conflict),
        ];

        for ([before, after, now], expected) in cases {
            let turn = Change { old: version(before), new: version(after) };
            assert_eq!(action(&turn, version(now).as_ref()), expected, "{before:?} {after:?} {now:?}");
        }
    }
}
