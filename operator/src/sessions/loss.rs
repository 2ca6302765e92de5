//! The words for why a session was lost.

use ptyard_api::Reason;

use crate::verdict::Cause;

/// A clause for people, where no more is known than the reason.
pub fn cause(reason: Reason) -> Cause {
    let clause = match reason {
        Reason::Sleeping => "the workspace went to sleep",
        Reason::Suspended => "the workspace was suspended",
        Reason::Expired => "the workspace expired",
        Reason::Restarted => "the workspace was restarted",
        Reason::Replaced => "the pod was replaced after an edit",
        Reason::Evicted => "the pod was evicted",
        Reason::PodDeleted => "the pod was deleted",
        Reason::PodEnded => "the pod ended",
        Reason::OomKilled => "the container went over its memory limit",
        Reason::ContainerEnded => "the container ended",
        Reason::WorkspaceDeleted => "the workspace was deleted",
        _ => "the pod or its sidecar stopped",
    };
    Cause::new(reason, clause)
}

/// Whether the workspace has put its pod away as its spec asks, so that nothing has gone wrong.
pub fn is_routine(reason: &Reason) -> bool {
    matches!(reason, Reason::Sleeping | Reason::Suspended | Reason::Expired)
}
