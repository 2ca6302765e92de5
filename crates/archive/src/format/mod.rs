//! The stored format, version 1, and the rules by which each record may change. No I/O.
//!
//! `docs/reference/archive.md` describes it, and `fixtures/` holds a sample that every release must read.

mod blob;
mod conversation_index;
mod document;
mod layout;
mod log;
mod manifest;
mod segment;
mod shell_index;

pub use blob::{Blob, digest};
pub use conversation_index::{ConversationIndex, Cursor, TurnEvent};
pub use document::Document;
pub use layout::{ObjectFolder, WorkspaceFolder, cluster_folder};
pub use log::{Log, LogKind};
pub use manifest::Manifest;
pub use segment::{Line, Segment, SegmentDraft, lines};
pub use shell_index::{Output, Part, ShellIndex, StoredSession};
