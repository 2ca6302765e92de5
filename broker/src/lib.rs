//! An AccessBroker's process. It adds keys to workspaces' calls, counts what they spend, and is their only way out.
//!
//! ```text
//!                      ┌─▶ model ──┐
//! server ─▶ call ──────┼─▶ git ────┼─▶ upstream ─▶ answer, redactor
//! (TLS, tokens,        └─▶ egress  └─▶ secrets
//!  the link) ─▶ broker (rules, pods, ledger) ─▶ forge (pull requests)
//! ```
//!
//! It knows nothing of Kubernetes: the operator dials it, and sends the rules, the pods' tokens and the saved counts.
//! Every caller is hostile. So a URL that gets a key is built from checked parts, and never copied from a request.

mod answer;
mod broker;
mod call;
mod egress;
mod forge;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod git;
mod headers;
mod ledger;
mod limits;
mod metrics;
mod model;
mod pod;
mod redactor;
mod refusal;
mod secrets;
mod server;
mod tls;
mod upstream;

pub use server::{Folders, Listeners, run};
