//! The wall clock, for the times in records and reports. Deadlines use tokio's clock, which never jumps.

use std::time::SystemTime;

/// Milliseconds since the Unix epoch.
pub fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64)
}
