//! Output that is written and read back: whole, with gaps, torn and damaged.

use std::fs;
use std::path::Path;

use ptyard_protocol::attach::Size;
use ptyard_protocol::limits;

use super::writer::SEGMENT_BYTES;
use super::*;
use crate::layout;

const SIZE: Size = Size { cols: 100, rows: 30 };
const RING: u64 = limits::RING as u64;

/// Output in which each byte depends on its offset.
fn output(from: u64, to: u64) -> Vec<u8> {
    (from..to).map(|offset| (offset % 251) as u8).collect()
}

fn append(writer: &mut Writer, from: u64, to: u64) {
    writer.append(from, SIZE, &output(from, to)).unwrap();
}

fn last_screen(offset: u64) -> Checkpoint {
    Checkpoint { size: SIZE, offset, redraw: "screen".into(), is_last: true }
}

/// Opens a session, and checks that it holds exactly `start..end`.
#[track_caller]
fn holding(folder: &Path, start: u64, end: u64) -> Reader {
    let reader = Reader::open(folder).unwrap().unwrap();
    assert_eq!(reader.start()..reader.end(), start..end);
    assert!(reader.read(0, u64::MAX).unwrap() == output(start, end), "other bytes than were written");
    reader
}

#[test]
fn the_last_two_mebibytes_are_kept_and_little_more() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::new(folder.path().into());
    assert!(Reader::open(folder.path()).unwrap().is_none());

    for from in (0..5_000_000).step_by(100_000) {
        append(&mut writer, from, from + 100_000);
        assert!(layout::output_segments(folder.path()).unwrap().len() as u64 <= RING / SEGMENT_BYTES + 1);
    }
    assert!(!holding(folder.path(), 5_000_000 - RING, 5_000_000).is_complete());

    writer.save(&last_screen(5_000_000)).unwrap();
    let reader = holding(folder.path(), 5_000_000 - RING, 5_000_000);
    assert!(reader.is_complete());
    assert_eq!(reader.checkpoint().unwrap(), Some(last_screen(5_000_000)));
}

#[test]
fn output_is_never_joined_across_a_gap() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::new(folder.path().into());
    append(&mut writer, 0, 10);
    let before_gap = fs::read(layout::output_segment(folder.path(), 0)).unwrap();

    append(&mut writer, 11, 20);
    assert_eq!(layout::output_segments(folder.path()).unwrap(), [11]);

    // As if the writer had been killed before it removed that segment.
    fs::write(layout::output_segment(folder.path(), 0), before_gap).unwrap();
    holding(folder.path(), 11, 20);
}

#[test]
fn a_segment_that_is_torn_anywhere_gives_what_came_before_and_says_that_more_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::new(folder.path().into());
    append(&mut writer, SEGMENT_BYTES, 2 * SEGMENT_BYTES + 5);
    writer.save(&last_screen(2 * SEGMENT_BYTES + 5)).unwrap();
    let path = layout::output_segment(folder.path(), 2 * SEGMENT_BYTES);
    let whole = fs::read(&path).unwrap();

    for length in 0..whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        let left = 5_u64.saturating_sub((whole.len() - length) as u64);
        assert!(!holding(folder.path(), SEGMENT_BYTES, 2 * SEGMENT_BYTES + left).is_complete());
    }
}

#[test]
fn a_damaged_screen_leaves_the_output_readable() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::new(folder.path().into());
    append(&mut writer, 0, 10);
    writer.save(&last_screen(10)).unwrap();
    let path = layout::output_screen(folder.path());
    let whole = fs::read(&path).unwrap();

    fs::write(&path, &whole[..whole.len() - 1]).unwrap();
    assert!(holding(folder.path(), 0, 10).checkpoint().is_err());

    fs::write(&path, "nonsense\n").unwrap();
    let reader = holding(folder.path(), 0, 10);
    assert!(!reader.is_complete());
    assert_eq!(reader.size(), SIZE);
}

#[test]
fn a_segment_that_cannot_be_read_is_an_error_and_not_empty_output() {
    let folder = tempfile::tempdir().unwrap();

    for (content, expected) in [("{\"version\":2}\noutput", "format version 2"), ("nonsense\noutput", "expected")] {
        fs::write(layout::output_segment(folder.path(), 0), content).unwrap();
        let error = Reader::open(folder.path()).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn made_up_offsets_and_sizes_are_harmless() {
    let folder = tempfile::tempdir().unwrap();
    let segment = "{\"version\":1,\"cols\":0,\"rows\":65535}\noutput";
    fs::write(layout::output_segment(folder.path(), u64::MAX), segment).unwrap();
    fs::write(layout::output_segment(folder.path(), 0), segment).unwrap();

    let reader = Reader::open(folder.path()).unwrap().unwrap();

    assert_eq!(reader.read(0, u64::MAX).unwrap(), b"output");
    assert_eq!(reader.size(), Size { cols: 1, rows: limits::ROWS });
}

#[test]
fn a_writer_whose_files_were_removed_says_so_and_begins_again() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("session");
    let mut writer = Writer::new(folder.clone());
    append(&mut writer, 0, 10);
    fs::remove_dir_all(&folder).unwrap();

    assert!(writer.save(&last_screen(10)).is_err());
    assert_eq!(writer.end(), 0);

    append(&mut writer, 0, 10);
    holding(&folder, 0, 10);
}

#[test]
fn the_previous_session_is_always_kept_and_older_ones_as_far_as_they_fit() {
    let folder = tempfile::tempdir().unwrap();
    for (id, length) in [("now", 9), ("previous", RING), ("small", 9), ("big", RING), ("old", 9), ("forgotten", 9)] {
        append(&mut Writer::new(folder.path().join(id)), 0, length);
    }

    prune(folder.path(), || {
        append(&mut Writer::new(folder.path().join("started-meanwhile")), 0, 9);
        ["now", "never-started", "previous", "small", "big", "old"].map(String::from).into()
    });

    assert_eq!(layout::uids(folder.path()), ["now", "previous", "small", "started-meanwhile"]);
}

#[test]
fn what_the_system_refuses_to_open_is_an_error_and_not_a_shorter_record() {
    let folder = tempfile::tempdir().unwrap();
    append(&mut Writer::new(folder.path().to_owned()), 0, 10);

    // A link to itself can be neither opened nor listed, even by root.
    let screen = layout::output_screen(folder.path());
    std::os::unix::fs::symlink(&screen, &screen).unwrap();

    assert!(Reader::open(folder.path()).is_err_and(|error| error.may_pass()));
    assert!(layout::output_segments(&screen).is_err());
    assert!(crate::cast::Reader::open(&screen, "session").is_err());
}
