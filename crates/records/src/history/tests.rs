//! The writer and the reader together.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use ptyard_protocol::agent::Event;

use super::writer::SEGMENT_BYTES;
use super::{Reader, Writer};
use crate::{Error, layout};

fn writer(folder: &Path) -> Writer {
    Writer::new(folder.into(), |_| {})
}

fn notice(text: impl Into<String>) -> Event {
    Event::Notice { text: text.into() }
}

/// The `seq` of every entry that the reader has not yet read.
fn remaining(reader: &mut Reader) -> Vec<u64> {
    let mut all = Vec::new();
    loop {
        let page = reader.read(7).unwrap();
        if page.is_empty() {
            return all;
        }
        all.extend(page.iter().map(|entry| entry.seq));
    }
}

#[test]
fn a_write_torn_at_any_byte_loses_only_that_entry() {
    let folder = tempfile::tempdir().unwrap();
    let path = layout::history_segment(folder.path(), 1);
    let mut before_crash = writer(folder.path());
    before_crash.append(0, notice("é")).unwrap();
    before_crash.append(0, notice("é")).unwrap();
    let whole = fs::read(&path).unwrap();

    for length in 0..whole.len() {
        let torn = &whole[..length];
        fs::write(&path, torn).unwrap();
        let whole_lines = torn.iter().filter(|byte| **byte == b'\n').count() as u64;
        let kept = whole_lines.saturating_sub(1);

        let mut reader = Reader::new(folder.path().into(), 0);
        assert_eq!(remaining(&mut reader), Vec::from_iter(1..=kept));
        assert_eq!(writer(folder.path()).append(0, notice("next")).unwrap(), kept + 1);
        assert_eq!(remaining(&mut reader), [kept + 1], "torn at {length}");
    }
}

#[test]
fn the_oldest_segments_go_at_the_limit_and_numbers_go_on() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::with_limit(folder.path().into(), |_| {}, 4 * SEGMENT_BYTES);
    let mut follower = Reader::new(folder.path().into(), 0);

    for seq in 1..=60 {
        writer.append(0, notice("x".repeat(SEGMENT_BYTES as usize / 8))).unwrap();
        assert_eq!(remaining(&mut follower), [seq]);
    }

    let size: u64 = layout::entries(folder.path()).map(|file| file.metadata().unwrap().len()).sum();
    assert!(size <= 4 * SEGMENT_BYTES, "{size}");
    assert_eq!(remaining(&mut Reader::new(folder.path().into(), 0)), Vec::from_iter(41..=60));
    assert_eq!(remaining(&mut Reader::new(folder.path().into(), 50)), Vec::from_iter(51..=60));
}

#[test]
fn a_segment_is_synced_when_it_is_closed_and_on_request() {
    static SYNCS: AtomicUsize = AtomicUsize::new(0);
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::new(folder.path().into(), |_| {
        SYNCS.fetch_add(1, Ordering::Relaxed);
    });

    writer.append(0, notice("x".repeat(SEGMENT_BYTES as usize))).unwrap();
    assert_eq!(SYNCS.load(Ordering::Relaxed), 0);

    writer.append(0, notice("in the next segment")).unwrap();
    assert_eq!(SYNCS.load(Ordering::Relaxed), 1);

    writer.sync();
    assert_eq!(SYNCS.load(Ordering::Relaxed), 2);
}

#[test]
fn the_agents_json_is_stored_with_sorted_members() {
    let cases = [
        (
            r#"{"type":"update","update":{"z":[{"b":1,"a":2}],"y":3},"x":{"d":4,"c":5},"w":6}"#,
            r#""type":"update","update":{"y":3,"z":[{"a":2,"b":1}]},"w":6,"x":{"c":5,"d":4}"#,
        ),
        (
            r#"{"type":"prompt","turn":"t","by":"me","prompt":[{"type":"text","text":"hi"}]}"#,
            r#""type":"prompt","turn":"t","by":"me","prompt":[{"text":"hi","type":"text"}]"#,
        ),
        (
            r#"{"type":"permissionRequested","permission":{"toolCall":{"b":1,"a":2}}}"#,
            r#""type":"permissionRequested","permission":{"id":"","kind":"","sinceMs":0,"toolCall":{"a":2,"b":1}}"#,
        ),
    ];
    for (event, stored) in cases {
        let folder = tempfile::tempdir().unwrap();

        writer(folder.path()).append(7, serde_json::from_str(event).unwrap()).unwrap();

        let text = fs::read_to_string(layout::history_segment(folder.path(), 1)).unwrap();
        assert_eq!(text, format!("{{\"version\":1}}\n{{\"seq\":1,\"atMs\":7,{stored}}}\n"));
    }
}

#[test]
fn a_newer_history_is_neither_read_nor_changed() {
    let folder = tempfile::tempdir().unwrap();
    let path = layout::history_segment(folder.path(), 1);
    let newer = "{\"version\":2}\nsomething else";
    fs::write(&path, newer).unwrap();

    let read = Reader::new(folder.path().into(), 0).read(1);
    let appended = writer(folder.path()).append(0, notice("next"));

    assert!(matches!(read, Err(Error::UnknownVersion { found: 2, .. })));
    assert!(matches!(appended, Err(Error::UnknownVersion { found: 2, .. })));
    assert_eq!(fs::read_to_string(path).unwrap(), newer);
}
