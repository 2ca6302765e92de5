//! The writer and the reader together.

use std::fs;
use std::path::Path;

use ptyard_protocol::agent::{Entry, Event};
use serde_json::json;

use super::excerpt::{self, Part};
use super::writer::SEGMENT_BYTES;
use super::{Reader, SHORT_LINE, Writer};
use crate::layout;

fn writer(folder: &Path) -> Writer {
    Writer::new(folder.into(), 0)
}

fn notice(text: impl Into<String>) -> Event {
    Event::Notice { text: text.into() }
}

/// The `seq` of every entry that the reader has not yet read.
fn remaining(reader: &mut Reader) -> Vec<u64> {
    let mut all = Vec::new();
    loop {
        let page = reader.read(7, usize::MAX).unwrap().entries;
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
    let mut writer = Writer::with_limit(folder.path().into(), 0, 4 * SEGMENT_BYTES);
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

/// The text of each notice, with `gap` for that of a gap. Each is read by a new reader, as pages over HTTP are.
fn texts(folder: &Path) -> Vec<String> {
    let mut texts = Vec::new();
    let mut after = 0;
    while let [entry] = &Reader::new(folder.into(), after).read(1, 0).unwrap().entries[..] {
        let Event::Notice { text } = &entry.event else { panic!("{entry:?}") };
        texts.push(if entry.event.marks_gap() { "gap".into() } else { text.clone() });
        after = entry.seq;
    }
    texts
}

fn replace_in(path: &Path, from: &str, to: &str) {
    fs::write(path, fs::read_to_string(path).unwrap().replace(from, to)).unwrap();
}

#[test]
fn what_is_damaged_is_left_alone_and_noted_and_the_history_goes_on() {
    type Harm = fn(&Path);
    let cases: [(Harm, &[&str]); 8] = [
        (|path| replace_in(path, "\"version\":1", "\"version\":22"), &["gap", "next"]),
        (|path| fs::write(path, b"caf\xc3").unwrap(), &["gap", "next"]),
        (|path| fs::write(path, "").unwrap(), &["gap", "next"]),
        (|path| replace_in(path, "\"two\"", ""), &["one", "gap", "three", "next"]),
        (|path| replace_in(path, "{\"seq\":2", ""), &["one", "gap", "three", "next"]),
        (|path| replace_in(path, "{\"seq\":3", ""), &["one", "two", "gap", "next"]),
        (|path| fs::remove_dir_all(path.parent().unwrap()).unwrap(), &["gap", "next"]),
        (|path| fs::remove_file(path).and_then(|()| fs::create_dir(path)).unwrap(), &["gap", "next"]),
    ];
    for (number, (harm, expected)) in cases.into_iter().enumerate() {
        for is_restarted in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let path = layout::history_segment(folder.path(), 1);
            let mut writer = writer(folder.path());
            for text in ["one", "two", "three"] {
                writer.append(0, notice(text)).unwrap();
            }
            let mut follower = Reader::new(folder.path().into(), 0);
            assert_eq!(remaining(&mut follower), [1, 2, 3]);

            harm(&path);
            let harmed = fs::read(&path).unwrap_or_default();
            if is_restarted {
                writer = Writer::new(folder.path().into(), 3);
            }
            let seq = writer.append(0, notice("next")).unwrap();

            assert_eq!(texts(folder.path()), expected, "case {number}");
            assert_eq!(remaining(&mut follower).last(), Some(&seq), "case {number}");
            assert!(fs::read(&path).unwrap_or_default().starts_with(&harmed), "case {number}");
        }
    }
}

#[test]
fn a_newer_segment_is_reported_by_both_ends_and_a_check_lets_readers_past_it() {
    let folder = tempfile::tempdir().unwrap();
    let segment = layout::history_segment(folder.path(), 1);
    fs::write(&segment, "{\"version\":99}\nsomething else").unwrap();
    let mut writer = writer(folder.path());

    let page = Reader::new(folder.path().into(), 0).read(1, 0).unwrap();
    writer.check(0).unwrap();

    assert_eq!(page.damage[0].segment, segment);
    assert!(page.damage[0].cause.contains("format version 99"));
    assert_eq!(writer.take_damage().as_ref(), page.damage.first());
    assert_eq!(texts(folder.path()), ["gap"]);
}

#[test]
fn a_long_entry_is_read_small_and_its_excerpts_make_it_whole() {
    let long = "é\"\n".repeat(SHORT_LINE);
    let options = json!([{"optionId": "once", "name": long, "kind": "allow_once"}]);
    let events = [
        json!({"type": "update", "update": {"content": {"text": long}, "sessionUpdate": "x"}, "z": [[[[[long]]]]]}),
        json!({"type": "update", "update": {"dense": vec![0; SHORT_LINE], "empty": [{}, []]}}),
        json!({"type": "prompt", "turn": "t", "by": "me", "prompt": vec![json!({"a": [1], "text": "x"}); 4096]}),
        json!({"type": "permissionRequested", "permission": {"toolCall": vec![0; 8000], "options": options}}),
    ];
    for event in events {
        let folder = tempfile::tempdir().unwrap();
        let whole = Entry { seq: 1, at_ms: 0, event: serde_json::from_value(event).unwrap() };
        writer(folder.path()).append(0, whole.event.clone()).unwrap();
        let mut reader = Reader::new(folder.path().into(), 0);

        let room = reader.read(1, 0).unwrap().needs_room.unwrap();
        let abridged = serde_json::to_string(&reader.read(1, room).unwrap().entries[0]).unwrap();

        let mut json = Vec::new();
        for part in excerpt::split(&abridged) {
            match part {
                Part::Literal(range) => json.extend(abridged[range].bytes()),
                Part::Excerpt(excerpt) => {
                    let segment = fs::read(excerpt.path(folder.path())).unwrap();
                    json.extend(&segment[excerpt.bytes.start as usize..excerpt.bytes.end as usize]);
                }
            }
        }
        assert!(abridged.len() < 3 * SHORT_LINE && abridged.len() != json.len());
        assert!(serde_json::from_slice::<Entry>(&json).unwrap() == whole);
    }
}
