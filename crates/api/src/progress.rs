//! How far a Workspace has come towards its spec. The gateway and the client both wait by this.

use crate::condition::{self, READY, STALLED};
use crate::metadata::{RESTARTED_AT, WAKE_AT, is_requested};
use crate::workspace::{Workspace, WorkspacePhase};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// The operator is at work, or has not seen the latest change.
    Underway,
    Ready,
    /// Someone has to act.
    Stalled,
}

impl Progress {
    pub fn of(workspace: &Workspace) -> Self {
        let Some(status) = &workspace.status else { return Self::Underway };

        // A workspace that is asleep is `Ready`, and asking it to wake changes no generation.
        let is_waking =
            status.phase == Some(WorkspacePhase::Sleeping) && is_requested(workspace, WAKE_AT, &status.wake_at);
        // The same goes for one that has expired, and asking it to restart.
        let is_restarting = status.phase == Some(WorkspacePhase::Expired)
            && is_requested(workspace, RESTARTED_AT, &status.restarted_at);
        let is_stale = status.observed_generation != workspace.metadata.generation;

        if is_stale || is_waking || is_restarting {
            Self::Underway
        } else if condition::is_true(&status.conditions, READY) {
            Self::Ready
        } else if condition::is_true(&status.conditions, STALLED) {
            Self::Stalled
        } else {
            Self::Underway
        }
    }
}
