//! `cp`: files and trees in either direction, with their modes and symbolic links, through the files API alone.
//!
//! `upload` or `download` first lists every `Item` to copy. `transfer` then copies them in a safe order.

mod command;
mod download;
mod item;
mod transfer;
mod upload;

pub use command::run;
