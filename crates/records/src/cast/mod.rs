//! A session's recording: asciicast v2, in segments so that the oldest part can be dropped.
//!
//! Each `{session}.{number}.cast` plays by itself. Times count from the session's start, and every segment but the
//! first opens with a redraw of the screen. [`Writer`] keeps the latest two segments, [`Reader`] joins them, and
//! [`prune`] limits what a Shell keeps of its earlier sessions.

mod event;
mod header;
mod prune;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use event::Event;
pub use prune::prune;
pub use reader::Reader;
pub use writer::{Opening, SEGMENT_BYTES, Writer};
