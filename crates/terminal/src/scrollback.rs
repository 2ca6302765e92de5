//! Rows that scrolled away, kept as the bytes that draw them: a tenth of the size of cells.

use std::collections::VecDeque;

use ptyard_protocol::limits;

/// At most [`limits::SCROLLBACK_LINES`] rows, of [`limits::SCROLLBACK_BYTES`] together.
#[derive(Default)]
pub struct Scrollback {
    /// Oldest first.
    rows: VecDeque<Box<str>>,
    bytes: usize,
}

impl Scrollback {
    pub fn push(&mut self, row: String) {
        self.bytes += row.len();
        self.rows.push_back(row.into());

        while self.is_over_limit()
            && let Some(oldest) = self.rows.pop_front()
        {
            self.bytes -= oldest.len();
        }
    }

    fn is_over_limit(&self) -> bool {
        self.rows.len() > limits::SCROLLBACK_LINES || self.bytes > limits::SCROLLBACK_BYTES
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.bytes = 0;
    }

    /// Appends what puts these rows in a terminal's own scrollback, and leaves its screen blank with the cursor at home.
    pub fn redraw(&self, screen_rows: u16, out: &mut String) {
        if self.rows.is_empty() {
            return;
        }
        for row in &self.rows {
            out.push_str(row);
        }
        // The last row may wrap into the screen.
        if !out.ends_with('\n') {
            out.push_str("\r\n");
        }

        out.extend(std::iter::repeat_n('\n', usize::from(screen_rows) - 1));
        out.push_str("\x1b[H");
    }
}
