//! Draws both screens, the margins, the saved cursors and the cursor, for a snapshot.
//!
//! The emulator's own dump has them all, but in sequences that xterm.js and others ignore or misread:
//! cursor presentation reports, tab control, repeats and colours with colons. Those are rewritten here.

use std::fmt::Write;

use avt::ansi::{CursorPresentation, Function};
use avt::{Parser, ScreenKind};

use crate::clusters::Clusters;
use crate::escape::{Control, STRING_TERMINATOR};
use crate::paint;
use crate::tokenizer::{Token, Tokenizer};

/// Begins a cursor presentation report.
const DCS: &str = "\x1bP";

/// Appends what takes a blank terminal to the emulator's state.
pub fn write(emulator: &avt::Terminal, clusters: &Clusters, out: &mut String) {
    // It writes its cursor reports with the 8-bit forms of these controls.
    let dump = emulator.dump().replace('\u{90}', DCS).replace('\u{9c}', STRING_TERMINATOR);
    // The last cursor report places the live cursor; those before it prepare saved cursors.
    let (before_live_cursor, from_live_cursor) = dump.split_at(dump.rfind(DCS).unwrap_or(0));

    let mut rewriter = Rewriter { emulator, clusters, out, last_char: ' ', top_margin: 1, cursor: Cursor::Saved };
    rewriter.rewrite(before_live_cursor);
    rewriter.cursor = Cursor::Live;
    rewriter.rewrite(from_live_cursor);
}

struct Rewriter<'a> {
    emulator: &'a avt::Terminal,
    clusters: &'a Clusters,
    out: &'a mut String,
    /// What a repeat repeats.
    last_char: char,
    top_margin: u16,
    /// The cursor that the next report is about.
    cursor: Cursor,
}

#[derive(PartialEq)]
enum Cursor {
    Saved,
    Live,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, dump: &str) {
        Tokenizer::default().feed(dump.as_bytes(), |token| match token {
            Token::Text(bytes) => self.text(&String::from_utf8_lossy(bytes)),
            Token::Sequence(bytes) | Token::Fragment(bytes) => self.sequence(&String::from_utf8_lossy(bytes)),
        });
    }

    fn text(&mut self, text: &str) {
        for ch in text.chars() {
            self.clusters.spell(ch, self.out);
            self.last_char = ch;
        }
    }

    fn sequence(&mut self, sequence: &str) {
        if let Some(control) = Control::parse(sequence.as_bytes()) {
            self.control(&control, sequence);
        } else if let Some(Function::Decrsps(cursor)) = Parser::new().feed(sequence).next() {
            self.place_cursor(&cursor);
        } else {
            self.out.push_str(sequence);
        }
    }

    fn control(&mut self, control: &Control<'_>, sequence: &str) {
        match (control.action, control.first()) {
            // Repeat the last character.
            (b'b', count) => {
                for _ in 0..count.max(1) {
                    self.clusters.spell(self.last_char, self.out);
                }
            }
            // Select a pen.
            (b'm', _) => self.out.push_str(&sequence.replace(':', ";")),
            // Clear all tab stops, and set one.
            (b'W', 5) => self.out.push_str("\x1b[3g"),
            (b'W', _) => self.out.push_str("\x1bH"),
            // Programs leave with 1049, and some terminals then restore only a cursor that 1049 saved.
            (b'h', 1047) if self.emulator.active_screen_kind() == ScreenKind::Alternate => {
                self.out.push_str("\x1b[?1049h");
            }
            // Set the margins.
            (b'r', top) => {
                self.top_margin = top.max(1);
                self.out.push_str(sequence);
            }
            _ => self.out.push_str(sequence),
        }
    }

    fn place_cursor(&mut self, cursor: &CursorPresentation) {
        // In origin mode, rows are counted from the top margin.
        let origin_mode = if cursor.origin_mode { 'h' } else { 'l' };
        let row = if cursor.origin_mode { (cursor.row + 1).saturating_sub(self.top_margin) } else { cursor.row };
        let _ = write!(self.out, "\x1b[?6{origin_mode}\x1b[{row};{}H", cursor.col);

        // No movement takes a cursor beyond the last column. Printing the last cell again does.
        if cursor.pending_wrap
            && self.cursor == Cursor::Live
            && let Some(line) = self.emulator.screen().row(usize::from(cursor.row) - 1)
            && let Some(col) = line.cells().iter().rposition(|cell| cell.width() > 0)
        {
            let cell = &line.cells()[col];
            let _ = write!(self.out, "\x1b[{row};{}H", col + 1);
            paint::pen(cell.pen(), self.out);
            self.clusters.spell(cell.char(), self.out);
        }
    }
}
