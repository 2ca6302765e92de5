//! What must hold for any output at all. The first three bytes choose the size, and how the rest is cut up.

use ptyard_protocol::attach::Size;

use super::Terminal;
use super::text::Cleaner;

/// Stands for a resize in the middle of the output. It is never part of UTF-8.
const RESIZE: u8 = 0xff;

fn size(cols: u8, rows: u8) -> Size {
    Size { cols: u16::from(cols % 40) + 1, rows: u16::from(rows % 12) + 1 }
}

fn printed(size: Size, bytes: &[u8], step: usize) -> (Terminal, Vec<u8>) {
    let (mut terminal, mut replies) = (Terminal::new(size), Vec::new());
    for (index, stretch) in bytes.split(|byte| *byte == RESIZE).enumerate() {
        if index > 0 {
            terminal.resize(self::size(stretch.len() as u8, stretch.first().copied().unwrap_or(0)));
        }
        stretch.chunks(step).for_each(|chunk| terminal.print(chunk, &mut replies));
    }
    (terminal, replies)
}

pub fn escapes(data: &[u8]) {
    let [cols, rows, step, bytes @ ..] = data else { return };
    let (mut whole, replies) = printed(size(*cols, *rows), bytes, usize::MAX);
    let (mut split, split_replies) = printed(size(*cols, *rows), bytes, usize::from(step % 8) + 1);
    let (kept, snapshot) = (whole.ring().read(0, u64::MAX), whole.snapshot().data);
    assert_eq!((&kept, replies), (&split.ring().read(0, u64::MAX), split_replies), "chunk boundaries matter");
    assert_eq!(snapshot, split.snapshot().data, "chunk boundaries change the snapshot");

    assert_eq!(printed(whole.size(), &kept, usize::MAX).1, b"", "a viewer would be asked a question");
    let (mut copy, asked) = printed(whole.size(), snapshot.as_bytes(), usize::MAX);
    assert_eq!(asked, b"", "a snapshot asks a question");
    assert_eq!(copy.screen().text, whole.screen().text, "a snapshot draws another screen");
}

pub fn cleaner(data: &[u8]) {
    let [cols, window, step, bytes @ ..] = data else { return };
    let clean = |step| {
        let (mut cleaner, mut text) = (Cleaner::new(size(*cols, 0).cols, usize::from(window % 8)), String::new());
        bytes.chunks(step).for_each(|chunk| cleaner.feed(chunk, &mut text));
        text + &cleaner.open()
    };
    let text = clean(usize::MAX);
    assert_eq!(text, clean(usize::from(step % 8) + 1), "chunk boundaries matter");
    assert!(!text.contains(|ch: char| ch.is_control() && ch != '\n' && ch != '\t'), "{text:?} is not plain");
    assert!(text.len() <= 64 * bytes.len(), "{} bytes became {}", bytes.len(), text.len());
}
