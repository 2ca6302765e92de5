use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SIZE: Size = Size { cols: 20, rows: 5 };

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Well-formed output, with no queries.
fn drawing() -> impl Strategy<Value = Vec<u8>> {
    let fixed = [
        "\r\n",
        "\r",
        "\x08",
        "\t",
        "世界",
        "e\u{301}",
        "🦀",
        "\x1b[K",
        "\x1b[1K",
        "\x1b[J",
        "\x1b[1;31m",
        "\x1b[0m",
        "\x1b[38;2;1;2;3m",
        "\x1b[2A",
        "\x1b[B",
        "\x1b[3C",
        "\x1b[2D",
        "\x1b[2P",
        "\x1b[2@",
        "\x1b[3;9H",
        "\x1b[2;4r",
        "\x1b[r",
        "\x1b[?1049h",
        "\x1b[?1049l",
        "\x1b[?1002h",
        "\x1b]0;title\x07",
        "\x1bM",
        "\x1b(0",
        "\x1b(B",
    ];
    let piece = prop_oneof![1 => "[a-z ]{1,25}", 2 => prop::sample::select(fixed.to_vec()).prop_map(String::from)];
    prop::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat().into_bytes())
}

/// Output with queries, broken sequences and invalid bytes among the rest.
pub fn output() -> impl Strategy<Value = Vec<u8>> {
    let odd =
        [&b"\x1b[6n"[..], b"\x1b[c", b"\x1b]11;?\x1b\\", b"\x1b", b"\x1b[", b"\x1b]", b"\x1bP", b"\xe4\xb8", b"\x18"];
    let piece = prop_oneof![
        drawing(),
        prop::sample::select(odd.to_vec()).prop_map(Vec::from),
        prop::collection::vec(any::<u8>(), 0..12),
    ];
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

pub fn chunked<'a>(mut bytes: &'a [u8], sizes: &'a [usize]) -> impl Iterator<Item = &'a [u8]> {
    sizes.iter().cycle().map_while(move |size| {
        let chunk;
        (chunk, bytes) = bytes.split_at(bytes.len().min(*size));
        (!chunk.is_empty()).then_some(chunk)
    })
}

fn printed<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> (Terminal, String) {
    let (mut terminal, mut replies) = (Terminal::new(SIZE), Vec::new());
    chunks.into_iter().for_each(|chunk| terminal.print(chunk, &mut replies));
    (terminal, String::from_utf8(replies).unwrap())
}

fn kept(terminal: &Terminal) -> Vec<u8> {
    terminal.ring().read(0, u64::MAX)
}

#[test]
fn queries_are_answered_once_and_kept_out_of_the_ring() {
    for (query, answer) in [
        ("\x1b[6n", "\x1b[2;3R"),
        ("\x1b[c", "\x1b[?62;22c"),
        ("\x1b[>c", "\x1b[>0;276;0c"),
        ("\x1b[18t", "\x1b[8;5;20t"),
        ("\x1b[?2004$p", "\x1b[?2004;2$y"),
        ("\x1b[?7777$p", "\x1b[?7777;0$y"),
        ("\x1b]11;?\x07", "\x1b]11;rgb:0000/0000/0000\x07"),
        ("\x1b]4;196;?\x1b\\", "\x1b]4;196;rgb:ffff/0000/0000\x1b\\"),
        ("\x1bP+q544e\x1b\\", "\x1bP0+r\x1b\\"),
        ("\x1b]52;c;?\x07", ""),
        ("\x1b[21t", ""),
    ] {
        let (terminal, replies) = printed([format!("a\r\nbc{query}d").as_bytes()]);
        assert_eq!((replies.as_str(), &kept(&terminal)[..]), (answer, &b"a\r\nbcd"[..]), "for {query:?}");
    }
}

#[test]
fn everything_else_passes_untouched() {
    let long = format!("\x1b]52;c;{}\x07\x1b]0;what?\x07\x1b[22;0t\x1b[?1049h\x1b[12\n\x1b\x1b[", "QUJD".repeat(500));
    let (mut terminal, replies) = printed([long.as_bytes()]);
    terminal.flush();
    assert_eq!((kept(&terminal), replies), (long.into_bytes(), String::new()));
}

#[test]
fn a_snapshot_stops_before_a_split_character() {
    let (mut terminal, _) = printed([&"a世".as_bytes()[..3]]);
    assert_eq!((terminal.snapshot().offset, terminal.ring().whole_end()), (1, 1));
}

#[test]
fn combining_marks_take_no_cell() {
    let (mut terminal, replies) = printed(["e\u{301}\u{323}世\u{301}x\x1b[6n".as_bytes()]);
    assert_eq!(replies, "\x1b[1;5R");
    assert_eq!(terminal.screen().text, "e\u{301}\u{323}世\u{301}x\n");
}

/// The same flood through a small ring, which skips, and through one that is read after every line, which cannot.
#[test]
fn skipping_a_flood_leaves_the_same_snapshot() {
    for start in ["", "\x1b[?1049h\x1b[?1002h\x1b[?1h", "header\x1b[2;5r", "old\r\nold\x1b[H\x1b[44m"] {
        let (mut skipping, mut reading) = (Terminal::with_ring(SIZE, 64 * 1024), Terminal::new(SIZE));
        let lines = (0..40_000).map(|n| match n {
            9_000 => "\x1b[0m\x1b[1mbold\r\n".into(),
            20_000 => "\x1b[32mgreen\r\n".into(),
            _ => format!("{n}\r\n"),
        });
        for text in std::iter::once(start.to_string()).chain(lines) {
            skipping.print(text.as_bytes(), &mut Vec::new());
            reading.print(text.as_bytes(), &mut Vec::new());
            reading.output.current();
        }
        assert!(skipping.ring().start() > 128 * 1024);
        assert_eq!(skipping.snapshot().data, reading.snapshot().data, "after {start:?}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn chunk_boundaries_never_matter(bytes in output(), sizes in prop::collection::vec(1..9usize, 1..9)) {
        let (mut whole, whole_replies) = printed([&bytes[..]]);
        let (mut split, split_replies) = printed(chunked(&bytes, &sizes));
        prop_assert_eq!(kept(&whole), kept(&split));
        prop_assert_eq!(whole_replies, split_replies);
        prop_assert_eq!(whole.snapshot().data, split.snapshot().data);
    }

    #[test]
    fn a_snapshot_recreates_the_screen_on_any_terminal(before in drawing(), bytes in drawing()) {
        let (mut original, _) = printed([&bytes[..]]);
        let (mut copy, replies) = printed([&before[..], original.snapshot().data.as_bytes()]);
        prop_assert_eq!(replies, "");
        prop_assert!(!original.snapshot().data.contains("$t"), "other terminals ignore that sequence: {:?}", original.snapshot().data);
        prop_assert_eq!(attach::Screen { offset: 0, ..copy.screen() }, attach::Screen { offset: 0, ..original.screen() });
    }

    #[test]
    fn reads_by_offset_reassemble_the_stream(bytes in drawing(), sizes in prop::collection::vec(1..30usize, 1..9)) {
        let (mut terminal, mut read) = (Terminal::with_ring(SIZE, 64), Vec::new());
        for (chunk, step) in chunked(&bytes, &sizes).zip(sizes.iter().rev().cycle()) {
            terminal.print(chunk, &mut Vec::new());
            while (read.len() as u64) < terminal.ring().end() {
                let offset = read.len() as u64;
                prop_assert!(terminal.ring().holds(offset));
                read.extend(terminal.ring().read(offset, offset + *step as u64));
            }
        }
        prop_assert_eq!(read, bytes);
    }
}
