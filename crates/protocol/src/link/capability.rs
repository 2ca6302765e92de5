//! What a sidecar announces that it can do. The first release's announce none of these.

/// It keeps output on the volume, answers the paths of [`crate::records`], and obeys `WindDown` and `recordsOnly`.
pub const RECORDS: &str = "records";
/// It relays to a broker, as `Settings::broker` asks.
pub const BROKER: &str = "broker";
