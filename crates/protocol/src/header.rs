//! Headers that the session API adds to HTTP's own.

/// Gateway to sidecar: who is calling, percent-encoded. It is for the record and grants nothing.
pub const USER: &str = "x-ptyard-user";
/// On a log: the session that printed it.
pub const SESSION: &str = "x-ptyard-session";
/// On a log: the offset of the first byte that it covers.
pub const START: &str = "x-ptyard-start";
/// On a log: the offset to ask for next.
pub const OFFSET: &str = "x-ptyard-offset";
/// On an answer from the archive: `complete`, or `behind` if the workspace may have done more than the copy shows.
pub const ARCHIVED: &str = "x-ptyard-archived";
/// On a log: `true` if the session's last output may be missing, as after a crash.
pub const INCOMPLETE: &str = "x-ptyard-incomplete";
/// On a file: its permission bits, in octal.
pub const MODE: &str = "x-ptyard-mode";
/// On an ACP upgrade: this connection's id.
pub const ACP_CONNECTION: &str = "acp-connection-id";
/// From a backend: the name of its own user, percent-encoded. It is for the record and grants nothing.
pub const ON_BEHALF_OF: &str = "x-ptyard-on-behalf-of";
/// Gateway to sidecar: the root of files that the caller has the rights for. An earlier gateway knows of no roots, and
/// would pass `?root=` on unchecked.
pub const ROOT: &str = "x-ptyard-root";
/// On an archive: how many bytes its files had when it was begun.
pub const SIZE: &str = "x-ptyard-size";
