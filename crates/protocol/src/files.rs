//! Files under `/workspace`: `workspaces/{name}/proxy/files/{path}`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::skip::is_false;

/// What a call does when the method alone does not say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Op {
    /// `GET`: the bytes of a file, and an error for a directory.
    Read,
    /// `GET`: an entry. A symbolic link is described, not followed.
    Stat,
    /// `GET`: a listing.
    List,
    /// `POST`: a directory and its parents.
    Mkdir,
    /// `POST`: rename to `to`.
    Move,
    /// `POST`: a symbolic link that points at `to`.
    Symlink,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct FileQuery {
    pub op: Option<Op>,
    /// Where to move to, or what a link points at.
    pub to: Option<String>,
    /// Permission bits in octal, for a write or a `mkdir`.
    pub mode: Option<String>,
    /// List the names that sort after this one.
    pub after: Option<String>,
    /// Delete a directory with all that it holds.
    #[serde(skip_serializing_if = "is_false")]
    pub recursive: bool,
    /// Let a move replace what is at `to`.
    #[serde(skip_serializing_if = "is_false")]
    pub overwrite: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "FileKind")]
pub enum Kind {
    #[default]
    File,
    Directory,
    Symlink,
    /// A device, socket or pipe, or a name that is not UTF-8.
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(rename = "FileEntry")]
pub struct Entry {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub size: u64,
    /// Permission bits in octal, such as `0644`.
    pub mode: String,
    /// Milliseconds since the Unix epoch.
    pub modified_ms: i64,
    /// For `If-Match`, quotes included.
    pub etag: String,
    /// Where a symbolic link points.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
}

/// One page of a directory, sorted by name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// Whether more follow. Ask again with `after` set to the last name.
    pub more: bool,
}
