//! Every file of `fixtures/state-v1` opens whole, and writing what was read gives the same bytes.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ptyard_protocol::agent::{Event, TurnStatus};
use ptyard_protocol::attach::Size;
use ptyard_protocol::drive::Outcome;
use ptyard_protocol::limits;
use ptyard_protocol::link::{Restart, SessionPhase};
use ptyard_records::{
    ConversationRecord, Document, Ledger, RunRecord, SetupRecord, ShellRecord, cast, history, layout,
};

const RUNNING_SESSION: &str = "a41f9c02d7e6b358";
const RECORDED_SESSION: &str = "5c1d0e7a9b3f2468";
const CAST_FILE: &str = "5c1d0e7a9b3f2468.0.cast";
const HISTORY_FILE: &str = "history-000000000001.ndjson";

fn state() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/state-v1")
}

fn only_folder(parent: &Path) -> PathBuf {
    let uids = layout::uids(parent);
    assert_eq!(uids.len(), 1, "{uids:?}");
    parent.join(&uids[0])
}

fn shell() -> PathBuf {
    only_folder(&layout::shells(&state()))
}

fn conversation() -> PathBuf {
    only_folder(&layout::conversations(&state()))
}

fn text(path: PathBuf) -> String {
    fs::read_to_string(path).unwrap()
}

/// Loads a document, and checks that saving it gives the same file, so that no member was passed over.
fn round_trip<T: Document + Debug>(folder: &Path) -> T {
    let record = T::load(folder).unwrap();

    let copy = tempfile::tempdir().unwrap();
    record.save(copy.path()).unwrap();
    assert_eq!(text(T::path(copy.path())), text(T::path(folder)));
    record
}

#[test]
fn the_setup_opens_whole() {
    let record: SetupRecord = round_trip(&state());

    let expected =
        SetupRecord { cloned: vec!["app".into()], scripts: vec!["9f86d081884c7d65".into()], ..SetupRecord::default() };
    assert_eq!(record, expected);
}

#[test]
fn the_shell_opens_whole() {
    let record: ShellRecord = round_trip(&shell());

    assert_eq!(record.name, "demo");
    assert_eq!(record.restart, Restart::Always);
    assert_eq!(record.driven.as_deref(), Some(RUNNING_SESSION));
    assert_eq!(record.session.phase, SessionPhase::Running);
    assert_eq!(record.previous[0].session_id, RECORDED_SESSION);
    assert_eq!(record.previous[0].exit_code, Some(137));
}

#[test]
fn the_conversation_opens_whole() {
    let record: ConversationRecord = round_trip(&conversation());

    assert_eq!(record.acp_session_id.as_deref(), Some("ses_1"));
    assert_eq!(record.usage.total_tokens, 110);
    assert_eq!(record.first_turn.as_ref(), record.turns.front());
    assert_eq!(record.turns[1].status, TurnStatus::Running);
}

#[test]
fn the_history_opens_whole() {
    let entries = history::Reader::new(conversation(), 0).read(100, 0).unwrap().entries;
    assert_eq!(entries.len(), 9);

    let copy = tempfile::tempdir().unwrap();
    let mut writer = history::Writer::new(copy.path().into(), 0);
    for entry in entries {
        assert_ne!(entry.event, Event::Unknown);
        assert_eq!(writer.append(entry.at_ms, entry.event).unwrap(), entry.seq);
    }
    assert_eq!(text(copy.path().join(HISTORY_FILE)), text(conversation().join(HISTORY_FILE)));
}

#[test]
fn the_runs_open_whole() {
    let ledger = Ledger::load(layout::runs(&shell())).unwrap();
    let build = ledger.get("build").unwrap().clone();
    let deploy = ledger.get("deploy").unwrap().clone();

    let copy = tempfile::tempdir().unwrap();
    let mut rewritten = Ledger::load(layout::runs(copy.path())).unwrap();
    rewritten.record(RunRecord { status: Outcome::Lost, exit_code: None, ..build.clone() }).unwrap();
    rewritten.record(build).unwrap();
    rewritten.record(deploy).unwrap();
    assert_eq!(text(layout::runs(copy.path())), text(layout::runs(&shell())));
}

#[test]
fn run_ids_outlast_a_torn_line_and_the_oldest_are_forgotten() {
    let copy = tempfile::tempdir().unwrap();
    let path = layout::runs(copy.path());
    fs::write(&path, text(layout::runs(&shell())) + "{\"id\":\"to").unwrap();

    let mut ledger = Ledger::load(path.clone()).unwrap();
    let build = ledger.get("build").unwrap().clone();
    assert_eq!(build.status, Outcome::Completed);
    assert_eq!(build.exit_code, Some(2));
    assert_eq!(ledger.get("deploy").unwrap().status, Outcome::Lost);

    for number in 1..limits::RUN_IDS {
        ledger.record(RunRecord { id: number.to_string(), ..build.clone() }).unwrap();
    }
    let reopened = Ledger::load(path).unwrap();
    assert!(reopened.get("build").is_none());
    assert!(reopened.get("deploy").is_some());
    assert!(reopened.get("1").is_some());
}

#[test]
fn the_recording_opens_whole_without_its_torn_line() {
    let casts = layout::casts(&shell());
    let mut reader = cast::Reader::open(&casts, RECORDED_SESSION).unwrap().unwrap();

    let expected = concat!(
        "{\"height\":24,\"timestamp\":1798183700,\"version\":2,\"width\":80}\n",
        "[0.012000,\"o\",\"$ \"]\n",
        "[1.500000,\"r\",\"100x30\"]\n",
        "[2.250000,\"o\",\"h\u{e9}llo\\r\\n\"]\n",
    );
    assert_eq!(String::from_utf8(reader.read().unwrap()).unwrap(), expected);
    assert_eq!(reader.read().unwrap(), b"");
    assert!(cast::Reader::open(&casts, "5c1d").unwrap().is_none(), "part of an id names no recording");
}

#[test]
fn the_same_events_give_the_same_recording() {
    let copy = tempfile::tempdir().unwrap();
    let mut writer = cast::Writer::new(copy.path().into(), RECORDED_SESSION.into(), 1_798_183_700_000);
    let opening = cast::Opening { size: Size::default(), redraw: None, seamless: true };
    let events = [
        (12, cast::Event::Output("$ ".into())),
        (1500, cast::Event::Resize(Size { cols: 100, rows: 30 })),
        (2250, cast::Event::Output("h\u{e9}llo\r\n".into())),
    ];

    writer.begin_segment(Duration::ZERO, opening).unwrap();
    for (at_ms, event) in events {
        writer.append(Duration::from_millis(at_ms), &[event]).unwrap();
    }

    let torn_line = "[2.300000,\"o\",\"to";
    assert_eq!(text(copy.path().join(CAST_FILE)) + torn_line, text(layout::casts(&shell()).join(CAST_FILE)));
}
