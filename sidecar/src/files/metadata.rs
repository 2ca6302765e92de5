//! A file's metadata as the API shows it.

use cap_std::fs::{Metadata, MetadataExt};
use ptyard_protocol::files::Kind;

/// The bits of a mode that the API reads and sets. Set-id and sticky bits are left out.
pub const PERMISSION_BITS: u32 = 0o777;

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

pub fn modified_ms(metadata: &Metadata) -> i64 {
    metadata.mtime() * 1000 + metadata.mtime_nsec() / 1_000_000
}

/// It uses the time of the last change of status, which no program can set back.
pub fn etag(metadata: &Metadata) -> String {
    format!("\"{:x}-{:x}-{:x}.{:x}\"", metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}
