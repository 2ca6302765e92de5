//! The `avt` emulator, with what it lacks: combining marks, erasing as terminals do, and a compact scrollback.

use avt::ansi::{EdScope, Function};
use avt::{Observation, Observer, Row, ScreenKind};
use ptyard_protocol::attach::Size;

use crate::clusters::{self, Clusters};
use crate::eraser::Eraser;
use crate::scrollback::Scrollback;
use crate::{dump, paint};

/// A cell's place on the screen, counted from 0.
pub struct Position {
    pub row: u16,
    pub col: u16,
}

pub struct Emulator {
    avt: avt::Terminal,
    eraser: Eraser,
    clusters: Clusters,
    scrollback: Scrollback,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        let Size { cols, rows } = size.clamped();
        let avt = avt::Terminal::new(cols.into(), rows.into()).expect("a clamped size is not zero");
        Self { avt, eraser: Eraser::new(), clusters: Clusters::default(), scrollback: Scrollback::default() }
    }

    #[inline]
    pub fn size(&self) -> Size {
        let (cols, rows) = self.avt.size();
        Size { cols: cols as u16, rows: rows as u16 }
    }

    pub fn resize(&mut self, size: Size) {
        let mut evictions = Evictions { scrollback: &mut self.scrollback, clusters: &self.clusters };
        self.avt.resize_with(size.cols.into(), size.rows.into(), &mut evictions);
    }

    /// A cursor that waits beyond the last column to wrap counts as in it.
    pub fn cursor(&self) -> Position {
        let cursor = self.avt.cursor();
        Position { row: cursor.row as u16, col: (cursor.col as u16).min(self.size().cols - 1) }
    }

    pub fn is_on_alternate_screen(&self) -> bool {
        self.avt.active_screen_kind() == ScreenKind::Alternate
    }

    /// The visible rows, each with a newline, without blanks at their ends or blank rows at the bottom.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for row in self.avt.screen().visible_rows() {
            for ch in row.chars() {
                self.clusters.spell(ch, &mut text);
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }

        text.truncate(text.trim_end_matches('\n').len());
        if !text.is_empty() {
            text.push('\n');
        }
        text
    }

    /// Appends what draws the scrollback and both screens on a blank terminal.
    pub fn redraw(&self, out: &mut String) {
        self.scrollback.redraw(self.size().rows, out);
        dump::write(&self.avt, &self.clusters, out);
    }

    pub fn apply(&mut self, function: Function<'_>) {
        match function {
            Function::Print(text) if !text.is_ascii() => self.print_with_marks(&text),
            // A full reset, and erasing the scrollback.
            Function::Ris | Function::Ed(EdScope::SavedLines) => {
                self.execute(function);
                self.scrollback.clear();
            }
            _ => self.execute(function),
        }
    }

    fn print_with_marks(&mut self, text: &str) {
        for piece in text.split_inclusive(clusters::is_mark) {
            let mut before_last = piece.chars();
            match before_last.next_back() {
                Some(last) if clusters::is_mark(last) => {
                    self.execute(Function::Print(before_last.as_str().into()));
                    self.combine(last);
                }
                _ => self.execute(Function::Print(piece.into())),
            }
        }
    }

    /// Adds a mark to the character before the cursor, by printing a stand-in over it.
    fn combine(&mut self, mark: char) {
        let cursor = self.avt.cursor();
        let Some(row) = self.avt.screen().row(cursor.row) else { return };
        let mut before_cursor = row.cells().iter().take(cursor.col);
        let Some(col) = before_cursor.rposition(|cell| cell.width() > 0) else { return };
        let Some(stand_in) = self.clusters.join(&row.cells()[col], mark) else { return };

        self.execute(Function::Cha(col as u16 + 1));
        self.execute(Function::Print(stand_in.to_string().into()));
    }

    fn execute(&mut self, function: Function<'_>) {
        let swap = self.eraser.observe(&function);
        if let Some(swap) = &swap {
            self.avt.feed(swap.before.as_str());
        }

        let mut evictions = Evictions { scrollback: &mut self.scrollback, clusters: &self.clusters };
        self.avt.execute_with(function, &mut evictions);

        if let Some(swap) = &swap {
            self.avt.feed(swap.after.as_str());
        }
    }
}

/// Moves the rows that leave the screen to the scrollback.
struct Evictions<'a> {
    scrollback: &'a mut Scrollback,
    clusters: &'a Clusters,
}

impl Observer for Evictions<'_> {
    type Output = ();

    fn evicted(&mut self, _: &mut Observation<'_>, row: &Row) {
        self.scrollback.push(paint::row(row, self.clusters));
    }

    fn end(&mut self, _: &mut Observation<'_>) {}
}
