//! What brokers have reported of each Workspace. It is ahead of status, which the workspace's own reconciler writes.

use std::collections::HashMap;

use kube::ResourceExt;
use parking_lot::Mutex;
use ptyard_api::Workspace;
use ptyard_protocol::broker::{Account, Failing, PullRequestOutcome, Usage};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Count {
    uid: String,
    pub usage: Usage,
    pub failing: Option<Failing>,
    /// These two are about a task's delivery.
    pub granted_push: Option<String>,
    pub pull_request: Option<PullRequestOutcome>,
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
        let Account { uid, failing, granted_push, pull_request, .. } = account;
        self.0.lock().insert(key(workspace), Count { uid, usage, failing, granted_push, pull_request });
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

    /// What has been reported, if anything, with that usage.
    pub fn latest(&self, workspace: &Workspace) -> Count {
        Count { usage: self.usage(workspace), ..self.get(workspace).unwrap_or_default() }
    }

    pub fn forget(&self, namespace: &str, name: &str) {
        self.0.lock().remove(&(namespace.into(), name.into()));
    }
}
