//! HTTP connections to sidecars that wait for their next request.

use std::collections::HashMap;

use hyper::client::conn::http1::SendRequest;
use parking_lot::Mutex;

const IDLE_PER_POD: usize = 4;

/// An HTTP connection to a sidecar. It carries one request at a time.
pub type Connection = SendRequest<axum::body::Body>;

/// Idle connections by pod UID. A pod's entry goes when its last connection closes.
#[derive(Default)]
pub struct IdlePool {
    by_pod: Mutex<HashMap<String, Vec<Connection>>>,
}

impl IdlePool {
    pub fn take(&self, pod_uid: &str) -> Option<Connection> {
        let mut by_pod = self.by_pod.lock();
        let idle = by_pod.get_mut(pod_uid)?;

        while let Some(connection) = idle.pop() {
            if connection.is_ready() {
                return Some(connection);
            }
        }
        None
    }

    /// Keeps the connection, or closes it if the pod has enough.
    pub fn put(&self, pod_uid: String, connection: Connection) {
        let mut by_pod = self.by_pod.lock();
        let idle = by_pod.entry(pod_uid).or_default();

        if idle.len() < IDLE_PER_POD {
            idle.push(connection);
        }
    }

    pub fn remove_closed(&self, pod_uid: &str) {
        let mut by_pod = self.by_pod.lock();
        let Some(idle) = by_pod.get_mut(pod_uid) else { return };

        idle.retain(|connection| !connection.is_closed());
        if idle.is_empty() {
            by_pod.remove(pod_uid);
        }
    }
}
