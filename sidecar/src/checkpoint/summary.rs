//! What callers see of a conversation's record. No I/O.

use ptyard_protocol::ApiError;
use ptyard_protocol::checkpoint::{CheckpointList, TurnChanges};
use ptyard_records::{CheckpointRecord, TreePair, TurnRecord};

use super::notice;

/// How many of its turns' notices the whole conversation repeats.
const REPEATED_NOTICES: usize = 8;

/// `is_running` says whether the conversation has a turn now. Any other open turn still lacks its end.
pub fn list(record: &CheckpointRecord, is_running: bool) -> CheckpointList {
    let running = record.turns.last().filter(|_| is_running).map(|last| last.number);
    let describe = |recorded: &TurnRecord| turn(recorded, Some(recorded.number) == running);
    let turns: Vec<TurnChanges> = record.turns.iter().map(describe).collect();
    CheckpointList {
        changes: record.total.as_ref().map(|total| total.changes),
        diff_id: record.trees().as_ref().map(diff_id),
        notices: notices(record, &turns),
        turns,
    }
}

pub fn turn(turn: &TurnRecord, is_running: bool) -> TurnChanges {
    let mut notices = turn.notices.clone();
    notices.extend(turn.failure.iter().map(|cause| format!("the undo failed: {cause}")));
    if turn.open && !is_running {
        notices.push(notice::no_end(turn.delay.as_deref()));
    }

    TurnChanges {
        number: turn.number,
        id: turn.id.clone(),
        undoes: turn.undoes,
        running: turn.open && is_running,
        changes: turn.changes,
        diff_id: turn.trees().as_ref().map(diff_id),
        notices,
        checkpoint_micros: turn.checkpoint_micros,
    }
}

/// The ends of one turn's diff or of the whole conversation's, or why it has none. `list` is that of `record`.
pub fn trees(record: &CheckpointRecord, list: &CheckpointList, number: Option<u32>) -> Result<TreePair, ApiError> {
    list.diff(number)?;
    let trees = match number {
        Some(number) => record.turn(number).and_then(TurnRecord::trees),
        None => record.trees(),
    };
    trees.ok_or_else(|| ApiError::internal("the record lacks a diff that it lists"))
}

/// The turn that an undo is for. The default never passes over a turn whose changes are unknown.
pub fn to_undo(record: &CheckpointRecord, number: Option<u32>) -> Result<u32, ApiError> {
    let latest = record.turns.iter().rfind(|turn| turn.changes.is_none_or(|changes| changes.files > 0));
    let Some(number) = number.or(latest.map(|turn| turn.number)) else {
        return Err(ApiError::conflict("no turn of this conversation has changed files, so there is nothing to undo"));
    };

    list(record, false).diff(Some(number))?;
    Ok(number)
}

fn diff_id(trees: &TreePair) -> String {
    format!("{}-{}", trees.before, trees.after)
}

fn notices(record: &CheckpointRecord, turns: &[TurnChanges]) -> Vec<String> {
    let mut notices = Vec::new();
    if record.dropped > 0 {
        notices.push(format!("turns up to {} have been dropped to save space, and are left out", record.dropped));
    }

    let diffs: Vec<TreePair> = record.turns.iter().filter_map(TurnRecord::trees).collect();
    if diffs.windows(2).any(|pair| pair[0].after != pair[1].before) {
        notices.push("files also changed between turns, and those changes are included".into());
    }

    let repeated = by_text(turns);
    for (text, numbers) in repeated.iter().take(REPEATED_NOTICES) {
        notices.push(match numbers.as_slice() {
            [only] => format!("turn {only}: {text}"),
            [first, second] => format!("turns {first} and {second}: {text}"),
            [first, .., last] => format!("{} turns from {first} to {last}: {text}", numbers.len()),
            [] => continue,
        });
    }
    if repeated.len() > REPEATED_NOTICES {
        notices.push("the list of turns has more notices".into());
    }
    if turns.last().is_some_and(|turn| turn.running) {
        notices.push("a turn is still running, and is not included".into());
    }
    notices
}

/// Each different notice, with the numbers of the turns that have it.
fn by_text(turns: &[TurnChanges]) -> Vec<(&str, Vec<u32>)> {
    let mut groups: Vec<(&str, Vec<u32>)> = Vec::new();
    for turn in turns {
        for text in &turn.notices {
            match groups.iter_mut().find(|(known, _)| known == text) {
                Some((_, numbers)) => numbers.push(turn.number),
                None => groups.push((text, vec![turn.number])),
            }
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A turn for each item: the trees before and after it, where `-` is none, and then its notice.
    fn record(turns: &[&str]) -> CheckpointRecord {
        let tree = |digit: &str| digit.repeat(40).try_into().ok();
        let turn = |(text, number): (&&str, u32)| TurnRecord {
            number,
            before: tree(&text[..1]),
            after: tree(&text[1..2]),
            notices: text.get(3..).map(String::from).into_iter().collect(),
            ..TurnRecord::default()
        };
        CheckpointRecord { turns: turns.iter().zip(1..).map(turn).collect(), ..CheckpointRecord::default() }
    }

    #[test]
    fn the_whole_diff_says_what_it_holds_beside_the_turns_own_changes() {
        let between = "files also changed between turns, and those changes are included";
        let cases: [(&[&str], &[&str]); 5] = [
            (&["ab", "bc"], &[]),
            (&["ab", "cd"], &[between]),
            (&["ab", "-- full", "cd"], &[between, "turn 2: full"]),
            (&["ab shell", "bc shell"], &["turns 1 and 2: shell"]),
            (&["-- no git", "-- no git", "-- no git"], &["3 turns from 1 to 3: no git"]),
        ];

        for (turns, expected) in cases {
            assert_eq!(list(&record(turns), false).notices, expected, "{turns:?}");
        }
    }

    #[test]
    fn an_open_turn_is_running_or_has_lost_its_end() {
        let mut record = record(&["ab", "b-"]);
        record.turns[1].open = true;

        assert_eq!(list(&record, true).diff(Some(2)).unwrap_err().message, "turn 2 has not ended yet");
        assert_eq!(list(&record, true).diff(None).unwrap().notices, ["a turn is still running, and is not included"]);
        let lost = list(&record, false).diff(Some(2)).unwrap_err();
        assert_eq!(lost.message, "turn 2 has no diff: its end has not been recorded yet: it was interrupted");
    }
}
