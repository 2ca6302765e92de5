//! `shell.json`: a Shell's sessions, and how each ended.

use ptyard_protocol::link::{Restart, Session};
use serde::{Deserialize, Serialize};

use crate::document::Document;
use crate::layout;

/// What the volume keeps of a Shell. It holds no command, output or environment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ShellRecord {
    pub name: String,
    /// The latest session.
    pub session: Session,
    /// The sessions before it, newest first.
    pub previous: Vec<Session>,
    /// Whether calls should wait for another session when this one has ended.
    pub restart: Restart,
    /// The session that a program last drove, until that program has been told of its end.
    pub driven: Option<String>,
}

impl Document for ShellRecord {
    const FILE_NAME: &'static str = layout::SHELL_FILE;
}
