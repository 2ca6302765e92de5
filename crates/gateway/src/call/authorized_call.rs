//! A call that has been allowed, for as long as it lasts.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use ptyard_protocol::ApiError;

use crate::app_state::AppState;
use crate::auth::{Caller, Right};
use crate::locate::Query;
use crate::parameters::Parameters;
use crate::quota::Slot;
use crate::session_path::SessionPath;

/// Completes, with the reason, once a call may not go on. It keeps the call alive.
pub type Interruption = BoxFuture<'static, ApiError>;

pub struct AuthorizedCall {
    pub state: Arc<AppState>,
    pub caller: Caller,
    pub path: SessionPath,
    pub query: Query,
    pub parameters: Parameters,
    pub rights: Vec<Right>,
    /// The call counts against its user's quota until it is dropped.
    pub _slot: Slot,
}

impl AuthorizedCall {
    pub fn interruption(self: &Arc<Self>) -> Interruption {
        let call = self.clone();
        async move { call.interrupted().await }.boxed()
    }

    async fn interrupted(&self) -> ApiError {
        let Self { state, caller, path, rights, .. } = self;

        tokio::select! {
            error = state.reviews.revoked(caller, rights, state.config.recheck_interval) => {
                let user = &caller.user.name;
                tracing::info!(user, name = path.resource.name, cause = error.message, "a call was cut off");
                error
            }
            () = state.closing.cancelled() => {
                ApiError::unavailable("this gateway is shutting down; what the call began goes on")
            }
        }
    }
}
