//! Decides whether the archive may answer a call in place of a pod, and how far its copy can be trusted. No I/O and no
//! clock.
//!
//! What is read from the archive is named only by the objects of the view, and never by the caller.

use kube::ResourceExt;
use ptyard_api::condition::{self, ARCHIVED, READY, RECONCILING};
use ptyard_api::{
    AgentSession, RESTARTED_AT, Reason, Shell, ShellPhase, Workspace, WorkspacePhase, WorkspaceStatus, is_requested,
};
use ptyard_cluster::archive::{Scope, WorkspaceKey};
use ptyard_protocol::ApiError;
use ptyard_protocol::archived::Archived;
use ptyard_protocol::routes::Operation;

use super::decision::{self, Destination, Obstacle};
use super::query::Query;
use super::view::{Subject, View};

/// Who answers a call, where there is an archive.
#[derive(Debug)]
pub enum Source {
    Pod { destination: Destination, fallback: Option<Box<Fallback>> },
    Archive(Box<StandIn>),
}

/// Where to look for a session's output that a running pod no longer has.
#[derive(Debug)]
pub struct Fallback {
    pub scope: Scope,
    pub archived: Archived,
    /// Whether this sidecar started the session, so that what it has never had is in no archive either.
    pub is_own_session: bool,
}

/// The archive in place of a pod.
#[derive(Debug)]
pub struct StandIn {
    pub scope: Scope,
    pub archived: Archived,
    /// Whether the pod is stopping, and its last records are on their way to the archive.
    pub is_being_pulled: bool,
    pub latest_work: LatestWork,
    /// Why there is no pod, as the start of a sentence.
    pub state: String,
    /// How to get a pod, unless the files are known to be gone. Its volume may still lack the records.
    pub remedy: Option<String>,
    /// What the call would get with no archive. Without one, it would get a pod or wait for it.
    pub refusal: Option<ApiError>,
}

/// What the archive may answer to a `wait` with no id.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LatestWork {
    /// More work is due, or may have been done since the copy was made.
    Unknown,
    /// A run, if there was one. The end of an interactive session that restarts is not what anyone waits for.
    Run,
    /// Whatever it has.
    Final,
}

pub fn source(query: &Query, view: &View) -> Result<Source, Obstacle> {
    let destination = decision::destination(query, view);
    if query.archived
        && let Some(mut stand_in) = stand_in(query, view).or_else(|| beside_pod(query, view))
    {
        // With a refusal at hand, the call never goes on to a pod.
        stand_in.refusal = Some(match destination {
            Err(Obstacle::Refuse(refusal)) => refusal,
            _ => ApiError::conflict("the archive has nothing after this position"),
        });
        return Ok(Source::Archive(Box::new(stand_in)));
    }

    let obstacle = match destination {
        Ok(destination) => return Ok(Source::Pod { destination, fallback: fallback(query, view).map(Box::new) }),
        Err(obstacle) => obstacle,
    };

    let Some(mut stand_in) = stand_in(query, view) else { return Err(obstacle) };
    if let Obstacle::Refuse(refusal) = obstacle {
        stand_in.refusal = Some(refusal);
    }
    Ok(Source::Archive(Box::new(stand_in)))
}

fn fallback(query: &Query, view: &View) -> Option<Fallback> {
    if !matches!(query.route.operation, Operation::ShellLog | Operation::ShellScreen | Operation::ShellCast) {
        return None;
    }
    let subject @ Subject::Shell(shell) = view.subject.as_ref()? else { return None };
    let workspace = view.workspace.as_ref()?;
    let status = workspace.status.as_ref()?;
    let shell_status = shell.status.as_ref()?;

    // A copy is never whole while a pod runs. That is no doubt about a session which has ended, but a failed pull is.
    let archived = match condition::find(&status.conditions, ARCHIVED) {
        Some(archived) if archived.status == "False" => behind(&archived.message),
        _ => Archived::Complete,
    };
    let is_current = query.session_id.is_none() || query.session_id == shell_status.session_id;
    let is_own_session = is_current && shell_status.boot_id == status.boot_id;

    Some(Fallback { scope: scope(query, subject, workspace), archived, is_own_session })
}

fn stand_in(query: &Query, view: &View) -> Option<StandIn> {
    if !query.route.is_archived() {
        return None;
    }
    let subject = decision::subject(query, view).ok()?;
    let workspace = view.workspace.as_ref()?;
    let status = decision::current_status(workspace).filter(|status| lacks_pod(status))?;

    let condition = condition::find(&status.conditions, ARCHIVED);
    let archived = match condition {
        Some(condition) if condition.status == "True" => Archived::Complete,
        Some(condition) => behind(&condition.message),
        None => behind("nothing has been collected from this workspace's pod"),
    };

    // An expired workspace is ready while a pod is started only to collect from it, and that may take hours.
    let is_collecting = condition.is_some_and(|it| Reason::from(it.reason.as_str()) == Reason::Collecting);
    let is_stopping = is_inactive(status) && !condition::is_true(&status.conditions, READY);

    let latest_work = match subject {
        Subject::Shell(shell) => latest_work_of(shell, &archived),
        Subject::AgentSession(session) if archived == Archived::Complete && !has_unsent_prompt(session) => {
            LatestWork::Final
        }
        Subject::AgentSession(_) | Subject::Workspace(_) => LatestWork::Unknown,
    };

    Some(StandIn {
        scope: scope(query, subject, workspace),
        archived,
        is_being_pulled: is_collecting && is_stopping,
        latest_work,
        state: state(workspace, status),
        remedy: remedy(workspace, status),
        refusal: None,
    })
}

