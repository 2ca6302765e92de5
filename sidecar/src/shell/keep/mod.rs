//! The parts that keep a session's output on the volume, and read it back. The format is `ptyard_records::output`.
//!
//! A [`Backlog`] decides what is written and when. `shell::keeper` carries that out through the workspace's one
//! [`WriteQueue`], and an [`OutputFolder`] reads it. None of them knows a session.

mod backlog;
mod output_folder;
mod write_queue;

pub use backlog::{Backlog, Due, Keeping};
pub use output_folder::{OutputFolder, OutputReader, READ_WAIT};
pub use write_queue::WriteQueue;
