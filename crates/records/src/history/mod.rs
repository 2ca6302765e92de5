//! A conversation's append-only log: JSON lines in segment files, each named after its first `seq`.
//!
//! None of it stays in memory. One [`Writer`] appends, and any number of [`Reader`]s follow it through the files. A
//! line counts only once its newline is there, so a crash costs at most the entry that was being written.
//!
//! Numbers are never used twice. What cannot be read is left as it is, and readers get a notice in its place.

mod abridge;
mod damage;
pub mod excerpt;
mod line;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use damage::Damage;
pub use line::SHORT_LINE;
pub use reader::{Page, Reader};
pub use writer::Writer;
