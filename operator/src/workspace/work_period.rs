//! A stretch of continuous work in a pod, which is what `evictionGrace` limits. No client and no clock.
//!
//! The pod's annotations hold it, so it outlasts a leader and ends with the pod.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use ptyard_api::annotation;
use serde_json::{Map, Value, json};

const BUSY_SINCE: &str = "ptyard.dev/busy-since";
const IDLE_SINCE: &str = "ptyard.dev/idle-since";

/// Protection outlasts the work by this long, so that a row of short commands costs the writes of one.
const LINGER: Duration = Duration::from_secs(5);
/// A shorter pause does not end a period. So between two periods a drain, which retries every five or ten seconds,
/// finds the pod unprotected.
const SHORTEST_BREAK: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, PartialEq)]
pub struct WorkPeriod {
    pub pod_uid: Option<String>,
    pub since: Timestamp,
    /// Nothing while the work goes on.
    pub idle_since: Option<Timestamp>,
}

impl WorkPeriod {
    pub fn begin(pod: &Pod, since: Timestamp) -> Self {
        Self { pod_uid: pod.metadata.uid.clone(), since, idle_since: None }
    }

    /// What an earlier leader wrote down. Its clock may have been ahead.
    pub fn recorded(pod: &Pod, now: Timestamp) -> Option<Self> {
        let time = |key| annotation(pod, key)?.parse::<Timestamp>().ok().map(|time| time.min(now));
        Some(Self { idle_since: time(IDLE_SINCE), ..Self::begin(pod, time(BUSY_SINCE)?) })
    }

    /// Work is going on now.
    pub fn continued(self, now: Timestamp) -> Self {
        match self.idle_since {
            Some(idle_since) if left(idle_since, SHORTEST_BREAK, now).is_none() => {
                Self { since: now, idle_since: None, ..self }
            }
            _ => Self { idle_since: None, ..self },
        }
    }

    /// No work is going on now.
    pub fn paused(self, now: Timestamp) -> Self {
        Self { idle_since: self.idle_since.or(Some(now)), ..self }
    }

    pub fn is_working(&self) -> bool {
        self.idle_since.is_none()
    }

    /// Nothing once it has run out.
    pub fn grace_left(&self, grace: Duration, now: Timestamp) -> Option<Duration> {
        left(self.since, grace, now)
    }

    /// Nothing while work goes on, or once it has run out.
    pub fn linger_left(&self, now: Timestamp) -> Option<Duration> {
        left(self.idle_since?, LINGER, now)
    }

    /// A merge patch for the pod's annotations. A pause is written down only once it has outlasted the lingering.
    pub fn changes(&self, pod: &Pod, now: Timestamp) -> Map<String, Value> {
        let idle_since = self.idle_since.filter(|_| self.linger_left(now).is_none());

        let mut changes = Map::new();
        for (key, time) in [(BUSY_SINCE, Some(self.since)), (IDLE_SINCE, idle_since)] {
            let wanted = time.map(|time| time.to_string());
            if wanted.as_deref() != annotation(pod, key) {
                changes.insert(key.into(), json!(wanted));
            }
        }
        changes
    }
}

fn left(since: Timestamp, span: Duration, now: Timestamp) -> Option<Duration> {
    let elapsed = now.duration_since(since).try_into().unwrap_or(Duration::ZERO);
    span.checked_sub(elapsed).filter(|left| !left.is_zero())
}
