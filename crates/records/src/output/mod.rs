//! The end of a session's output, with enough of its screen to draw that again.
//!
//! ```text
//! output/{session}/
//!   00000000000000524288.out    {"version":1,"cols":80,"rows":24}, a newline, then the output from that offset on
//!   screen                      {"version":1,"cols":80,"rows":24,"offset":9,"length":4,"last":true}, a newline, a redraw
//! ```
//!
//! Segments are only appended to, and hold the terminal's own bytes, so a torn write leaves a shorter segment that is
//! still right. A [`Reader`] takes the newest segments for as long as they touch, and so never joins across a gap. The
//! screen is replaced in one step, and the last one is written after all output is on disk: without it, more may be
//! missing.

mod checkpoint;
mod header;
mod prune;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use checkpoint::{Checkpoint, REDRAW_BYTES};
pub use prune::prune;
pub use reader::Reader;
pub use writer::Writer;
