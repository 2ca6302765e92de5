//! Ending a session with every process that it started. The `stop` verb and the operator's orders both come here.

use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::ApiError;
use rustix::process::{self, Signal};

use super::session::Session;

/// Sends SIGTERM, and SIGKILL after `grace`. It goes on to the end even if the caller gives up.
pub async fn stop(session: &Arc<Session>, grace: Duration) -> Result<(), ApiError> {
    // The last chance to see the directory, which the session then remembers.
    session.cwd();
    let tree = session.child.tree();

    session.stop_began();
    // An interactive shell ignores SIGTERM, and saves its history on a hang-up.
    if session.interactive && session.child.is_running() && !grace.is_zero() {
        let _ = process::kill_process(session.child.pid, Signal::HUP);
    }

    let stopping = session.clone();
    let task = tokio::spawn(async move {
        let ended = tree.try_end(grace).await;
        stopping.stop_finished();
        ended
    });
    let ended = task.await.map_err(|error| ApiError::internal(error.to_string()))?;
    ended.map_err(|error| ApiError::internal(error.to_string()))?;

    session.ended().await;
    Ok(())
}
