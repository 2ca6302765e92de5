//! Makes opencode follow a workspace's settings.
//!
//! opencode merges configuration from many sources, so what we pass in says little about what it will do. The sidecar
//! therefore starts it with a [`Launch`], reads back the [`Effective`] configuration of a conversation's directory
//! before each turn, and acts on the [`Verdict`].
//!
//! What must stay true: no turn starts under rules that are looser than the policy or than opencode's own, and no
//! prompt goes to a provider that the user neither named nor gave a key for.

mod brokered;
mod built_in;
mod config;
mod launch;
mod permissions;
mod providers;
mod rules;
mod spending;

pub use launch::{Effective, Launch, OwnConfig, Refusal, Verdict, is_opencode};
pub use permissions::policy_for_request;
pub use providers::{ProviderProblem, Providers, explain_missing_key};
pub use spending::Spending;
