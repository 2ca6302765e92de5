//! Reads back every job's last line and every turn: from the sidecar, and then with no pod from the archive.
//!
//! A record that cannot be read must be marked as missing, and a fault must explain that. No fault of the archive's
//! does, since the volume had the record until the archive was back.

use std::collections::BTreeSet;

use futures::TryStreamExt;
use ptyard_protocol::agent::{Entry, Event};
use ptyard_protocol::attach::LogQuery;
use ptyard_tests::*;
use serde_json::json;

use super::endings::Ending;
use super::workload::Workload;

/// The line that ends a log which was cut short.
const OUTPUT_GAP: &str = "[ptyard: later output may be missing]";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Record {
    Read,
    MarkedAsMissing,
}

/// The workspace is suspended afterwards.
pub async fn all_can_be_read_with_and_without_a_pod(workload: &Workload<'_>) {
    let Workload { ns, name, .. } = workload;
    let missing_on_the_volume = missing_records(workload).await;
    let last_lines = last_lines_of_streams(workload).await;
    println!("{name}: marked as missing: {missing_on_the_volume:?}");

    ns.suspend(name).await;
    ns.when("Workspace", name, "Archived").await;

    let missing_in_the_archive = missing_records(workload).await;
    let never_archived: Vec<_> = missing_in_the_archive.difference(&missing_on_the_volume).collect();
    assert!(never_archived.is_empty(), "{name}: only the volume has {never_archived:?}");
    assert_eq!(last_lines_of_streams(workload).await, last_lines, "in {name}");
    assert!(ns.get("Pod", &format!("ws-{name}")).await.is_null());
}

/// Ends the two Shells that print without a pause, so that their last lines stay the last.
pub async fn stop_streams(workload: &Workload<'_>) {
    for shell in [workload.echo_shell(), workload.count_shell()] {
        workload.ns.patch("Shell", &shell, json!({"spec": {"stopped": true}})).await;
        workload.ns.phase("Shell", &shell, "Stopped").await;
    }
}

async fn last_lines_of_streams(workload: &Workload<'_>) -> Vec<String> {
    let mut last_lines = Vec::new();
    for shell in [workload.echo_shell(), workload.count_shell()] {
        let log = log(workload, &shell).await.unwrap();
        let last_line = log.lines().rfind(|line| line.starts_with('<')).expect("it has printed a numbered line");
        last_lines.push(last_line.to_owned());
    }
    last_lines
}

/// The names of the jobs and turns that are marked as missing.
async fn missing_records(workload: &Workload<'_>) -> BTreeSet<String> {
    let endings = workload.endings.borrow().clone();
    let history = history(workload).await;

    let mut missing = BTreeSet::new();
    for job in endings.jobs {
        if read_job(workload, &job).await == Record::MarkedAsMissing {
            assert_a_fault_explains(workload, &job);
            missing.insert(job.name);
        }
    }

    // Turns are taken one at a time, so the mark for one comes after the end of the last that can be read.
    let mut rest = &history[..];
    for turn in endings.turns {
        if read_turn(&mut rest, &turn) == Record::MarkedAsMissing {
            assert_a_fault_explains(workload, &turn);
            missing.insert(turn.name);
        }
    }
    missing
}

/// For a job that is deleted before the suite ends.
pub async fn check_job(workload: &Workload<'_>, job: &Ending) {
    if read_job(workload, job).await == Record::MarkedAsMissing {
        assert_a_fault_explains(workload, job);
    }
}

fn assert_a_fault_explains(workload: &Workload<'_>, ending: &Ending) {
    assert!(ending.is_at_risk, "{}: no fault explains why {ending:?} is missing", workload.name);
}

async fn read_job(workload: &Workload<'_>, job: &Ending) -> Record {
    let log = match log(workload, &job.name).await {
        Ok(log) => log,
        Err(error) => {
            assert_eq!(error.code(), Some(410), "{job:?}: {error:?}");
            return Record::MarkedAsMissing;
        }
    };

    match &job.last_words {
        Some(last_line) if !log.lines().any(|line| line == last_line) => {
            assert!(log.contains(OUTPUT_GAP), "nothing says that the end of {job:?} is missing from {log:?}");
            Record::MarkedAsMissing
        }
        _ => Record::Read,
    }
}

/// Moves `history` past the turn, if its end is there.
fn read_turn(history: &mut &[Entry], turn: &Ending) -> Record {
    let is_an_end = |entry: &Entry| matches!(entry.event, Event::TurnEnded { .. });
    let is_its_end = |entry: &Entry| matches!(&entry.event, Event::TurnEnded { turn: id, .. } if *id == turn.name);

    let entries = match history.iter().rposition(is_its_end) {
        Some(end) => history.split_off(..=end).unwrap(),
        None => &history[..history.iter().position(is_an_end).unwrap_or(history.len())],
    };

    let has_message = turn.last_words.as_ref().is_none_or(|message| json!(entries).to_string().contains(message));
    if entries.last().is_some_and(is_its_end) && has_message {
        return Record::Read;
    }
    assert!(
        entries.iter().any(|entry| entry.event.marks_gap()),
        "nothing says that {turn:?} is missing from {entries:#?}"
    );
    Record::MarkedAsMissing
}

async fn log(workload: &Workload<'_>, shell: &str) -> ptyard_client::Result<String> {
    let read = async || {
        let log = workload.client.shell(shell).log(&LogQuery::default()).await?;
        let pieces: Vec<_> = log.body.try_collect().await?;
        Ok(String::from_utf8_lossy(&pieces.concat()).into_owned())
    };

    // A surplus job is read while the faults go on.
    eventually(&format!("the log of {shell}"), async || {
        let answer: ptyard_client::Result<String> = read().await;
        match &answer {
            Err(error) if matches!(error.code(), None | Some(409 | 429 | 502..=504)) => None,
            _ => Some(answer),
        }
    })
    .await
}

async fn history(workload: &Workload<'_>) -> Vec<Entry> {
    let conversation = workload.client.conversation(workload.name);
    let mut entries: Vec<Entry> = Vec::new();
    loop {
        let after = entries.last().map_or(0, |entry| entry.seq);
        let page = conversation.history(after, None).await.unwrap();
        entries.extend(page.entries);
        if !page.more {
            return entries;
        }
    }
}
