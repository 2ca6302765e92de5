//! The workspace's files, for the files API and for the agent's reads and writes.
//!
//! Every path is resolved beneath its root, so no symbolic link leads out of that.
//!
//! ```text
//! routes ─┬─▶ file_call ─▶ upload ─▶ draft (an atomic write) ─▶ root (one path's access to the disk)
//!         ├─▶ archive, search ─▶ tree (threads of their own) ─┬─▶ ptyard_tree
//!         └─▶ watch ─▶ watcher (inotify) ─────────────────────┘
//! ```

mod archive;
mod draft;
mod error;
mod file_call;
mod metadata;
mod preconditions;
mod range;
mod resolved_path;
mod root;
mod roots;
pub mod routes;
mod search;
mod tree;
mod upload;
mod watch;
mod watcher;

pub use draft::write_file;
pub use root::Root;
pub use roots::Roots;
