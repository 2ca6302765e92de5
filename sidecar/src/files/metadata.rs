//! A file's metadata as the API shows it.

use std::ffi::OsStr;
use std::path::PathBuf;

use cap_std::fs::{Metadata, MetadataExt};
use ptyard_protocol::files::{Entry, Kind};

/// The bits of a mode that the API reads and sets. Set-id and sticky bits are left out.
pub const PERMISSION_BITS: u32 = 0o777;

/// `target` is where a symbolic link points.
pub fn entry(name: &OsStr, metadata: &Metadata, target: Option<PathBuf>) -> Entry {
    // No call can name a file whose name is not UTF-8.
    let kind = if name.to_str().is_some() { kind(metadata) } else { Kind::Other };

    Entry {
        name: name.to_string_lossy().into(),
        kind,
        size: metadata.len(),
        mode: mode(metadata),
        modified_ms: modified_ms(metadata),
        etag: etag(metadata),
        target: target.filter(|_| kind == Kind::Symlink).map(|target| target.to_string_lossy().into()),
    }
}

pub fn kind(metadata: &Metadata) -> Kind {
    if metadata.is_file() {
        Kind::File
    } else if metadata.is_dir() {
        Kind::Directory
    } else if metadata.is_symlink() {
        Kind::Symlink
    } else {
        Kind::Other
    }
}

/// The permission bits in octal, such as `0644`.
pub fn mode(metadata: &Metadata) -> String {
    format!("{:04o}", metadata.mode() & PERMISSION_BITS)
}

fn modified_ms(metadata: &Metadata) -> i64 {
    metadata.mtime().saturating_mul(1000).saturating_add(metadata.mtime_nsec() / 1_000_000)
}

/// It uses the time of the last change of status, which no program can set back.
pub fn etag(metadata: &Metadata) -> String {
    format!("\"{:x}-{:x}-{:x}.{:x}\"", metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}
