//! The stored format, version 1, and the rules by which each record may change. No I/O.
//!
//! `docs/reference/archive.md` describes it, and `fixtures/` holds samples that every release must read.

mod blob;
mod checkpoint_index;
mod content;
mod conversation_index;
mod document;
mod layout;
mod log;
mod manifest;
mod segment;
mod shell_index;
mod task_index;

pub use blob::{Blob, digest};
pub use checkpoint_index::{CheckpointIndex, CheckpointUpdate, Whole};
pub use content::{Content, ContentIndex};
pub use conversation_index::{ConversationIndex, Cursor, TurnEvent};
pub use document::Document;
pub use layout::{ContentFolder, ObjectFolder, WorkspaceFolder, cluster_folder};
pub use log::{Log, LogKind};
pub use manifest::Manifest;
pub use segment::{Line, Segment, SegmentDraft, lines};
pub use shell_index::{Output, Part, ShellIndex, StoredSession};
pub use task_index::{TaskIndex, TaskPart, TaskRecord, TaskUpdate};
