//! How and when a session ended.

use tokio::time::Instant;

use crate::process::Exit;

#[derive(Debug, Clone)]
pub struct End {
    /// `None` if the session was lost: the sidecar is going away, and did not see the process exit.
    pub exit: Option<Exit>,
    pub at: Instant,
}

impl End {
    pub fn exit_code(&self) -> Option<i32> {
        self.exit.as_ref().map(|exit| exit.code)
    }

    pub fn signal(&self) -> Option<String> {
        self.exit.as_ref()?.signal.clone()
    }
}
