//! The files under `/workspace`, for the files API and for the agent's reads and writes.
//!
//! Every path is resolved beneath that directory, so no symbolic link leads out of it.
//!
//! ```text
//! routes ─▶ draft (an atomic write) ─▶ root (every access to the disk) ─▶ resolved_path, preconditions
//! ```

mod draft;
mod metadata;
mod preconditions;
mod range;
mod resolved_path;
mod root;
pub mod routes;

pub use draft::write_file;
pub use root::Root;
