//! A workspace's Shells and AgentSessions.

use std::collections::HashSet;
use std::sync::Arc;

use kube::Resource;
use ptyard_api::{AgentSession, Shell, Workspace};
use ptyard_cluster::cache::version;
use ptyard_protocol::limits;

use crate::ownership::{is_deleting, owning_workspaces};
use crate::sessions::{agent_session, shell};

/// Each in order of creation.
#[derive(Debug, Clone, Default)]
pub struct Children {
    pub shells: Vec<Arc<Shell>>,
    pub sessions: Vec<Arc<AgentSession>>,
}

impl Children {
    /// Leaves out those that are being deleted, also as the children of an earlier Workspace of this name.
    pub fn current(
        mut shells: Vec<Arc<Shell>>,
        mut sessions: Vec<Arc<AgentSession>>,
        name: &str,
        workspace: Option<&Workspace>,
    ) -> Self {
        let uid = workspace.and_then(|workspace| workspace.metadata.uid.as_ref());
        shells.retain(|shell| !is_going(&**shell, name, uid));
        sessions.retain(|session| !is_going(&**session, name, uid));

        // Timestamps have whole seconds. Within one, an object that has not been written to yet has its creation's
        // version.
        shells.sort_by_key(|shell| {
            let ordinal = shell.status.as_ref().and_then(|status| status.ordinal).unwrap_or(u32::MAX);
            (ordinal, shell.metadata.creation_timestamp.clone(), version(&**shell))
        });
        sessions.sort_by_key(|session| session.metadata.creation_timestamp.clone());
        Self { shells, sessions }
    }

    pub fn is_empty(&self) -> bool {
        self.shells.is_empty() && self.sessions.is_empty()
    }

    /// Whether any but the Shell of this name waits for a start that it has never had.
    pub fn has_work(&self, ignored_shell: Option<&str>) -> bool {
        let mut shells = self.shells.iter().take(limits::SHELLS);
        shells.any(|it| it.metadata.name.as_deref() != ignored_shell && shell::has_work(it))
            || self.sessions.iter().take(limits::CONVERSATIONS).any(|it| agent_session::has_work(it))
    }

    /// Whether any status says that a session or a prompt is under way in this pod.
    pub fn has_work_in(&self, pod_uid: &str) -> bool {
        let mut shells = self.shells.iter().filter_map(|shell| shell.status.as_ref());
        let mut prompts = self.sessions.iter().filter_map(|session| session.status.as_ref()?.prompt.as_ref());
        shells.any(|status| status.pod_uid.as_deref() == Some(pod_uid) && status.finished_at.is_none())
            || prompts.any(|prompt| prompt.pod_uid == pod_uid && prompt.stop_reason.is_none())
    }

    pub fn uids(&self) -> HashSet<&String> {
        let shells = self.shells.iter().filter_map(|shell| shell.metadata.uid.as_ref());
        let sessions = self.sessions.iter().filter_map(|session| session.metadata.uid.as_ref());
        shells.chain(sessions).collect()
    }
}

fn is_going(child: &impl Resource, workspace_name: &str, workspace_uid: Option<&String>) -> bool {
    let owner_is_gone =
        owning_workspaces(child).any(|owner| owner.name == workspace_name && Some(&owner.uid) != workspace_uid);
    owner_is_gone || is_deleting(child)
}
