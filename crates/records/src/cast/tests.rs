//! The writer and the reader together.

use std::path::Path;
use std::time::Duration;

use ptyard_protocol::attach::Size;

use super::{Event, Opening, Reader, Writer};

/// Writes four segments, ten seconds apart, each with one line of output.
fn record(folder: &Path, seamless: bool) {
    let mut writer = Writer::new(folder.into(), "s".into(), 5_000);
    for number in 0..4 {
        let redraw = (number > 0).then(|| format!("redraw{number}"));
        let opening = Opening { size: Size::default(), redraw, seamless };
        writer.begin_segment(Duration::from_secs(10 * number), opening).unwrap();
        writer.append(Duration::from_secs(10 * number + 1), &[Event::Output(format!("text{number}"))]).unwrap();
    }
}

fn play(folder: &Path) -> Vec<String> {
    let mut reader = Reader::open(folder, "s").unwrap().unwrap();
    let text = String::from_utf8(reader.read().unwrap()).unwrap();
    assert_eq!(reader.read().unwrap(), b"");
    text.lines().map(String::from).collect()
}

#[test]
fn the_latest_two_segments_play_as_one_from_time_zero() {
    let folder = tempfile::tempdir().unwrap();

    record(folder.path(), true);

    let expected = [
        r#"{"height":24,"timestamp":25,"version":2,"width":80}"#,
        r#"[0.000000,"o","redraw2"]"#,
        r#"[1.000000,"o","text2"]"#,
        r#"[11.000000,"o","text3"]"#,
    ];
    assert_eq!(play(folder.path()), expected);
}

#[test]
fn a_segment_that_follows_a_gap_plays_its_redraw() {
    let folder = tempfile::tempdir().unwrap();

    record(folder.path(), false);

    assert_eq!(play(folder.path())[3..], [r#"[10.000000,"o","redraw3"]"#, r#"[11.000000,"o","text3"]"#]);
}
