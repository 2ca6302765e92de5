//! One thing to copy.

use std::path::PathBuf;
use std::time::SystemTime;

use ptyard_protocol::files::Kind;

/// The permission bits that are copied. Set-uid, set-gid and sticky are not.
pub const MODE_MASK: u32 = 0o777;
/// How much of a file is read or written at a time.
pub const BUFFER_SIZE: usize = 256 * 1024;

pub struct Item {
    pub local: PathBuf,
    pub remote: String,
    /// `Other` is skipped.
    pub kind: Kind,
    pub mode: u32,
    pub size: u64,
    /// Set where it can be passed on.
    pub modified: Option<SystemTime>,
    pub link_target: Option<String>,
}

impl Item {
    /// Whether it is a directory that is written as `dir/.`, which only gives or receives contents.
    pub fn is_contents_only(&self) -> bool {
        base_name(&self.remote).is_none() || base_name(&self.local.to_string_lossy()).is_none()
    }
}

/// The name that a copy gets inside a directory. `dir/.` and `~` have none, and stand for their contents.
pub fn base_name(path: &str) -> Option<&str> {
    if path.trim_end_matches('/') == "~" {
        return None;
    }
    match path.trim_end_matches('/').rsplit('/').next()? {
        "" | "." | ".." => None,
        name => Some(name),
    }
}
