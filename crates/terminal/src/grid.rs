//! The cells of both screens, which can be *parked*: put away as the few bytes that draw them, until they are needed.
//!
//! Cells take 32 bytes each however blank they are. Parking must change nothing that anyone can see.

use ptyard_protocol::attach::Size;

pub struct Grid {
    size: Size,
    /// `None` while it is parked.
    cells: Option<Box<avt::Terminal>>,
    /// While it is parked, what takes blank cells to its state.
    dump: String,
}

impl Grid {
    /// It is blank, and takes no memory until it is used.
    pub fn new(size: Size) -> Self {
        Self { size: size.clamped(), cells: None, dump: String::new() }
    }

    #[inline]
    pub fn size(&self) -> Size {
        self.size
    }

    #[inline]
    pub fn cells(&mut self) -> &mut avt::Terminal {
        self.cells.get_or_insert_with(|| unpark(self.size, &std::mem::take(&mut self.dump)))
    }

    pub fn resize(&mut self, size: Size, observer: impl avt::Observer) {
        let is_untouched = self.cells.is_none() && self.dump.is_empty();
        if !is_untouched {
            self.cells().resize_with(size.cols.into(), size.rows.into(), observer);
        }
        self.size = size;
    }

    pub fn park(&mut self) {
        if let Some(cells) = self.cells.take() {
            self.dump = cells.dump();
            self.dump.shrink_to_fit();
        }
    }

    /// About how many bytes parking would free.
    pub fn cell_memory(&self) -> usize {
        if self.cells.is_none() {
            return 0;
        }
        let row = usize::from(self.size.cols) * size_of::<avt::Cell>() + size_of::<avt::Row>();
        2 * usize::from(self.size.rows) * row
    }

    pub fn memory(&self) -> usize {
        self.cell_memory() + self.dump.len()
    }
}

#[cold]
fn unpark(size: Size, dump: &str) -> Box<avt::Terminal> {
    let mut cells = avt::Terminal::new(size.cols.into(), size.rows.into()).expect("a clamped size is not zero");
    cells.feed(dump);
    Box::new(cells)
}
