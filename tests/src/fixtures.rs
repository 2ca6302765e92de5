//! What the tests find in the repository, and what `make test` has put in the cluster.

/// The operator's namespace.
pub const SYSTEM: &str = "ptyard-system";

/// An image with only busybox in it, from `hack/test-images`.
pub const BUSYBOX: &str = "localhost/ptyard-test-busybox:dev";

/// SeaweedFS, from the same script.
pub const SEAWEEDFS: &str = "localhost/ptyard-test-s3:dev";

/// Node.js and npm, from the same script.
pub const NPM: &str = "localhost/ptyard-test-npm:dev";

/// The absolute form of a path that starts at the repository's root.
pub fn repository(path: &str) -> String {
    format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))
}
