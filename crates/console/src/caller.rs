//! Who a request is made as, and for how long.

use std::sync::Arc;

use ptyard_client::Client;
use ptyard_protocol::ApiError;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

/// Terminals and `/live`, over all of a browser's tabs.
const MAX_SOCKETS: usize = 128;

pub struct Caller {
    /// Has the caller's credentials. Its namespace is the one that the page shows first.
    pub client: Client,
    pub scope: Scope,
    /// Who has signed in. `ptyard ui` has nobody.
    pub user: Option<User>,
    /// Cancelling it breaks every call, stream and socket of this caller.
    pub ended: CancellationToken,
    sockets: Arc<Semaphore>,
}

/// The namespaces that the page may ask for. The cluster decides what it gets there.
#[derive(Debug, Clone, PartialEq)]
pub enum Scope {
    /// Only the client's.
    One,
    /// Any, and the page shows all at first.
    All,
    /// Any. These are offered to a caller who may not list namespaces.
    Any { suggested: Vec<String> },
}

#[derive(Debug, Clone, Serialize)]
pub struct User {
    /// The name that RBAC and the call log know.
    pub id: String,
    /// For the page to show.
    pub name: String,
}

impl Caller {
    pub fn new(client: Client, scope: Scope, user: Option<User>) -> Self {
        let sockets = Arc::new(Semaphore::new(MAX_SOCKETS));
        Self { client, scope, user, ended: CancellationToken::new(), sockets }
    }

    /// `None` stands for all namespaces.
    pub(crate) fn check_namespace(&self, namespace: Option<&str>) -> Result<(), ApiError> {
        let own = self.client.namespace();
        if self.scope != Scope::One || namespace == Some(own) {
            return Ok(());
        }
        Err(ApiError::forbidden(format!("the console was started for the namespace {own}; `ptyard ui -A` shows all")))
    }

    /// A socket holds this for as long as it is open.
    pub(crate) fn reserve_socket(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        let refusal = || format!("this browser has {MAX_SOCKETS} connections open already; close some of its tabs");
        self.sockets.clone().try_acquire_owned().map_err(|_| ApiError::too_many(refusal()))
    }
}
