//! One task for each session, which ends it when its person's access does.

use std::sync::Arc;
use std::time::Duration;

use ptyard_client::{BearerToken, Client};
use ptyard_cluster::describe;
use ptyard_console::Caller;
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::identity::{Identity, IdentityError};
use crate::provider::Tokens;
use crate::renewal::{Lapse, renew};
use crate::state::AppState;

const RETRY_PAUSE: Duration = Duration::from_secs(5);

pub struct Supervisor {
    pub app: Arc<AppState>,
    pub session_id: String,
    pub caller: Arc<Caller>,
    /// The one that the caller's client sends.
    pub bearer: BearerToken,
}

impl Supervisor {
    pub async fn run(self, tokens: Tokens, identity: Identity) {
        let user = identity.user.clone();
        tracing::info!(user, can_refresh = tokens.refresh_token.is_some(), "a session started");

        let renewed = Notify::new();
        let use_token = |token: &str| match self.bearer.replace(token) {
            Ok(()) => renewed.notify_one(),
            Err(error) => tracing::warn!(user, %error, "cannot use a refreshed token"),
        };

        let reason = tokio::select! {
            lapse = renew(tokens, |token| self.app.provider.refresh(token), use_token) => match lapse {
                Lapse::Expired => "its token expired",
                Lapse::Revoked => "the provider refused to refresh its token",
                Lapse::OtherSubject => "the provider sent someone else's token",
            },
            () = loss_of_rights(&self.caller.client, identity, &renewed) => "its user lost a group or their name",
            () = sleep(self.app.session_lifetime) => "its lifetime is over",
            () = self.caller.ended.cancelled() => "it was signed out or replaced",
        };

        self.app.sessions.end(&self.session_id);
        tracing::info!(user, reason, "a session ended");
    }
}

/// Returns when a renewed token stands for less than the one before. The gateway checks an open terminal against the
/// groups that it was opened with, so only the end of the session takes their rights away.
async fn loss_of_rights(client: &Client, mut known: Identity, renewed: &Notify) {
    loop {
        renewed.notified().await;

        match identify(client).await {
            Some(current) if current.covers(&known) => known = current,
            _ => return,
        }
    }
}

/// Asks until the cluster answers. Nothing if it does not accept the token.
async fn identify(client: &Client) -> Option<Identity> {
    loop {
        match Identity::of(client).await {
            Ok(identity) => return Some(identity),
            Err(IdentityError::NotTrusted) => return None,
            Err(error) => tracing::warn!(error = describe(&error), "cannot check a refreshed token"),
        }
        sleep(RETRY_PAUSE).await;
    }
}
