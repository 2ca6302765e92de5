//! What the operator, a broker and a sidecar must agree on.
//!
//! ```text
//! program ─ HTTP ─▶ sidecar ─ TLS, with the pod's token ─▶ broker ─▶ provider, git server, listed host
//!                                                            ▲
//!                       operator ─ mutual TLS: Update, Report┘
//! ```

mod base_url;
mod budget;
mod delivery;
mod host_pattern;
mod link;
mod money;
mod pull_request_text;
mod repository;
mod rules;
mod usage;
mod window;

pub use base_url::{BaseUrl, InvalidUrl};
pub use budget::{Budget, Limit, Standing};
pub use delivery::{Delivery, Undeliverable};
pub use host_pattern::{HostPattern, InvalidHost};
pub use link::{
    Account, EgressRefusal, Failing, Grant, HEARTBEAT, MESSAGE_BYTES, PullRequestOrder, PullRequestOutcome, PushGrant,
    Report, Role, SILENCE, Update,
};
pub use money::{InvalidMoney, Money};
pub use pull_request_text::{PullRequestText, TaskSummary};
pub use repository::{InvalidRepository, Repository};
pub use rules::{Api, EgressRule, Forge, GitRule, Price, ProviderRule, ProviderTool, Rules};
use serde_json::json;
pub use usage::Usage;
pub use window::Window;

/// Where the broker takes calls, and where a sidecar takes them on loopback.
pub const PORT: u16 = 7690;
/// The sidecar's end of that, as the programs in a workspace write it.
pub const LOCAL_AUTHORITY: &str = "127.0.0.1:7690";
/// The broker answers here with [`PROBE_BANNER`]. A workspace's NetworkPolicy leaves this port out.
pub const PROBE_PORT: u16 = 7691;
pub const PROBE_BANNER: &[u8] = b"ptyard\n";
/// Where the operator dials the broker.
pub const LINK_PORT: u16 = 7689;
/// `/healthz`, `/readyz` and `/metrics`.
pub const HEALTH_PORT: u16 = 8080;

/// In the broker's pod: its certificate Secret.
pub const TLS_FOLDER: &str = "/tls";
/// In the broker's pod: the users' Secrets, each in a folder of its name.
pub const SECRETS_FOLDER: &str = "/secrets";
/// In a workspace's scratch folder: the git configuration that leads to the broker.
pub const GIT_CONFIG_FILE: &str = "broker.gitconfig";

/// Sidecar to broker: the pod's token.
pub const TOKEN_HEADER: &str = "ptyard-token";
/// On an answer that is the broker's or the sidecar's own: why the call was not forwarded, in one word.
pub const REFUSAL_HEADER: &str = "ptyard-refusal";
/// With the refusal [`BUDGET_REFUSAL`]: which budget is spent, as a sentence.
pub const CAUSE_HEADER: &str = "ptyard-cause";
pub const BUDGET_REFUSAL: &str = "budget";

/// A refusal's body, as one object that the three providers' SDKs and git-lfs all read.
pub fn refusal_json(word: &str, status: u16, message: &str) -> String {
    let error = json!({"type": word, "status": word, "code": status, "message": message});
    json!({"type": "error", "message": message, "error": error}).to_string()
}

/// Where a workspace's programs find a provider.
pub fn provider_url(name: &str) -> String {
    format!("http://{LOCAL_AUTHORITY}/providers/{name}")
}

/// Where git finds the root of a server. It ends with a slash.
pub fn git_url(server: &BaseUrl) -> String {
    format!("http://{LOCAL_AUTHORITY}/git/{}/{}/", server.scheme(), server.authority())
}
