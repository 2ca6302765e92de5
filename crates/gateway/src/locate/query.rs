//! What a call says about the object that it means.

use kube::{Resource, ResourceExt};
use ptyard_api::{AgentTask, Workspace};
use ptyard_protocol::ApiError;
use ptyard_protocol::routes::{Kind, Route, Style};

use crate::session_path::SessionPath;

#[derive(Debug, Clone)]
pub struct Query {
    pub namespace: String,
    pub name: String,
    pub route: &'static Route,
    /// The caller has seen the object with this UID, perhaps before this replica has.
    pub uid: Option<String>,
    /// On a task's route, `uid` is this. The object that is looked for is the task's Workspace.
    pub task_uid: Option<String>,
    /// The workspace whose files the caller has been found to have the rights for.
    pub workspace: Option<String>,
    /// The caller is coming back to a session, and a new pod would be of no use to it.
    pub resumes: bool,
    /// The session that the call names.
    pub session_id: Option<String>,
    /// The caller wants the archive's copy of a log, even if there is a pod.
    pub archived: bool,
    /// What the sidecar must have announced.
    pub capability: Option<&'static str>,
}

impl Query {
    /// `parameters` is the URL's query string.
    pub fn new(path: &SessionPath, parameters: &str) -> Result<Self, ApiError> {
        let mut query = Self {
            namespace: path.resource.namespace.clone(),
            name: path.resource.name.clone(),
            route: path.route(),
            uid: None,
            task_uid: None,
            workspace: None,
            resumes: false,
            session_id: None,
            archived: false,
            capability: None,
        };

        for (key, value) in form_urlencoded::parse(parameters.as_bytes()) {
            match &*key {
                "uid" if query.route.kind == Kind::AgentTask => query.task_uid = Some(value.into_owned()),
                "uid" => query.uid = Some(value.into_owned()),
                "sessionId" => {
                    query.resumes = query.route.style == Style::Socket;
                    query.session_id = Some(value.into_owned());
                }
                "archived" if query.route.may_select_archive() => {
                    query.archived =
                        value.parse().map_err(|_| ApiError::bad_request("archived must be true or false"))?;
                }
                _ => {}
            }
        }

        Ok(query)
    }

    /// Whether the call may mean a Shell that does not exist yet. The only object with session routes that the
    /// operator makes is a workspace's default Shell. A caller that knows a UID or a session means one that existed.
    pub fn may_precede_its_shell(&self) -> bool {
        self.route.kind == Kind::Shell && self.uid.is_none() && !self.resumes
    }

    /// Whether the task that the call names is this workspace's controller.
    pub fn names_owner_of(&self, workspace: &Workspace) -> bool {
        workspace.owner_references().iter().any(|owner| {
            let is_task = owner.kind == AgentTask::kind(&()) && owner.api_version == AgentTask::api_version(&());
            let is_named = owner.name == self.name && self.task_uid.as_ref().is_none_or(|uid| *uid == owner.uid);
            is_task && is_named && owner.controller == Some(true)
        })
    }

    /// Whether the call may bring work to a workspace that was about to sleep.
    pub fn brings_work(&self) -> bool {
        self.route.wakes_workspace() && !self.resumes
    }
}
