//! The link between the leading operator and a broker: one line of JSON for each message, over mutual TLS.
//!
//! The first [`Update`] on a connection is whole, and later ones hold what has changed. The broker answers the first
//! with all its accounts, and later reports hold those that have changed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::budget::Budget;
use super::rules::Rules;
use super::usage::Usage;
use super::window::Window;

/// The longest line, in either direction. It fits the grants of 40,000 pods.
pub const MESSAGE_BYTES: usize = 16 * 1024 * 1024;
/// Each side sends a message at least this often.
pub const HEARTBEAT: Duration = Duration::from_secs(10);
/// A link that is silent for this long is broken.
pub const SILENCE: Duration = Duration::from_secs(25);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Update {
    pub rules: Option<Rules>,
    /// A new key and certificate, as PEM.
    pub identity: Option<String>,
    /// What the operator has saved. The broker goes on from there, unless it has counted more.
    pub window: Option<Window>,
    /// By the pod's token. Null takes a grant back.
    pub grants: BTreeMap<String, Option<Grant>>,
}

/// What one pod may do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Grant {
    /// The UID of the Workspace or template that the pod belongs to.
    pub uid: String,
    pub name: String,
    pub role: Role,
    pub budget: Budget,
    /// What the operator has saved, as with [`Update::window`].
    pub usage: Usage,
    /// Only for [`Role::Task`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push: Option<PushGrant>,
    /// Only for [`Role::Task`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequestOrder>,
}

/// The one ref command that a task's pod may send, if the rule's `deliver` allows that ref.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PushGrant {
    /// The repository's ordinary URL.
    pub url: String,
    /// `refs/heads/…`
    pub reference: String,
    /// The commit that the ref has now. With none, the ref must be new.
    pub old: Option<String>,
    pub new: String,
}

/// Asks that one pull request be open for a branch, with this title and body.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PullRequestOrder {
    /// A broker works on an id until it has a final outcome, or no grant has the order any more.
    pub id: String,
    /// The repository's ordinary URL.
    pub url: String,
    /// A branch, without `refs/heads/`.
    pub head: String,
    /// Default: the repository's default branch.
    pub base: Option<String>,
    pub title: String,
    pub body: String,
}

/// It has either `url` or `error`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PullRequestOutcome {
    pub id: String,
    /// The pull request's page.
    pub url: Option<String>,
    pub error: Option<String>,
    /// If not, the broker will try again.
    pub is_final: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Workspace,
    /// A workspace to which the rules' `push` gives nothing.
    Task,
    /// It may read from git and reach listed hosts.
    #[default]
    #[serde(other)]
    WarmPod,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Report {
    /// Of the rules that are in force.
    pub generation: i64,
    pub window: Window,
    /// One sentence for each Secret that cannot be used.
    pub secret_problems: Vec<String>,
    pub accounts: Vec<Account>,
    pub refusals: Vec<EgressRefusal>,
}

/// What one Workspace has used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Account {
    pub uid: String,
    pub name: String,
    pub usage: Usage,
    pub failing: Option<Failing>,
    /// The `new` of the [`PushGrant`] that is in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub granted_push: Option<String>,
    /// Of the latest order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequestOutcome>,
}

/// A provider that has failed a workspace's last few calls, or has refused its key.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failing {
    pub provider: String,
    /// Of its last answer. Nothing if it gave none.
    pub status: Option<u16>,
}

/// Most programs do not show why a proxy has refused them, so this becomes an Event.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EgressRefusal {
    pub uid: String,
    pub name: String,
    pub message: String,
}
