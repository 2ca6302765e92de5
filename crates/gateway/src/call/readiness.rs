//! The route `log/ready`. It waits on the gateway's cache, so that no client needs a watch of its own.

use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use ptyard_protocol::readiness::ReadyQuery;
use ptyard_protocol::{ApiError, limits};

use super::authorized_call::AuthorizedCall;
use crate::locate::Search;
use crate::{parameters, reply};

pub async fn wait(call: &Arc<AuthorizedCall>, query_string: &str) -> Result<Response, ApiError> {
    let ReadyQuery { timeout_ms } = parameters::parse(query_string)?;
    let patience = timeout_ms.map_or(limits::STARTUP_WAIT, Duration::from_millis);
    if patience > limits::TIMEOUT {
        return Err(ApiError::bad_request(format!("timeoutMs must be at most {}", limits::TIMEOUT.as_millis())));
    }

    let mut search = Search::with_patience(&call.state.locator, &call.query, patience);
    tokio::select! {
        biased;
        readiness = search.readiness() => Ok(reply::json(serde_json::json!(readiness?))),
        error = call.interruption() => Err(error),
    }
}
