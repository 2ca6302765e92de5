//! What a viewer who never left would see. It follows the ring at a distance, so the hot path never emulates.
//!
//! A flood of plain lines is mostly not emulated at all, since only its end can stay in the scrollback. Skipping must
//! leave the same state as reading every byte.

use std::ops::Range;

use avt::Parser;
use memchr::memmem;
use ptyard_protocol::attach::{self, Size};

use crate::emulator::{Emulator, Position};
use crate::escape::ESC;
use crate::ring::Ring;
use crate::tokenizer::{Token, Tokenizer};
use crate::utf8;

const NEWLINE: &[u8] = b"\r\n";
/// These two switch between the character sets.
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
/// The emulator holds the rows that one call scrolls away, so it gets long text in pieces of this many.
const PIECE_ROWS: usize = 16;

pub struct Screen {
    decoder: utf8::Decoder,
    parser: Parser,
    emulator: Emulator,
    offset: u64,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        Self { decoder: utf8::Decoder::default(), parser: Parser::new(), emulator: Emulator::new(size), offset: 0 }
    }

    /// How far into the ring it has read.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The offset of the first byte that is not on the screen yet.
    pub fn drawn_offset(&self) -> u64 {
        self.offset - self.decoder.pending() as u64
    }

    #[inline]
    pub fn size(&self) -> Size {
        self.emulator.size()
    }

    pub fn resize(&mut self, size: Size) {
        self.emulator.resize(size);
    }

    pub fn cursor(&mut self) -> Position {
        self.emulator.cursor()
    }

    pub fn emulator(&self) -> &Emulator {
        &self.emulator
    }

    pub fn emulator_mut(&mut self) -> &mut Emulator {
        &mut self.emulator
    }

    /// Draws bytes that are not in the ring, and takes the result for the screen as it is at `offset`.
    pub fn draw_up_to(&mut self, bytes: &[u8], offset: u64) {
        self.emulate(bytes);
        self.decoder = utf8::Decoder::default();
        self.offset = offset;
    }

    /// Appends what draws the scrollback and both screens on a blank terminal.
    pub fn redraw(&mut self, out: &mut String) {
        self.emulator.redraw(out);
    }

    pub fn view(&mut self) -> attach::Screen {
        let Size { cols, rows } = self.size();
        let cursor = self.cursor();
        attach::Screen {
            session_id: String::new(),
            text: self.emulator.text(),
            cols,
            rows,
            cursor_col: cursor.col,
            cursor_row: cursor.row,
            alternate: self.emulator.is_on_alternate_screen(),
            offset: self.drawn_offset(),
        }
    }

    /// Reads the ring up to `target` at least. From `plain_since` on, the ring holds only what may be skipped.
    pub fn follow(&mut self, ring: &mut Ring, target: u64, plain_since: u64) {
        self.read(ring, target.min(plain_since));

        // A line takes two bytes at least, which rules out most calls before the ring is touched.
        let rows = usize::from(self.size().rows);
        let shortest_flood = NEWLINE.len() * (self.emulator.scrollback().row_limit() + 2 * rows);
        if self.offset < target && ring.end() - self.offset > shortest_flood as u64 {
            self.skip_scrolled(ring.contiguous(self.offset), rows);
        }

        self.read(ring, target);
    }

    fn read(&mut self, ring: &Ring, target: u64) {
        for bytes in ring.slices(self.offset, target) {
            self.emulate(bytes);
        }
        self.offset = self.offset.max(target.min(ring.end()));
    }

    /// Passes over the lines of `plain` that later ones push out of the scrollback, keeping only their lasting effects.
    fn skip_scrolled(&mut self, plain: &[u8], rows: usize) {
        let Some(range) = skippable(plain, rows, self.emulator.scrollback().row_limit()) else { return };
        self.emulate(&plain[..range.start]);
        self.offset += range.end as u64;

        let skipped = &plain[range];
        Tokenizer::default().feed(since_last_pen_reset(skipped), |token| {
            if let Token::Sequence(colours @ [.., b'm']) = token {
                self.emulate(colours);
            }
        });
        if let Some(shift) = memchr::memrchr2(SHIFT_OUT, SHIFT_IN, skipped) {
            self.emulate(&skipped[shift..=shift]);
        }
    }

    fn emulate(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(PIECE_ROWS * usize::from(self.size().cols)) {
            self.decoder.feed(piece, |text| {
                for function in self.parser.feed(text) {
                    self.emulator.apply(function);
                }
            });
        }
    }
}

/// The whole lines of `plain` that need not be drawn on a screen with this many rows.
fn skippable(plain: &[u8], rows: usize, scrollback_rows: usize) -> Option<Range<usize>> {
    // A screenful is drawn first, which takes the cursor to the bottom of the scrolling region.
    let start = memmem::find_iter(plain, NEWLINE).nth(rows)? + NEWLINE.len();

    // So is enough to fill the scrollback and the screen, at the end.
    let line_feed = memchr::memrchr_iter(b'\n', plain).nth(scrollback_rows + rows)?;
    let end = memmem::rfind(&plain[..=line_feed], NEWLINE)? + NEWLINE.len();

    (start < end).then_some(start..end)
}

/// The part of `bytes` that decides the pen.
fn since_last_pen_reset(bytes: &[u8]) -> &[u8] {
    // Searching backwards is vectorized for one byte, and not for a string.
    for escape in memchr::memrchr_iter(ESC, bytes) {
        let rest = &bytes[escape..];
        if rest.starts_with(b"\x1b[0m") || rest.starts_with(b"\x1b[m") {
            return rest;
        }
    }
    bytes
}
