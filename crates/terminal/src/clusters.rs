//! Combining marks for an emulator that has one character per cell.
//!
//! A character with its marks is stored as one unassigned code point of the same width, and spelled out again on the way out.

use unicode_width::UnicodeWidthChar;

/// Plane 16's private use area is one cell wide, and the unassigned end of plane 3 is two.
const NARROW: u32 = 0x10_e000;
const WIDE: u32 = 0x3_e000;
/// Beyond these, marks are left out of snapshots.
const CLUSTERS: usize = 4096;
const CLUSTER_BYTES: usize = 32;

#[derive(Default)]
pub struct Clusters(Vec<Box<str>>);

pub fn is_mark(ch: char) -> bool {
    ch >= '\u{300}' && ch.width() == Some(0)
}

impl Clusters {
    /// The stand-in for what a cell holds with `mark` added.
    pub fn join(&mut self, cell: char, wide: bool, mark: char) -> Option<char> {
        let mut cluster = String::new();
        self.spell(cell, &mut cluster);
        cluster.push(mark);
        let index = match self.0.iter().position(|known| **known == *cluster) {
            Some(index) => index,
            None if self.0.len() < CLUSTERS && cluster.len() <= CLUSTER_BYTES => {
                self.0.push(cluster.into());
                self.0.len() - 1
            }
            None => return None,
        };
        char::from_u32(if wide { WIDE } else { NARROW } + index as u32)
    }

    /// Appends the text that a cell stands for.
    pub fn spell(&self, cell: char, out: &mut String) {
        let index = [NARROW, WIDE].iter().find_map(|base| u32::from(cell).checked_sub(*base));
        match index.and_then(|index| self.0.get(index as usize)) {
            Some(cluster) => out.push_str(cluster),
            None => out.push(cell),
        }
    }
}
