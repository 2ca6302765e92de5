//! What a plan asks for, as plain data.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use ptyard_api::{AccessBroker, WorkspaceTemplate};
use strum::Display;

use crate::environment::{Event, Target, Urgency, Write};

/// What a step is for. It is shown after "cannot" when the step fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display)]
pub enum Purpose {
    #[strum(to_string = "write the status")]
    WriteStatus,
    #[strum(to_string = "delete the Workspace")]
    DeleteWorkspace,

    #[strum(to_string = "create the task's Workspace")]
    CreateWorkspace,
    #[strum(to_string = "give the task's budget to its Workspace")]
    SetBudget,
    #[strum(to_string = "create the task's AgentSession")]
    CreateSession,

    #[strum(to_string = "read the pod")]
    ReadPod,
    #[strum(to_string = "create the pod")]
    CreatePod,
    #[strum(to_string = "create the pod's certificate Secret")]
    CreateCertificate,
    #[strum(to_string = "look for warnings")]
    FindWarning,
    #[strum(to_string = "delete the pod")]
    DeletePod,

    #[strum(to_string = "create the pod's PodDisruptionBudget")]
    CreateBudget,
    #[strum(to_string = "delete the pod's PodDisruptionBudget")]
    DeleteBudget,
    #[strum(to_string = "annotate the pod for autoscalers")]
    MarkPod,

    #[strum(to_string = "read the claim")]
    ReadClaim,
    #[strum(to_string = "create the claim")]
    CreateClaim,
    #[strum(to_string = "update the claim")]
    UpdateClaim,
    #[strum(to_string = "resize the claim")]
    ResizeClaim,
    #[strum(to_string = "delete the claim")]
    DeleteClaim,

    #[strum(to_string = "create a warm pod")]
    CreateWarmPod,
    #[strum(to_string = "mark a warm pod as ready")]
    MarkWarmPodReady,
    #[strum(to_string = "take a warm pod from the pool")]
    TakeWarmPod,
    #[strum(to_string = "take the warm pod's claim from the pool")]
    TakeWarmClaim,

    #[strum(to_string = "write the broker's NetworkPolicy")]
    WritePolicy,
    #[strum(to_string = "delete the broker's NetworkPolicy")]
    DeletePolicy,
    #[strum(to_string = "write the broker's Deployment")]
    WriteDeployment,
    #[strum(to_string = "create the broker's Service")]
    CreateService,
    #[strum(to_string = "create the broker's certificate Secret")]
    CreateBrokerCertificate,

    #[strum(to_string = "create the default Shell")]
    CreateDefaultShell,
    #[strum(to_string = "delete a Shell")]
    DeleteShell,
    #[strum(to_string = "write the status of a Shell or AgentSession")]
    WriteChildStatus,
    #[strum(to_string = "make the Workspace the owner of a Shell or AgentSession")]
    AdoptChild,
    #[strum(to_string = "list the Shells and AgentSessions")]
    ListChildren,
}

#[derive(Debug, Clone)]
pub enum Action {
    Write(Write),
    CreateCertificate(Arc<Pod>),
    /// With the name of its Secret.
    CreateBrokerCertificate(Arc<AccessBroker>, String),
    Record(Event),
    /// Keeps other reconciles off the warm pod with this UID until the step is over.
    Reserve(String),

    // These ask the API server, and the next plan finds the answer in its knowledge.
    ReadPod(String),
    ReadClaim(String),
    FindWarning(Target, Urgency),
    /// Finds out which of these UIDs are no longer those of the workspace's children.
    FindDeletedChildren {
        workspace: String,
        uids: Vec<String>,
    },

    // These ask the API server, and end the step as stale if the cache was wrong.
    ConfirmTemplate(Arc<WorkspaceTemplate>),
    ConfirmNoPod(String),
}

impl From<Write> for Action {
    fn from(write: Write) -> Self {
        Self::Write(write)
    }
}

impl From<Event> for Action {
    fn from(event: Event) -> Self {
        Self::Record(event)
    }
}

/// Actions that are carried out in order, until one fails.
#[derive(Debug, Clone)]
pub struct Step {
    pub purpose: Purpose,
    /// Tells apart steps of one purpose, which then fail and back off each by itself.
    pub subject: String,
    pub actions: Vec<Action>,
}

impl Step {
    pub fn new(purpose: Purpose, first: impl Into<Action>) -> Self {
        Self { purpose, subject: String::new(), actions: vec![first.into()] }
    }

    pub fn about(mut self, subject: impl Into<String>) -> Self {
        self.subject = subject.into();
        self
    }

    pub fn then(mut self, action: impl Into<Action>) -> Self {
        self.actions.push(action.into());
        self
    }

    pub fn then_record(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        self.actions.extend(events.into_iter().map(Action::Record));
        self
    }

    pub fn preceded_by(mut self, action: impl Into<Action>) -> Self {
        self.actions.insert(0, action.into());
        self
    }

    /// The same step, for after a write of our own that has given one of its objects a new version.
    pub fn following(&self, written: Option<&Target>) -> Self {
        let mut step = self.clone();
        for action in &mut step.actions {
            if let Action::Write(write) = action
                && let Some(written) = written
                && write.target.uid == written.uid
            {
                write.target = written.clone();
            }
        }
        step
    }
}
