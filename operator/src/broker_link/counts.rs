//! What brokers have reported of each Workspace. It is ahead of status, which the workspace's own reconciler writes.

use std::collections::HashMap;

use kube::ResourceExt;
use parking_lot::Mutex;
use ptyard_api::Workspace;
use ptyard_protocol::broker::{Account, Failing, Usage};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Count {
    uid: String,
    pub usage: Usage,
    pub failing: Option<Failing>,
}

/// By namespace and name.
#[derive(Default)]
pub struct Counts(Mutex<HashMap<(String, String), Count>>);

fn key(workspace: &Workspace) -> (String, String) {
    (workspace.namespace().unwrap_or_default(), workspace.name_any())
}

impl Counts {
    pub fn note(&self, workspace: &Workspace, account: Account) {
        let usage = self.usage(workspace).latest(account.usage);
        self.0.lock().insert(key(workspace), Count { uid: account.uid, usage, failing: account.failing });
    }

    /// Nothing until a broker has reported on it to this process.
    pub fn get(&self, workspace: &Workspace) -> Option<Count> {
        let counts = self.0.lock();
        counts.get(&key(workspace)).filter(|count| workspace.metadata.uid.as_ref() == Some(&count.uid)).cloned()
    }

    /// The later of what has been reported and what status has.
    pub fn usage(&self, workspace: &Workspace) -> Usage {
        let stored = workspace.status.as_ref().and_then(|status| status.usage.as_ref()).map(Usage::from);
        self.get(workspace).unwrap_or_default().usage.latest(stored.unwrap_or_default())
    }

    pub fn forget(&self, namespace: &str, name: &str) {
        self.0.lock().remove(&(namespace.into(), name.into()));
    }
}
