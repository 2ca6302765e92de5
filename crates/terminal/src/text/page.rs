//! The lines of text that output can still change, and a cursor in them.
//!
//! A *line* ends with a newline, and a *row* is the part of it that fits the terminal's width. Programs move by rows,
//! so the width matters although no line is ever wrapped.

use std::collections::VecDeque;
use std::ops::Range;

use crate::escape::Control;

/// A line longer than this is handed out in parts, and what was handed out can no longer be overwritten.
pub const LINE_CHARS: usize = 16 * 1024;

const BELL: char = '\x07';
const SHIFT_OUT: char = '\x0e';
const SHIFT_IN: char = '\x0f';
const BACKSPACE: char = '\x08';
const VERTICAL_TAB: char = '\x0b';
const FORM_FEED: char = '\x0c';

pub struct Page {
    /// There is always at least one.
    lines: VecDeque<Vec<char>>,
    /// The line that the cursor is in.
    line: usize,
    /// The cursor's place in its line, which may be beyond the line's end.
    col: usize,
    width: usize,
    /// How many lines above the last stay open to change.
    window: usize,
}

impl Page {
    pub fn new(width: usize, window: usize) -> Self {
        Self { lines: VecDeque::from([Vec::new()]), line: 0, col: 0, width, window }
    }

    /// Appends the lines, with a newline between each two.
    pub fn write(&self, out: &mut String) {
        for (index, line) in self.lines.iter().enumerate() {
            if index > 0 {
                out.push('\n');
            }
            out.extend(line);
        }
    }

    /// Hands out every line, and starts anew.
    pub fn settle(&mut self, settled: &mut String) {
        self.write(settled);
        *self = Self::new(self.width, self.window);
    }

    /// Drops the last line and `above` lines before it.
    pub fn drop_last(&mut self, above: usize) {
        self.lines.truncate(self.lines.len().saturating_sub(above + 1));
        // A shell moves to a new line after an interrupt, even from the start of one.
        self.lines.pop_back_if(|line| line.is_empty());

        self.lines.push_back(Vec::new());
        self.line = self.lines.len() - 1;
        self.col = 0;
    }

    /// Takes characters and single-byte controls. Returns how many bytes were neither text nor meant for a terminal.
    pub fn print(&mut self, text: &str, settled: &mut String) -> usize {
        let mut dropped = 0;
        for ch in text.chars() {
            match ch {
                '\n' | VERTICAL_TAB | FORM_FEED => self.next_line(settled),
                '\r' => self.col = self.row_start(),
                BACKSPACE => self.col = self.col.saturating_sub(1),
                BELL | SHIFT_OUT | SHIFT_IN => {}
                _ if ch.is_control() && ch != '\t' => dropped += ch.len_utf8(),
                _ => self.put(ch, settled),
            }
        }
        dropped
    }

    /// Takes a control sequence that has no private marker and no intermediate.
    pub fn control(&mut self, control: &Control<'_>, settled: &mut String) {
        let parameter = control.first();
        let count = usize::from(parameter.max(1)).min(self.width);

        match control.action {
            b'A' => self.up(count),
            b'B' => {
                let within_row = self.col - self.row_start();
                self.down(count, settled);
                self.col = within_row;
            }
            b'C' => self.right(count),
            b'D' => self.col = self.col.saturating_sub(count),
            b'E' => self.down(count, settled),
            b'F' => {
                self.up(count);
                self.col = self.row_start();
            }
            // To a column, counted from 1.
            b'G' | b'`' => self.col = self.row_start() + count - 1,
            b'H' | b'f' | b'd' => self.jump(settled),
            b'J' if parameter == 0 => self.erase_to_end_of_page(),
            b'K' => self.erase_in_line(parameter),
            b'P' => self.delete(count),
            b'X' => self.blank(count),
            b'@' => self.insert(count),
            _ => {}
        }
    }

    fn put(&mut self, ch: char, settled: &mut String) {
        if self.col >= LINE_CHARS {
            self.settle(settled);
        }

        let line = &mut self.lines[self.line];
        if line.len() <= self.col {
            line.resize(self.col + 1, ' ');
        }
        line[self.col] = ch;
        self.col += 1;
    }

    /// Where the row under the cursor begins within its line.
    fn row_start(&self) -> usize {
        self.start_of_row_at(self.col)
    }

    /// A full row has not wrapped yet, so the place just after it belongs to it.
    fn start_of_row_at(&self, col: usize) -> usize {
        col.saturating_sub(1) / self.width * self.width
    }

    /// Goes to the start of the next line. A new one at the bottom pushes the top one out of the window.
    fn next_line(&mut self, settled: &mut String) {
        self.line += 1;
        self.col = 0;
        if self.line < self.lines.len() {
            return;
        }

        let mut new_line = Vec::new();
        if self.lines.len() > self.window
            && let Some(mut top) = self.lines.pop_front()
        {
            settled.extend(top.drain(..));
            settled.push('\n');
            self.line -= 1;
            // Using its memory again saves an allocation for every line.
            new_line = top;
        }
        self.lines.push_back(new_line);
    }

    fn up(&mut self, rows: usize) {
        for _ in 0..rows {
            let is_in_wrapped_row = self.col >= self.width && self.lines[self.line].len() > self.width;
            if is_in_wrapped_row {
                self.col -= self.width;
            } else if self.line > 0 {
                self.line -= 1;
                self.col += self.start_of_row_at(self.lines[self.line].len());
            }
        }
    }

    /// At most a window's worth of lines, so that a few bytes cannot become much text.
    fn down(&mut self, lines: usize, settled: &mut String) {
        for _ in 0..lines.min(self.window + 1) {
            self.next_line(settled);
        }
    }

    fn right(&mut self, count: usize) {
        let row_end = self.row_start() + self.width;
        self.col = (self.col + count).min(row_end);
    }

    /// Text has no fixed rows to jump to, so what a full-screen program draws elsewhere starts a new line.
    fn jump(&mut self, settled: &mut String) {
        self.line = self.lines.len() - 1;
        self.col = 0;
        if !self.lines[self.line].is_empty() {
            self.next_line(settled);
        }
    }

    fn erase_to_end_of_page(&mut self) {
        self.lines[self.line].truncate(self.col);
        self.lines.truncate(self.line + 1);
    }

    /// `scope` is 0 for the part from the cursor on, 1 for the part of the row up to the cursor, and 2 for the row.
    fn erase_in_line(&mut self, scope: u16) {
        let row_start = self.row_start();
        let line = &mut self.lines[self.line];
        match scope {
            0 => line.truncate(self.col),
            1 if self.col + 1 < line.len() => line[row_start..=self.col].fill(' '),
            _ => line.truncate(row_start),
        }
    }

    fn delete(&mut self, count: usize) {
        let deleted = self.chars_at_cursor(count);
        self.lines[self.line].drain(deleted);
    }

    fn blank(&mut self, count: usize) {
        let blanked = self.chars_at_cursor(count);
        self.lines[self.line][blanked].fill(' ');
    }

    fn insert(&mut self, count: usize) {
        let place = self.chars_at_cursor(0);
        let line = &mut self.lines[self.line];
        if line.len() < LINE_CHARS {
            line.splice(place, std::iter::repeat_n(' ', count));
        }
    }

    /// The next `count` places from the cursor on, as far as the line has them.
    fn chars_at_cursor(&self, count: usize) -> Range<usize> {
        let length = self.lines[self.line].len();
        self.col.min(length)..(self.col + count).min(length)
    }
}
