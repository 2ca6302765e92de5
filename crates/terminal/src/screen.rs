//! What a viewer who never left would see. It follows the ring at a distance, so the hot path never emulates.

use std::collections::VecDeque;

use avt::ansi::{EdScope, Function};
use avt::{Observation, Observer, Parser, Row, ScreenKind};
use memchr::memmem;
use ptyard_protocol::attach::{self, Size};
use ptyard_protocol::limits;

use super::clusters::{self, Clusters};
use super::erasure::Eraser;
use super::escape::{Token, Tokenizer};
use super::{Ring, paint, utf8};

const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
/// The emulator holds the rows that one call scrolls away, so it gets long text in pieces.
const PIECE_ROWS: usize = 16;

pub struct Screen {
    parser: Parser,
    decoder: utf8::Decoder,
    model: Model,
    /// How far into the ring the model has read.
    offset: u64,
}

struct Model {
    emulator: avt::Terminal,
    eraser: Eraser,
    history: History,
}

/// Rows that scrolled away, as the bytes that draw them: a tenth of the size of cells.
#[derive(Default)]
struct History {
    rows: VecDeque<Box<str>>,
    bytes: usize,
    clusters: Clusters,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        let Size { cols, rows } = size.clamped();
        let emulator = avt::Terminal::new(cols.into(), rows.into()).expect("a clamped size is not zero");
        let model = Model { emulator, eraser: Eraser::new(), history: History::default() };
        Self { parser: Parser::new(), decoder: utf8::Decoder::default(), model, offset: 0 }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn size(&self) -> Size {
        let (cols, rows) = self.model.emulator.size();
        Size { cols: cols as u16, rows: rows as u16 }
    }

    pub fn resize(&mut self, size: Size) {
        self.model.emulator.resize_with(size.cols.into(), size.rows.into(), &mut self.model.history);
    }

    /// Reads the ring up to `target` at least.
    pub fn follow(&mut self, ring: &mut Ring, target: u64, plain_since: u64) {
        self.read(ring, target.min(plain_since));
        let rows = usize::from(self.size().rows);
        // A line takes two bytes at least, which rules out most calls before the ring is touched.
        let worthwhile = ring.end() - self.offset > 2 * (limits::SCROLLBACK_LINES + 2 * rows) as u64;
        if self.offset < target && worthwhile {
            self.skip_scrolled(ring.contiguous(self.offset), rows);
        }
        self.read(ring, target);
    }

    fn read(&mut self, ring: &Ring, target: u64) {
        ring.slices(self.offset, target).into_iter().for_each(|bytes| self.emulate(bytes));
        self.offset = self.offset.max(target.min(ring.end()));
    }

    /// Passes over the lines of `plain` that later ones push out of the scrollback, keeping only their colours.
    fn skip_scrolled(&mut self, plain: &[u8], rows: usize) {
        // A screenful first, which takes the cursor to the bottom of the scrolling region.
        let head = memmem::find_iter(plain, b"\r\n").nth(rows);
        let tail = memchr::memrchr_iter(b'\n', plain).nth(limits::SCROLLBACK_LINES + rows);
        let tail = tail.and_then(|newline| memmem::rfind(&plain[..=newline], b"\r\n"));
        let Some((head, tail)) = head.zip(tail).filter(|(head, tail)| head < tail) else { return };
        self.emulate(&plain[..head + 2]);

        let skipped = &plain[head + 2..tail + 2];
        // Searching backwards is vectorized for one byte, and not for a string.
        let is_reset = |at: &usize| skipped[*at..].starts_with(b"\x1b[0m") || skipped[*at..].starts_with(b"\x1b[m");
        let reset = memchr::memrchr_iter(0x1b, skipped).find(is_reset);
        Tokenizer::default().feed(&skipped[reset.unwrap_or(0)..], |token| {
            if let Token::Sequence(colours @ [.., b'm']) = token {
                self.emulate(colours);
            }
        });
        if let Some(shift) = memchr::memrchr2(SHIFT_OUT, SHIFT_IN, skipped) {
            self.emulate(&skipped[shift..=shift]);
        }
        self.offset += tail as u64 + 2;
    }

