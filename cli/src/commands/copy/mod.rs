//! `cp`: files and trees in either direction, with their modes, times and links, through the files API alone.
//!
//! `upload` or `download` works out the root `Item`, and `archive` copies it as one stream. Where the pod is of the first
//! release, they list every item, and `transfer` copies those one by one.

mod archive;
mod command;
mod download;
mod item;
mod transfer;
mod upload;

pub use command::run;
