//! What there is to pull from a pod. Only the objects that the operator knows count, whatever the sidecar reports.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use kube::ResourceExt;
use ptyard_api::{AgentSession, Shell, TASK_LABEL};
use ptyard_archive::{Inventory, KnownConversation, KnownShell};
use ptyard_cluster::archive::WorkspaceKey;
use ptyard_protocol::limits;
use ptyard_protocol::link::{ConversationReport, Session, SessionPhase, SetupPhase, capability};

use super::settings;
use crate::sidecar::SidecarState;
use crate::spec::Resolved;
use crate::workspace::observed::Observed;
use crate::workspace::plan::PullRequest;
use crate::workspace::pulls::Mark;

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Ending<'a> {
    /// Its output can be asked for only once the sidecar has reported its Shell.
    Session {
        id: &'a str,
        is_reported: bool,
    },
    Turns {
        conversation: &'a str,
        count: u32,
    },
    Setup {
        revision: &'a str,
        has_failed: bool,
    },
}

/// A hash that changes whenever a session, a turn or the setup ends. Nothing if none ever has.
pub fn endings(observed: &Observed, sidecar: &SidecarState) -> Option<u64> {
    let mut endings = BTreeSet::new();

    for shell in &observed.children.shells {
        let reported = reported_session(sidecar, shell);
        for id in ended_sessions(shell, reported) {
            endings.insert(Ending::Session { id, is_reported: reported.is_some() });
        }
    }
    for session in &observed.children.sessions {
        if let Some(report) = reported_conversation(sidecar, session)
            && report.state.turns > 0
        {
            endings.insert(Ending::Turns { conversation: &report.uid, count: report.state.turns });
        }
    }
    let setup = &sidecar.setup;
    if setup.phase != SetupPhase::Running && observed.resolved().is_none_or(Resolved::needs_setup) {
        endings.insert(Ending::Setup { revision: &setup.revision, has_failed: setup.phase == SetupPhase::Failed });
    }

    if endings.is_empty() {
        return None;
    }
    let mut hasher = DefaultHasher::new();
    (&sidecar.boot_id, endings).hash(&mut hasher);
    Some(hasher.finish())
}

fn ended_sessions<'a>(shell: &'a Shell, reported: Option<&'a Session>) -> Vec<&'a str> {
    let Some(status) = &shell.status else { return Vec::new() };
    let mut ids: Vec<&str> = status.previous.iter().map(|previous| previous.session_id.as_str()).collect();

    if let Some(id) = &status.session_id {
        let is_reported_over = reported.is_some_and(|it| it.session_id == *id && it.phase != SessionPhase::Running);
        if is_reported_over || status.finished_at.is_some() {
            ids.push(id);
        }
    }
    ids
}

fn reported_session<'a>(sidecar: &'a SidecarState, shell: &Shell) -> Option<&'a Session> {
    Some(&sidecar.shells.get(shell.metadata.uid.as_ref()?)?.session)
}

fn reported_conversation<'a>(sidecar: &'a SidecarState, session: &AgentSession) -> Option<&'a ConversationReport> {
    sidecar.conversations.get(session.metadata.uid.as_ref()?).map(AsRef::as_ref)
}

/// The AgentSessions whose records the sidecar has not opened.
pub fn unreported_conversations<'a>(
    observed: &'a Observed,
    sidecar: &'a SidecarState,
) -> impl Iterator<Item = &'a AgentSession> {
    let sessions = observed.children.sessions.iter().take(limits::CONVERSATIONS).map(AsRef::as_ref);
    sessions.filter(|session| reported_conversation(sidecar, session).is_none())
}

pub fn request(observed: &Observed, sidecar: &SidecarState, mark: Mark) -> PullRequest {
    let workspace = &*observed.workspace;
    let shells = observed.children.shells.iter().map(|shell| KnownShell::new(shell, reported_session(sidecar, shell)));

    let mut conversations = Vec::new();
    for session in &observed.children.sessions {
        if reported_conversation(sidecar, session).is_some() {
            conversations.push(KnownConversation { uid: session.uid().unwrap_or_default(), name: session.name_any() });
        }
    }

    let inventory = Inventory {
        workspace: WorkspaceKey {
            namespace: workspace.namespace().unwrap_or_default(),
            uid: workspace.uid().unwrap_or_default(),
        },
        name: observed.name.clone(),
        shells: shells.collect(),
        conversations,
        keep_output: settings::keeps_output(observed),
        has_records: sidecar.keeps_records,
        has_checkpoints: sidecar.announces(capability::CHECKPOINTS),
        has_task: sidecar.announces(capability::TASKS) && workspace.labels().contains_key(TASK_LABEL),
        stopping: mark.is_last,
    };
    PullRequest { mark, inventory }
}
