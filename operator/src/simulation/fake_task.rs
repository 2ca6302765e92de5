//! A sidecar's part of a task. The prompt says how it goes: `pass`, `fail`, `pass later`, or `hang` in the first attempt.

use ptyard_protocol::link::{AttemptOrder, Committed, TaskOrder, TaskReport, TaskStep};
use ptyard_protocol::task::{Attempt, AttemptState, Changes};

/// Gives a word for what it has done, unless the order is a repeat.
pub fn obey(record: &mut Option<TaskReport>, order: TaskOrder) -> Option<String> {
    match order.step {
        TaskStep::Attempt(attempt) => begin(record, order.run, &attempt),
        TaskStep::Stop => {
            record.as_mut()?.attempt.state = AttemptState::Stopped;
            Some("stop".into())
        }
        TaskStep::Commit(commit) => {
            let record = record.as_mut().filter(|record| record.commit.is_none())?;
            assert!(record.attempt.state.has_passed(), "a tree that has not passed was to be committed");
            let branch = commit.destination.branch;
            record.commit =
                Some(Ok(Committed { branch, commit: format!("run-{}", order.run), onto: commit.pushed_before }));
            Some("commit".into())
        }
        TaskStep::Push { commit, .. } => {
            record.as_mut().filter(|record| record.push.is_none())?.push = Some(Ok(commit));
            Some("push".into())
        }
    }
}

fn begin(record: &mut Option<TaskReport>, run: u32, order: &AttemptOrder) -> Option<String> {
    let number = order.number;
    if record.as_ref().is_some_and(|record| (record.attempt.run, record.attempt.number) >= (run, number)) {
        return None;
    }

    let state = match (order.prompt.as_str(), number) {
        ("fail", _) | ("pass later", 1) => AttemptState::VerifyFailed,
        ("hang", 1) => AttemptState::Working,
        _ => AttemptState::Verified,
    };
    let changes = Some(Changes { files: 1, ..Changes::default() });
    *record = Some(TaskReport {
        attempt: Attempt { run, number, state, changes, ..Attempt::default() },
        ..TaskReport::default()
    });
    Some(format!("attempt {run}.{number}"))
}
