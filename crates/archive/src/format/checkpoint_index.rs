//! `checkpoints/index.json`: what a conversation's turns changed, with each turn's patch and the whole conversation's.
//!
//! A turn that has a patch is written once. The whole patch is replaced only by one that reaches a later turn.

use ptyard_protocol::checkpoint::{self, CheckpointList, TurnChanges};
use ptyard_protocol::task::Changes;
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::content::{Content, ContentIndex};
use super::document::Document;

/// The most turns that are kept, and the most JSON that they take. Both are well above what a sidecar lists, so a turn
/// that was dropped here is not pulled again.
const TURNS: usize = 1024;
const TURNS_BYTES: usize = 4 * 1024 * 1024;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckpointIndex {
    /// In order of number.
    turns: Vec<StoredTurn>,
    whole: Whole,
    /// The number of the last turn that `whole` covers, or 0.
    through: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct StoredTurn {
    /// Its number on the sidecar. The archive's numbers are ahead once the sidecar's have started over.
    source: u32,
    turn: TurnChanges,
    patch: Option<Content>,
}

/// What a `CheckpointList` says of the whole conversation, with the patch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Whole {
    pub changes: Option<Changes>,
    pub diff_id: Option<String>,
    pub notices: Vec<String>,
    pub patch: Option<Content>,
}

/// Turns are as the sidecar lists them.
#[derive(Debug, Serialize, Deserialize)]
pub enum CheckpointUpdate {
    Turn { turn: TurnChanges, patch: Option<Content> },
    Whole { last: Option<TurnChanges>, whole: Whole },
}

impl Document for CheckpointIndex {}

impl ContentIndex for CheckpointIndex {
    type Update = CheckpointUpdate;

    fn apply(&mut self, update: CheckpointUpdate) {
        match update {
            CheckpointUpdate::Turn { turn, patch } => self.take_turn(turn, patch),
            CheckpointUpdate::Whole { last, whole } => {
                if let Some(through) = self.reach_if_wanted(last.as_ref(), &whole) {
                    self.whole = whole;
                    self.through = through;
                }
            }
        }
    }

    fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let patches = self.turns.iter().map(|stored| &stored.patch).chain([&self.whole.patch]);
        patches.flatten().filter_map(Content::blob)
    }
}

impl StoredTurn {
    /// On a new volume, a number and even an id can come again, for other changes.
    fn is(&self, turn: &TurnChanges) -> bool {
        let is_same_patch = match (&self.turn.diff_id, &turn.diff_id) {
            (Some(stored), Some(listed)) => stored == listed,
            _ => true,
        };
        self.source == turn.number && self.turn.id == turn.id && is_same_patch
    }
}

/// Reading.
impl CheckpointIndex {
    /// The list as a sidecar would give it, with a notice where the whole patch does not cover every turn.
    pub fn list(&self) -> CheckpointList {
        let turns: Vec<_> = self.turns.iter().map(|stored| stored.turn.clone()).collect();
        let mut notices = self.whole.notices.clone();

        if turns.last().is_some_and(|last| last.number > self.through) {
            notices.push(format!(
                "the archive's diff of the whole conversation lacks turn {} and any later",
                self.through + 1
            ));
        }
        let mut covered = self.turns.iter().filter(|stored| stored.turn.number <= self.through);
        if let Some(first) = covered.rfind(|stored| stored.source == 1 && stored.turn.number > 1) {
            notices.push(format!(
                "the checkpoints started over at turn {}, and this diff begins there",
                first.turn.number
            ));
        }

        CheckpointList { turns, changes: self.whole.changes, diff_id: self.whole.diff_id.clone(), notices }
    }

    /// One turn's, or else the whole conversation's.
    pub fn patch(&self, number: Option<u32>) -> Option<&Content> {
        match number {
            Some(number) => self.turns.iter().find(|stored| stored.turn.number == number)?.patch.as_ref(),
            None => self.whole.patch.as_ref(),
        }
    }
}

/// Adding.
impl CheckpointIndex {
    pub fn wants_turn(&self, turn: &TurnChanges) -> bool {
        match self.find(turn) {
            Some(stored) => lacks_patch(stored.patch.as_ref()) && turn.diff_id.is_some(),
            None => true,
        }
    }

    /// `last` is the last turn that has ended. The patch of `whole` does not matter.
    pub fn wants_whole(&self, last: Option<&TurnChanges>, whole: &Whole) -> bool {
        self.reach_if_wanted(last, whole).is_some()
    }

    /// The number of the last turn that `whole` covers, if it is to replace the stored one.
    fn reach_if_wanted(&self, last: Option<&TurnChanges>, whole: &Whole) -> Option<u32> {
        let through = match last {
            Some(last) => self.find(last)?.turn.number,
            None => 0,
        };

        let says_more = whole.diff_id.is_some() || whole.notices != self.whole.notices;
        let fills_a_gap = through == self.through && lacks_patch(self.whole.patch.as_ref()) && says_more;
        (through > self.through || fills_a_gap).then_some(through)
    }

    fn find(&self, turn: &TurnChanges) -> Option<&StoredTurn> {
        self.turns.iter().rfind(|stored| stored.is(turn))
    }

    fn take_turn(&mut self, mut turn: TurnChanges, patch: Option<Content>) {
        if !self.wants_turn(&turn) {
            return;
        }

        let source = turn.number;
        turn.number = self.find(&turn).map_or_else(|| self.free_number(source), |stored| stored.turn.number);
        if let Some(undone) = self.turns.iter().rfind(|stored| Some(stored.source) == turn.undoes) {
            turn.undoes = Some(undone.turn.number);
        }

        self.turns.retain(|stored| stored.turn.number != turn.number);
        self.turns.push(StoredTurn { source, turn, patch });
        self.turns.sort_by_key(|stored| stored.turn.number);
        self.drop_oldest_turns();
    }