/// The archive for a caller who asks for it, while the workspace has a pod or is getting one.
fn beside_pod(query: &Query, view: &View) -> Option<StandIn> {
    let subject = decision::subject(query, view).ok()?;
    let workspace = view.workspace.as_ref()?;

    let condition = workspace.status.as_ref().and_then(|status| condition::find(&status.conditions, ARCHIVED));
    let archived = match condition {
        Some(condition) if condition.status == "False" => behind(&condition.message),
        _ => behind("the workspace's pod may have later records"),
    };

    Some(StandIn {
        scope: scope(query, subject, workspace),
        archived,
        is_being_pulled: false,
        latest_work: LatestWork::Unknown,
        state: format!("the archive's copy of workspace {:?} was asked for", workspace.name_any()),
        remedy: None,
        refusal: None,
    })
}

fn scope(query: &Query, subject: &Subject, workspace: &Workspace) -> Scope {
    let current_session = match subject {
        Subject::Shell(shell) => shell.status.as_ref().and_then(|status| status.session_id.clone()),
        Subject::Workspace(_) | Subject::AgentSession(_) => None,
    };

    Scope {
        workspace: WorkspaceKey {
            namespace: workspace.namespace().unwrap_or_default(),
            uid: workspace.uid().unwrap_or_default(),
        },
        operation: query.route.operation,
        uid: subject.uid().to_owned(),
        current_session,
    }
}

fn behind(cause: &str) -> Archived {
    Archived::Behind { warning: format!("the archive's copy may be behind: {cause}") }
}

fn is_inactive(status: &WorkspaceStatus) -> bool {
    matches!(status.phase, Some(WorkspacePhase::Sleeping | WorkspacePhase::Suspended | WorkspacePhase::Expired))
}

/// A pod that is starting in the ordinary way is worth waiting for. One that cannot be scheduled, say, is not.
fn lacks_pod(status: &WorkspaceStatus) -> bool {
    let is_on_its_way = matches!(
        condition::reason(&status.conditions),
        None | Some(Reason::Starting | Reason::SettingUp | Reason::Replacing | Reason::Stopping)
    );

    match status.phase.unwrap_or_default() {
        WorkspacePhase::Running => false,
        WorkspacePhase::Pending => !is_on_its_way,
        WorkspacePhase::Sleeping | WorkspacePhase::Suspended | WorkspacePhase::Expired | WorkspacePhase::Failed => true,
    }
}

fn latest_work_of(shell: &Shell, archived: &Archived) -> LatestWork {
    let Some(status) = &shell.status else { return LatestWork::Unknown };
    if status.observed_generation != shell.metadata.generation
        || is_requested(shell, RESTARTED_AT, &status.restarted_at)
    {
        return LatestWork::Unknown;
    }

    // No status names a shell's latest run. It does name a command's session, and the archive answers for no other.
    let is_interactive = shell.spec.command.is_none();
    if is_interactive && *archived != Archived::Complete {
        return LatestWork::Unknown;
    }

    let has_ended =
        matches!(status.phase, Some(ShellPhase::Exited | ShellPhase::Stopped | ShellPhase::Lost | ShellPhase::Failed));
    if has_ended && status.session_id.is_some() && !condition::is_true(&status.conditions, RECONCILING) {
        LatestWork::Final
    } else if is_interactive {
        LatestWork::Run
    } else {
        LatestWork::Unknown
    }
}

fn has_unsent_prompt(session: &AgentSession) -> bool {
    let was_sent = session
        .status
        .as_ref()
        .is_some_and(|status| status.prompt.is_some() && !is_requested(session, RESTARTED_AT, &status.restarted_at));
    session.spec.prompt.is_some() && !was_sent
}

fn state(workspace: &Workspace, status: &WorkspaceStatus) -> String {
    let state = match status.phase.unwrap_or_default() {
        WorkspacePhase::Sleeping => "is asleep".into(),
        WorkspacePhase::Suspended => "is suspended".into(),
        WorkspacePhase::Expired if status.files_deleted == Some(true) => "has expired and its files are gone".into(),
        WorkspacePhase::Expired => "has expired".into(),
        _ => format!("has no pod that works ({})", condition::summary(&status.conditions)),
    };
    format!("workspace {:?} {state}", workspace.name_any())
}

fn remedy(workspace: &Workspace, status: &WorkspaceStatus) -> Option<String> {
    let action = match status.phase.unwrap_or_default() {
        WorkspacePhase::Sleeping | WorkspacePhase::Suspended => format!("`ptyard resume {}`", workspace.name_any()),
        WorkspacePhase::Expired if status.files_deleted == Some(true) => return None,
        WorkspacePhase::Expired => format!("a new {RESTARTED_AT}"),
        _ => "mending that".into(),
    };
    Some(format!("{action} gives it a pod"))
}
