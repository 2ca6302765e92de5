//! What a workspace's reconciler remembers of its earlier plans. Losing it costs some work and loses no guarantee.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ptyard_api::PodStop;

use super::work_period::WorkPeriod;
use crate::environment::Event;
use crate::pod::PodDigest;
use crate::sidecar::ConnectionId;
use crate::verdict::Verdict;

/// How long the time of a child's last status write is of use.
const WRITES_REMEMBERED: Duration = Duration::from_secs(5);

/// The last pod that ended by itself, as by an eviction. Its successor waits for a back-off.
#[derive(Debug, Clone)]
pub struct EndedPod {
    pub uid: Option<String>,
    pub noticed_at: Instant,
    /// How many pods ended shortly before it.
    pub earlier_in_a_row: usize,
    /// What the spec asked for then. Another spec is tried at once.
    pub digest: Option<PodDigest>,
    /// What status says until the next pod is made.
    pub verdict: Verdict,
}

/// The latest question to the sidecar about sleep. No new work is given out until it is answered.
#[derive(Debug, Clone, Copy)]
pub struct SleepQuestion {
    pub number: u64,
    pub connection: ConnectionId,
    pub asked_at: Instant,
}

#[derive(Debug, Clone, Default)]
pub struct Memory {
    pub ended_pod: Option<EndedPod>,
    pub sleep_question: Option<SleepQuestion>,
    /// What the last status write said. An API server with an older CRD drops it, and a stop must still come to an end.
    pub written_stop: Option<PodStop>,
    /// It is ahead of what the pod's annotations say.
    pub work_period: Option<WorkPeriod>,
    /// The last Event about a drain or another's budget.
    pub protection_event: Option<Event>,
    /// When each child's status was last written, by UID.
    child_writes: HashMap<String, Instant>,
}

impl Memory {
    pub fn last_write_to(&self, child_uid: &str) -> Option<Instant> {
        self.child_writes.get(child_uid).copied()
    }

    pub fn note_write_to(&mut self, child_uid: String, now: Instant) {
        self.child_writes.retain(|_, written_at| now < *written_at + WRITES_REMEMBERED);
        self.child_writes.insert(child_uid, now);
    }
}
