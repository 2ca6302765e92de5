//! Whole directory trees: walking one, packing it as a tar archive, and unpacking one. The sidecar and `ptyard cp` are
//! the two ends of a copy, and neither trusts the other's archive.
//!
//! ```text
//! pack ─▶ walk ─▶ open          unpack ─┬─▶ source (the archive's bytes)
//!                                       └─▶ destination ─▶ open
//! ```
//!
//! Every access names one entry of a directory that is already open, and follows no link. So nothing leads out of the
//! tree, even while another program changes it. Every call blocks.

mod destination;
mod error;
mod exclude;
pub mod open;
mod pack;
mod skipped;
mod source;
mod unpack;
mod walk;

pub use destination::{is_temporary_name, temporary_name};
pub use error::Error;
pub use exclude::Exclude;
pub use pack::{PackOptions, Survey, pack_directory, pack_file, survey};
pub use skipped::note_skipped;
pub use unpack::{UnpackOptions, unpack};
pub use walk::{Found, Unreadable, Walk};
