//! `cp`: files and trees in either direction, with their modes, times and links, through the files API alone.
//!
//! `upload` or `download` works out the root `Item`, and `archive` copies a directory as one stream. `transfer` copies
//! anything else, and goes through a directory item by item where the pod is of the first release.

mod archive;
mod command;
mod download;
mod item;
mod transfer;
mod upload;

pub use command::run;
