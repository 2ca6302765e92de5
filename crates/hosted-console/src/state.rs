//! What the handlers of `/auth` share.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use crate::provider::Provider;
use crate::sessions::Sessions;
use crate::settings::PublicUrl;

pub struct AppState {
    pub url: PublicUrl,
    pub provider: Provider,
    pub sessions: Arc<Sessions>,
    pub session_lifetime: Duration,
    /// The API server, with no credentials.
    pub cluster: kube::Config,
    pub namespaces: Vec<String>,
    /// Anyone can start a sign-in, and each one calls the provider.
    pub sign_in_slots: Semaphore,
}
