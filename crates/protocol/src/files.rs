//! A workspace's files: `workspaces/{name}/proxy/files/{path}`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::skip::is_false;
use crate::{layout, limits};

/// What a path is relative to. `home` is `$HOME`, and `fs` is the container's whole file system.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "FileRoot")]
pub enum Root {
    #[default]
    Workspace,
    Home,
    Fs,
}

impl Root {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Workspace => "workspace",
            Self::Home => "home",
            Self::Fs => "fs",
        }
    }

    /// Its directory in a pod.
    pub fn location(self) -> &'static str {
        match self {
            Self::Workspace => layout::WORKSPACE,
            Self::Home => layout::HOME,
            Self::Fs => "/",
        }
    }
}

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
    /// `GET` and `PUT`: a tar archive.
    Archive,
    /// `GET`: the names and lines that match.
    Search,
    /// `GET`: changes, as server-sent events.
    Watch,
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
    /// Delete, list or watch a directory with all that it holds.
    #[serde(skip_serializing_if = "is_false")]
    pub recursive: bool,
    /// Let a move replace what is at `to`.
    #[serde(skip_serializing_if = "is_false")]
    pub overwrite: bool,
}

/// The query's parameters beside those of [`FileQuery`]. A sidecar of the first release would ignore them.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TreeQuery {
    /// Default: `workspace`. The others also need `create` on `shells/exec`.
    pub root: Option<Root>,
    /// Write into the file that is there, and so not atomically.
    #[serde(skip_serializing_if = "is_false")]
    pub in_place: bool,
    /// For a write: the file's time, in milliseconds since the Unix epoch. Default: now.
    pub modified_ms: Option<u64>,
    /// Globs with commas between them, for the names to leave out of a whole tree.
    pub exclude: Option<String>,
    /// Leave out of an archive what cannot be read, in place of failing.
    #[serde(skip_serializing_if = "is_false")]
    pub partial: bool,
}

/// What `op=search` looks for: `name`, one of `text` and `pattern`, or both.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SearchQuery {
    /// A glob for an entry's own name, or for its whole relative path if the glob has a slash.
    pub name: Option<String>,
    /// Text that a line holds.
    pub text: Option<String>,
    /// A regular expression that matches in a line.
    pub pattern: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    pub ignore_case: bool,
    /// The most matches. Default 1,000.
    #[schemars(range(min = 1, max = limits::MATCHES))]
    pub limit: Option<usize>,
}

/// The query of `proxy/ticket`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FileTicketQuery {
    /// Default: `workspace`.
    pub root: Option<Root>,
    /// The one path that the ticket opens, relative to the root, which is `.` itself.
    pub path: Option<String>,
    /// Any of GET, PUT and DELETE, with commas between them. Default: GET, which includes HEAD.
    pub methods: Option<String>,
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
    /// In a recursive listing: the directories that could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
}

/// Something that a call on a whole tree left out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Skipped {
    pub name: String,
    pub cause: String,
}

/// What an uploaded archive held.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Unpacked {
    /// Regular files, with each hard link to one.
    pub files: u64,
    pub bytes: u64,
    /// The first 100.
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SearchResult {
    pub matches: Vec<SearchMatch>,
    /// Whether the search stopped before it had seen everything.
    pub truncated: bool,
    /// The first 100 entries that could not be read.
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SearchMatch {
    /// Relative to the directory that was searched.
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    /// In a search of contents: the line's number, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// That line, or the part of it around the match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// The data of a watch's event. A `name` is relative to the directory that is watched.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum FileEvent {
    /// Always first. Every change from now on is reported.
    Ready,
    Created {
        name: String,
    },
    Modified {
        name: String,
    },
    Deleted {
        name: String,
    },
    /// Changes were missed, so list again.
    Missed {
        message: String,
    },
    /// Always last, unless the connection breaks.
    Ended {
        message: String,
    },
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}
