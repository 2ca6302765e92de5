//! Keeps the reconciles of one process off a warm pod that one of them is claiming.
//!
//! This only saves conflicts. The conditional write to the pod decides whose it is.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Clone, Default)]
pub struct Reservations {
    pod_uids: Arc<Mutex<HashSet<String>>>,
}

/// Lasts until it is dropped.
pub struct Reservation {
    reservations: Reservations,
    pod_uid: String,
}

impl Reservations {
    pub fn contains(&self, pod_uid: &str) -> bool {
        self.pod_uids.lock().contains(pod_uid)
    }

    /// Nothing if another has it.
    pub fn reserve(&self, pod_uid: &str) -> Option<Reservation> {
        if !self.pod_uids.lock().insert(pod_uid.into()) {
            return None;
        }
        Some(Reservation { reservations: self.clone(), pod_uid: pod_uid.into() })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.reservations.pod_uids.lock().remove(&self.pod_uid);
    }
}
