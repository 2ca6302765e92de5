//! Rows that scrolled away, kept as the bytes that draw them: a tenth of the size of cells.

use std::collections::VecDeque;

use ptyard_protocol::limits;

/// A lower limit on bytes lowers that on rows too, to one for this many bytes.
const BYTES_PER_ROW: usize = 128;
/// What a row takes beside its bytes: its place in the queue, and the allocator's share.
const ROW_OVERHEAD: usize = 40;

/// At most [`limits::SCROLLBACK_LINES`] rows, of [`limits::SCROLLBACK_BYTES`] together.
pub struct Scrollback {
    /// Oldest first.
    rows: VecDeque<Box<str>>,
    bytes: usize,
    limit: usize,
}

impl Default for Scrollback {
    fn default() -> Self {
        Self { rows: VecDeque::new(), bytes: 0, limit: limits::SCROLLBACK_BYTES }
    }
}

impl Scrollback {
    /// In bytes.
    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn row_limit(&self) -> usize {
        limits::SCROLLBACK_LINES.min(self.limit / BYTES_PER_ROW)
    }

    pub fn set_limit(&mut self, bytes: usize) {
        self.limit = bytes;
        self.drop_excess();
        self.rows.shrink_to_fit();
    }

    pub fn memory(&self) -> usize {
        self.bytes + self.rows.len() * ROW_OVERHEAD
    }

    pub fn rows(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().map(Box::as_ref)
    }

    pub fn push(&mut self, row: String) {
        self.bytes += row.len();
        self.rows.push_back(row.into());
        self.drop_excess();
    }

    fn drop_excess(&mut self) {
        while self.is_over_limit()
            && let Some(oldest) = self.rows.pop_front()
        {
            self.bytes -= oldest.len();
        }
    }

    fn is_over_limit(&self) -> bool {
        self.rows.len() > self.row_limit() || self.bytes > self.limit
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
