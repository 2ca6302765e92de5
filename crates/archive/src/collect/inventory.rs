//! What the operator knows of a workspace. Only these objects and sessions are pulled, whatever the sidecar claims.

use ptyard_api::{Shell, ShellPhase};
use ptyard_cluster::archive::WorkspaceKey;
use ptyard_protocol::link::{Failure, Session, SessionPhase};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Inventory {
    pub workspace: WorkspaceKey,
    /// The Workspace's name.
    pub name: String,
    pub shells: Vec<KnownShell>,
    /// Those that the sidecar has reported. It would keep a call about any other waiting.
    pub conversations: Vec<KnownConversation>,
    /// The Workspace's `keepOutput`.
    pub keep_output: bool,
    /// Whether the sidecar announces `capability::RECORDS`.
    pub has_records: bool,
    /// Whether it announces `capability::CHECKPOINTS`.
    pub has_checkpoints: bool,
    /// Whether the workspace is a task's, and the sidecar announces `capability::TASKS`.
    pub has_task: bool,
    /// Whether the pod is about to be deleted.
    pub stopping: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KnownShell {
    pub uid: String,
    pub name: String,
    /// The current session, and then those before it. Where the sidecar has its own record of one, that is taken.
    pub sessions: Vec<Session>,
    /// Whether the sidecar has reported this Shell. If not, it is not asked, and the output is marked as missing.
    pub reported: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KnownConversation {
    pub uid: String,
    pub name: String,
}

impl KnownShell {
    /// A Shell with the sessions in its status. `reported` is the latest session that the sidecar has reported for it.
    pub fn new(shell: &Shell, reported: Option<&Session>) -> Self {
        let mut sessions = sessions_in_status(shell);

        // The link is ahead of the status.
        if let Some(reported) = reported
            && let Some(session) = sessions.iter_mut().find(|session| session.session_id == reported.session_id)
        {
            *session = reported.clone();
        }

        Self {
            uid: shell.metadata.uid.clone().unwrap_or_default(),
            name: shell.metadata.name.clone().unwrap_or_default(),
            sessions,
            reported: reported.is_some(),
        }
    }
}

fn sessions_in_status(shell: &Shell) -> Vec<Session> {
    let Some(status) = &shell.status else { return Vec::new() };
    let mut sessions = Vec::new();

    if let Some(session_id) = &status.session_id {
        let shell_phase = status.phase.unwrap_or_default();
        let phase = session_phase(shell_phase, status.exit_code);
        sessions.push(Session {
            session_id: session_id.clone(),
            phase,
            pid: status.pid,
            started_ms: status.started_at.as_ref().map_or(0, |time| time.0.as_millisecond()),
            finished_ms: status.finished_at.as_ref().map(|time| time.0.as_millisecond()),
            exit_code: status.exit_code,
            signal: status.signal.clone(),
            cwd: status.cwd.clone(),
            stopped: shell_phase == ShellPhase::Stopped,
            failure: failure(phase, status.reason.as_deref(), status.message.as_deref()),
        });
    }

    for previous in &status.previous {
        let phase = session_phase(previous.phase, previous.exit_code);
        sessions.push(Session {
            session_id: previous.session_id.clone(),
            phase,
            started_ms: previous.started_at.as_ref().map_or(0, |time| time.0.as_millisecond()),
            finished_ms: previous.finished_at.as_ref().map(|time| time.0.as_millisecond()),
            exit_code: previous.exit_code,
            signal: previous.signal.clone(),
            cwd: previous.cwd.clone(),
            failure: failure(phase, previous.reason.as_deref(), None),
            ..Session::default()
        });
    }
    sessions
}

fn session_phase(phase: ShellPhase, exit_code: Option<i32>) -> SessionPhase {
    match phase {
        _ if exit_code.is_some() => SessionPhase::Exited,
        ShellPhase::Pending | ShellPhase::Running => SessionPhase::Running,
        ShellPhase::Failed => SessionPhase::Failed,
        ShellPhase::Exited | ShellPhase::Stopped | ShellPhase::Suspended | ShellPhase::Lost => SessionPhase::Lost,
    }
}

fn failure(phase: SessionPhase, reason: Option<&str>, message: Option<&str>) -> Option<Failure> {
    let reason = reason.unwrap_or_default();
    (phase == SessionPhase::Failed)
        .then(|| Failure { reason: reason.into(), message: message.unwrap_or(reason).into() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sessions_come_from_the_status_unless_the_link_has_a_later_word() {
        let previous = json!([
            {"sessionId": "b", "phase": "Exited", "exitCode": 3},
            {"sessionId": "a", "phase": "Failed", "reason": "NotFound"},
        ]);
        let status = json!({"sessionId": "c", "phase": "Running", "previous": previous});
        let shell = json!({"metadata": {"uid": "u", "name": "n"}, "spec": {"workspace": "w"}, "status": status});
        let shell: Shell = serde_json::from_value(shell).unwrap();
        let phases = |known: KnownShell| known.sessions.iter().map(|session| session.phase).collect::<Vec<_>>();
        let lost = |id: &str| Session { session_id: id.into(), phase: SessionPhase::Lost, ..Session::default() };

        let in_status = [SessionPhase::Running, SessionPhase::Exited, SessionPhase::Failed];
        assert_eq!(phases(KnownShell::new(&shell, None)), in_status);
        assert_eq!(phases(KnownShell::new(&shell, Some(&lost("invented")))), in_status);
        assert_eq!(phases(KnownShell::new(&shell, Some(&lost("c"))))[0], SessionPhase::Lost);
    }
}