    /// The sidecar's own number, until its numbers have started over.
    fn free_number(&self, source: u32) -> u32 {
        let Some(last) = self.turns.last() else { return source };

        let is_taken = self.turns.iter().any(|stored| stored.turn.number == source);
        // A sidecar that had reached the last turn would no longer list this one.
        let is_too_old = last.turn.number.saturating_sub(source) as usize > checkpoint::TURNS;
        if is_taken || is_too_old || last.source != last.turn.number {
            last.turn.number.saturating_add(1)
        } else {
            source
        }
    }

    fn drop_oldest_turns(&mut self) {
        let mut kept = 0;
        let mut bytes = 0;

        for stored in self.turns.iter().rev().take(TURNS) {
            bytes += serde_json::to_vec(stored).map_or(0, |json| json.len());
            if bytes > TURNS_BYTES {
                break;
            }
            kept += 1;
        }
        self.turns.drain(..self.turns.len() - kept);
    }
}

fn lacks_patch(patch: Option<&Content>) -> bool {
    !patch.is_some_and(Content::is_final)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turn(number: u32, id: &str, patch: &str) -> TurnChanges {
        let diff_id = (!patch.is_empty()).then(|| patch.into());
        TurnChanges { number, id: id.into(), diff_id, ..TurnChanges::default() }
    }

    fn content(text: &str) -> Content {
        Content::Kept(Blob::of(text.as_bytes()))
    }

    fn add(index: &mut CheckpointIndex, turn: TurnChanges) {
        let patch = turn.diff_id.as_deref().map(content);
        index.apply(CheckpointUpdate::Turn { turn, patch });
    }

    fn set_whole(index: &mut CheckpointIndex, last: Option<TurnChanges>, patch: &str) {
        let whole = Whole { diff_id: Some(patch.into()), patch: Some(content(patch)), ..Whole::default() };
        index.apply(CheckpointUpdate::Whole { last, whole });
    }

    #[test]
    fn a_turn_keeps_its_number_and_its_patch() {
        type Row = (u32, &'static str, &'static str);
        let cases: [(&str, &[Row], &[Row]); 6] = [
            ("again", &[(1, "a", "p"), (1, "a", "p")], &[(1, "a", "p")]),
            ("late", &[(2, "b", "q"), (1, "a", "p")], &[(1, "a", "p"), (2, "b", "q")]),
            ("patch withdrawn", &[(1, "a", "p"), (1, "a", "")], &[(1, "a", "p")]),
            ("patch given", &[(1, "a", ""), (1, "a", "p")], &[(1, "a", "p")]),
            ("other patch", &[(1, "a", "p"), (1, "a", "q")], &[(1, "a", "p"), (2, "a", "q")]),
            (
                "new volume",
                &[(1, "a", "p"), (1, "b", "q"), (2, "c", "r"), (1, "b", "q")],
                &[(1, "a", "p"), (2, "b", "q"), (3, "c", "r")],
            ),
        ];

        for (case, listed, expected) in cases {
            let mut index = CheckpointIndex::default();
            for (number, id, patch) in listed {
                add(&mut index, turn(*number, id, patch));
            }

            let turns: Vec<_> = expected.iter().map(|(number, id, patch)| turn(*number, id, patch)).collect();
            assert_eq!(index.list().turns, turns, "{case}");
            for (number, _, patch) in expected {
                assert_eq!(index.patch(Some(*number)), Some(&content(patch)), "{case}");
            }
        }
    }

    #[test]
    fn the_whole_patch_changes_only_with_a_later_turn() {
        let mut index = CheckpointIndex::default();
        add(&mut index, turn(1, "a", "p"));
        set_whole(&mut index, Some(turn(1, "a", "p")), "first");

        for last in [None, Some(turn(1, "a", "p")), Some(turn(2, "unknown", "q"))] {
            set_whole(&mut index, last, "other");
            assert_eq!(index.patch(None), Some(&content("first")));
        }

        add(&mut index, turn(2, "b", "q"));
        assert!(index.list().notices[0].contains("lacks turn 2"));

        set_whole(&mut index, Some(turn(2, "b", "q")), "second");
        assert_eq!(index.patch(None), Some(&content("second")));
        assert!(index.list().notices.is_empty());
    }

    #[test]
    fn after_a_new_volume_an_undo_names_its_own_turn_and_the_whole_patch_says_where_it_begins() {
        let mut index = CheckpointIndex::default();
        let undo = TurnChanges { undoes: Some(1), ..turn(2, "c", "r") };
        for listed in [turn(1, "a", "p"), turn(1, "b", "q"), undo.clone()] {
            add(&mut index, listed);
        }
        set_whole(&mut index, Some(undo), "whole");

        let list = index.list();
        assert_eq!(list.turns[2].undoes, Some(2));
        assert_eq!(list.notices, ["the checkpoints started over at turn 2, and this diff begins there"]);
    }

    #[test]
    fn the_oldest_turns_go_at_the_limit() {
        let stored = |number| StoredTurn { source: number, turn: turn(number, "a", "p"), patch: Some(content("p")) };
        let turns = (1..=TURNS as u32).map(stored).collect();
        let mut index = CheckpointIndex { turns, ..CheckpointIndex::default() };

        add(&mut index, turn(TURNS as u32 + 1, "b", "q"));

        assert_eq!(index.turns.len(), TURNS);
        assert_eq!(index.patch(Some(1)), None);

        add(&mut index, turn(1, "on a new volume", "r"));
        assert_eq!(index.patch(Some(TURNS as u32 + 2)), Some(&content("r")));
    }
}
