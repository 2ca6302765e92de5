//! Which handler and which middleware each request gets.
//!
//! A `GET` of a public document is answered at once. Every other request is taken for a session call. Session routes
//! are not matched here: axum splits a path before it decodes it, and the API server, whose authorization must mean
//! the same route as ours, decodes first. [`crate::session_path`] matches them against the route table.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::handler::Handler;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::Response;
use axum::routing::{MethodRouter, any_service};
use ptyard_protocol::{CONSOLE_ROUTE, PREFIX};
use tower::ServiceBuilder;

use super::middleware::{add_cors_headers, add_security_headers, check_origin, close_refused_upgrade, log_call};
use crate::app_state::AppState;
use crate::reply::{self, ErrorResponse};
use crate::{call, discovery, openapi};

pub fn router(state: Arc<AppState>) -> Router {
    let api = api_router(state);

    // The API server asks for these all the time, so they stay out of the call log.
    let mut router = Router::new();
    for document in discovery::documents() {
        let answer = get_or_else(async move || reply::json(document.body), &api);
        router = router.route(&format!("{}/", document.path), answer.clone()).route(&document.path, answer);
    }

    router.fallback_service(api)
}

/// Everything but discovery.
fn api_router(state: Arc<AppState>) -> Router {
    let session_calls = Router::new()
        .fallback(call::handle)
        .layer(from_fn_with_state(state.clone(), check_origin))
        .with_state(state.clone());

    let middleware = ServiceBuilder::new()
        .layer(from_fn(add_security_headers))
        .layer(from_fn_with_state(state.clone(), add_cors_headers))
        .layer(from_fn(close_refused_upgrade))
        .layer(from_fn_with_state(state.clone(), log_call));

    let console_path = format!("{PREFIX}/namespaces/{{namespace}}/{CONSOLE_ROUTE}");
    Router::new()
        .route("/openapi.json", get_or_else(openapi_document, &session_calls))
        .route(&console_path, get_or_else(console_bundle, &session_calls))
        .fallback_service(session_calls)
        .layer(middleware)
        .with_state(state)
}

/// Answers `GET`, and passes on every other method. That includes `HEAD`, which axum would give to the handler.
fn get_or_else<H, T, S>(handler: H, otherwise: &Router) -> MethodRouter<S>
where
    H: Handler<T, S>,
    T: 'static,
    S: Clone + Send + Sync + 'static,
{
    any_service(otherwise.clone()).head_service(otherwise.clone()).get(handler)
}

async fn openapi_document() -> Response {
    reply::json_text(openapi::json())
}

async fn console_bundle(State(state): State<Arc<AppState>>) -> Result<Response, ErrorResponse> {
    Ok(reply::json_text(state.console.bundle().await?))
}
