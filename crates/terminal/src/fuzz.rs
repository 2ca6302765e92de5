//! What must hold for any output at all. Each check panics on a fault, and `fuzz/` feeds it.
//!
//! The first three bytes of an input choose the size, and how the rest is cut up.

use ptyard_protocol::attach::Size;

use crate::terminal::Terminal;
use crate::text::Cleaner;

/// Stands for a resize in the middle of the output. It is never part of UTF-8.
const RESIZE: u8 = 0xff;
/// A chunk length that cuts nothing.
const UNCUT: usize = usize::MAX;
/// How many bytes of text one byte of output may become, as when the cursor moves far and a character follows.
const TEXT_GROWTH: usize = 64;

fn small_size(cols: u8, rows: u8) -> Size {
    Size { cols: u16::from(cols % 40) + 1, rows: u16::from(rows % 12) + 1 }
}

fn short_chunk(choice: u8) -> usize {
    usize::from(choice % 8) + 1
}

/// A terminal that has been given some output, and what it answered.
struct Printed {
    terminal: Terminal,
    replies: Vec<u8>,
}

impl Printed {
    fn new(size: Size, bytes: &[u8], chunk_length: usize) -> Self {
        let mut terminal = Terminal::new(size);
        let mut replies = Vec::new();

        for (index, stretch) in bytes.split(|byte| *byte == RESIZE).enumerate() {
            if index > 0 {
                terminal.resize(small_size(stretch.len() as u8, stretch.first().copied().unwrap_or(0)));
            }
            for chunk in stretch.chunks(chunk_length) {
                terminal.print(chunk, &mut replies);
            }
        }
        Self { terminal, replies }
    }

    fn ring(&self) -> Vec<u8> {
        self.terminal.ring().read(0, u64::MAX)
    }
}

/// Checks a [`Terminal`]: its ring, its answers and its snapshots.
pub fn escapes(data: &[u8]) {
    let &[cols, rows, chunk, ref bytes @ ..] = data else { return };
    let mut whole = Printed::new(small_size(cols, rows), bytes, UNCUT);
    let mut split = Printed::new(small_size(cols, rows), bytes, short_chunk(chunk));
    let snapshot = whole.terminal.snapshot().data;
    assert_eq!(whole.ring(), split.ring(), "chunk boundaries change the ring");
    assert_eq!(whole.replies, split.replies, "chunk boundaries change the answers");
    assert_eq!(snapshot, split.terminal.snapshot().data, "chunk boundaries change the snapshot");

    let last_size = whole.terminal.size();
    let viewer = Printed::new(last_size, &whole.ring(), UNCUT);
    assert_eq!(viewer.replies, b"", "a viewer would be asked a question");

    let mut copy = Printed::new(last_size, snapshot.as_bytes(), UNCUT);
    assert_eq!(copy.replies, b"", "a snapshot asks a question");
    assert_eq!(copy.terminal.screen().text, whole.terminal.screen().text, "a snapshot draws another screen");
}

/// Checks a [`Cleaner`]: its text is plain, and not much longer than the output.
pub fn cleaner(data: &[u8]) {
    let &[cols, window, chunk, ref bytes @ ..] = data else { return };
    let clean = |chunk_length| {
        let mut cleaner = Cleaner::new(small_size(cols, 0).cols, usize::from(window % 8));
        let mut settled = String::new();
        for chunk in bytes.chunks(chunk_length) {
            cleaner.feed(chunk, &mut settled);
        }
        settled + &cleaner.open()
    };

    let text = clean(UNCUT);
    assert_eq!(text, clean(short_chunk(chunk)), "chunk boundaries matter");
    assert!(!text.contains(|ch: char| ch.is_control() && ch != '\n' && ch != '\t'), "{text:?} is not plain");
    assert!(text.len() <= TEXT_GROWTH * bytes.len(), "{} bytes became {}", bytes.len(), text.len());
}