    fn emulate(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(PIECE_ROWS * usize::from(self.size().cols)) {
            self.decoder.feed(piece, |text| self.parser.feed(text).for_each(|function| self.model.apply(function)));
        }
    }

    /// The row and column, counted from 1, as a cursor position report gives them.
    pub fn reported_cursor(&self) -> (usize, usize) {
        let cursor = self.model.emulator.cursor();
        (cursor.row + 1, (cursor.col + 1).min(self.size().cols.into()))
    }

    /// The offset of the first byte that is not on the screen yet.
    fn drawn(&self) -> u64 {
        self.offset - self.decoder.pending() as u64
    }

    /// Appends what draws the scrollback and both screens on a blank terminal, and returns the offset it reaches.
    pub fn redraw(&self, out: &mut String) -> u64 {
        let Model { emulator, history, .. } = &self.model;
        if !history.rows.is_empty() {
            out.extend(history.rows.iter().map(|row| &**row));
            if !out.ends_with('\n') {
                out.push_str("\r\n");
            }
            out.extend(std::iter::repeat_n('\n', usize::from(self.size().rows) - 1));
            out.push_str("\x1b[H");
        }
        paint::screens(emulator, &history.clusters, out);
        self.drawn()
    }

    pub fn view(&self) -> attach::Screen {
        let Model { emulator, history, .. } = &self.model;
        let mut text = String::new();
        for row in emulator.screen().visible_rows() {
            row.chars().for_each(|cell| history.clusters.spell(cell, &mut text));
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text.truncate(text.trim_end_matches('\n').len());
        if !text.is_empty() {
            text.push('\n');
        }
        let (Size { cols, rows }, (row, col)) = (self.size(), self.reported_cursor());
        attach::Screen {
            session_id: String::new(),
            text,
            cols,
            rows,
            cursor_col: col as u16 - 1,
            cursor_row: row as u16 - 1,
            alternate: emulator.active_screen_kind() == ScreenKind::Alternate,
            offset: self.drawn(),
        }
    }
}

impl Model {
    fn apply(&mut self, function: Function<'_>) {
        match function {
            Function::Print(text) if !text.is_ascii() => {
                for piece in text.split_inclusive(clusters::is_mark) {
                    let mark = piece.chars().next_back().filter(|last| clusters::is_mark(*last));
                    self.execute(Function::Print(piece[..piece.len() - mark.map_or(0, char::len_utf8)].into()));
                    if let Some(mark) = mark {
                        self.combine(mark);
                    }
                }
            }
            Function::Ris | Function::Ed(EdScope::SavedLines) => {
                self.execute(function);
                self.history.rows.clear();
                self.history.bytes = 0;
            }
            _ => self.execute(function),
        }
    }

    fn execute(&mut self, function: Function<'_>) {
        let (before, after) = self.eraser.around(&function).unzip();
        before.iter().for_each(|pen| self.emulator.feed(pen.as_str()));
        self.emulator.execute_with(function, &mut self.history);
        after.iter().for_each(|pen| self.emulator.feed(pen.as_str()));
    }

    /// Adds a mark to the character before the cursor.
    fn combine(&mut self, mark: char) {
        let cursor = self.emulator.cursor();
        let Some(row) = self.emulator.screen().row(cursor.row) else { return };
        let before = row.cells().iter().enumerate().take(cursor.col).rfind(|(_, cell)| cell.width() > 0);
        let Some((col, cell)) = before else { return };
        if let Some(joined) = self.history.clusters.join(cell.char(), cell.width() == 2, mark) {
            self.execute(Function::Cha(col as u16 + 1));
            self.execute(Function::Print(joined.to_string().into()));
        }
    }
}

impl Observer for History {
    type Output = ();

    fn evicted(&mut self, _: &mut Observation<'_>, row: &Row) {
        let drawn = paint::row(row, &self.clusters);
        self.bytes += drawn.len();
        self.rows.push_back(drawn.into());
        while self.rows.len() > limits::SCROLLBACK_LINES || self.bytes > limits::SCROLLBACK_BYTES {
            self.bytes -= self.rows.pop_front().map_or(0, |row| row.len());
        }
    }

    fn end(&mut self, _: &mut Observation<'_>) {}
}
