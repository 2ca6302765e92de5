//! The `avt` emulator, with what it lacks: combining marks, erasing as terminals do, and a compact scrollback.

use avt::ansi::{EdScope, Function};
use avt::{Observation, Observer, Row, ScreenKind};
use ptyard_protocol::attach::Size;

use crate::clusters::{self, Clusters};
use crate::eraser::Eraser;
use crate::grid::Grid;
use crate::scrollback::Scrollback;
use crate::{dump, paint};

/// A cell's place on the screen, counted from 0.
pub struct Position {
    pub row: u16,
    pub col: u16,
}

pub struct Emulator {
    grid: Grid,
    eraser: Eraser,
    clusters: Clusters,
    scrollback: Scrollback,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        Self {
            grid: Grid::new(size),
            eraser: Eraser::new(),
            clusters: Clusters::default(),
            scrollback: Scrollback::default(),
        }
    }

    #[inline]
    pub fn size(&self) -> Size {
        self.grid.size()
    }

    pub fn park(&mut self) {
        self.grid.park();
    }

    pub fn force_park(&mut self) {
        self.grid.force_park();
    }

    pub fn has_heavy_colours(&self) -> bool {
        self.grid.has_heavy_colours()
    }

    pub fn cell_memory(&self) -> usize {
        self.grid.cell_memory()
    }

    pub fn memory(&self) -> usize {
        self.grid.memory() + self.scrollback.memory()
    }

    pub fn scrollback(&self) -> &Scrollback {
        &self.scrollback
    }

    pub fn limit_scrollback(&mut self, bytes: usize) {
        self.scrollback.set_limit(bytes);
    }

    pub fn resize(&mut self, size: Size) {
        let mut evictions = Evictions { scrollback: &mut self.scrollback, clusters: &self.clusters };
        self.grid.resize(size, &mut evictions);
    }

    /// A cursor that waits beyond the last column to wrap counts as in it.
    pub fn cursor(&mut self) -> Position {
        let cursor = self.grid.cells().cursor();
        Position { row: cursor.row as u16, col: (cursor.col as u16).min(self.size().cols - 1) }
    }

    pub fn is_on_alternate_screen(&mut self) -> bool {
        self.grid.cells().active_screen_kind() == ScreenKind::Alternate
    }

    /// The visible rows, each with a newline, without blanks at their ends or blank rows at the bottom.
    pub fn text(&mut self) -> String {
        let mut text = String::new();
        for row in self.grid.cells().screen().visible_rows() {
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

    /// The scrollback and the primary screen as whole lines, with their colours and nothing else.
    pub fn transcript(&mut self) -> String {
        let mut text: String = self.scrollback.rows().collect();
        for row in self.grid.cells().primary_screen().visible_rows() {
            text.push_str(&paint::row(row, &self.clusters));
        }

        text.truncate(text.trim_end_matches(['\r', '\n']).len());
        if !text.is_empty() {
            text.push_str("\r\n");
        }
        text
    }

    /// Appends what draws the scrollback and both screens on a blank terminal.
    pub fn redraw(&mut self, out: &mut String) {
        self.scrollback.redraw(self.size().rows, out);
        dump::write(self.grid.cells(), &self.clusters, out);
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
        let cells = self.grid.cells();
        let cursor = cells.cursor();
        let Some(row) = cells.screen().row(cursor.row) else { return };
        let mut before_cursor = row.cells().iter().take(cursor.col);
        let Some(col) = before_cursor.rposition(|cell| cell.width() > 0) else { return };
        let Some(stand_in) = self.clusters.join(&row.cells()[col], mark) else { return };

        self.execute(Function::Cha(col as u16 + 1));
        self.execute(Function::Print(stand_in.to_string().into()));
    }

    fn execute(&mut self, function: Function<'_>) {
        let cells = self.grid.cells();
        let swap = self.eraser.observe(&function);
        if let Some(swap) = &swap {
            cells.feed(swap.before.as_str());
        }

        let mut evictions = Evictions { scrollback: &mut self.scrollback, clusters: &self.clusters };
        cells.execute_with(function, &mut evictions);

        if let Some(swap) = &swap {
            cells.feed(swap.after.as_str());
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
