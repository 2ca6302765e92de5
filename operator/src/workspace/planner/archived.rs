//! The condition `Archived`. It is also what a later leader knows of the last pod's records.
//!
//! It is true only after a last pull from a sidecar that had wound down, so it does not change with each turn.

use ptyard_api::Reason;
use ptyard_api::condition::ARCHIVED;
use ptyard_archive::CollectError;
use ptyard_cluster::archive;

use crate::verdict::{ExtraCondition, Truth};
use crate::workspace::notice::Notice;
use crate::workspace::observed::Observed;

/// The reason that the stored status gives.
pub fn stored(observed: &Observed) -> Option<Reason> {
    Some(ExtraCondition::stored(&observed.status.conditions, ARCHIVED)?.cause.reason)
}

pub fn unchanged(observed: &Observed) -> Option<Notice> {
    Notice::stored(&observed.status.conditions, ARCHIVED)
}

/// Whether a pull has failed for this reason.
pub fn is_failure(reason: &Reason) -> bool {
    is_archives_fault(reason) || *reason == Reason::CollectFailed
}

pub fn is_archives_fault(reason: &Reason) -> bool {
    matches!(reason, Reason::ArchiveDown | Reason::ArchiveFull | Reason::OverArchiveLimit)
}

/// Whether the volume has records that the archive lacks, and a pod could hand them over.
pub fn can_be_collected(reason: &Reason) -> bool {
    is_failure(reason) || matches!(reason, Reason::Collecting | Reason::PodLost)
}

pub fn reason_of(error: &CollectError) -> Reason {
    match error {
        CollectError::Archive(archive::Error::Unavailable(_)) => Reason::ArchiveDown,
        CollectError::Archive(archive::Error::Full(_)) => Reason::ArchiveFull,
        CollectError::Archive(archive::Error::OverLimit(_)) => Reason::OverArchiveLimit,
        _ => Reason::CollectFailed,
    }
}

/// In the words that need no more than the reason.
pub fn condition(reason: Reason) -> ExtraCondition {
    let message = match reason {
        Reason::Archived => {
            "the last pod's records were all archived; they are kept until archive.retention after the workspace expires"
        }
        Reason::Collecting => "records are archived as sessions and turns end, and the rest when the pod is stopped",
        Reason::ArchiveDown => "the archive was down, and lacks some records",
        Reason::ArchiveFull => "the archive was full, and lacks some records",
        Reason::OverArchiveLimit => "the workspace reached its limit in the archive, which lacks some records",
        Reason::PodLost => "the pod went before its last records were archived",
        Reason::OlderSidecar => {
            "the pod's sidecar is of an earlier release, and cannot hand over all records; nothing waits for them"
        }
        Reason::NotCollected => "no pod has run since there has been an archive; nothing waits for older records",
        _ => "not all records were archived before the pod was stopped",
    };
    with_message(reason, message)
}

pub fn with_message(reason: Reason, message: impl AsRef<str>) -> ExtraCondition {
    let status = match reason {
        Reason::Archived => Truth::True,
        Reason::Collecting => Truth::Unknown,
        _ => Truth::False,
    };
    ExtraCondition::new(ARCHIVED, status, reason, message)
}

/// One outage is one write and one Event, however its errors are worded.
pub fn failed(observed: &Observed, error: &CollectError) -> Notice {
    let reason = reason_of(error);
    match unchanged(observed) {
        Some(stored) if stored.condition().cause.reason == reason => stored,
        _ => Notice::Warning(with_message(reason, error.to_string())),
    }
}
