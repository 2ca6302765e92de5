//! The axum router: every session route of the protocol's table, the link, the gateway's request for admission, and the
//! operator's requests for records.
//!
//! A sidecar outlives upgrades of the operator. So a path or a method that it does not know is taken to come from a
//! later release, and the answer says how to update.

use std::sync::Arc;

use ::http::Method;
use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::routing::{MethodFilter, MethodRouter, any};
use ptyard_protocol::routes::{ROUTES, Route};
use ptyard_protocol::{ApiError, link, records};

use super::call::{self, Call, PathParameters};
use super::identity::Identity;
use super::link::Links;
use crate::http::{self, Reply, Request, Response};
use crate::sidecar::Sidecar;

/// What a path with parameters leads to.
#[derive(Clone, Copy)]
enum Endpoint {
    Session(&'static Route),
    ShellRecords,
    ConversationRecords,
}

pub fn build(sidecar: Arc<Sidecar>, identity: Arc<Identity>) -> Router {
    let links = Arc::new(Links::new(sidecar.clone(), identity));
    let mut router = Router::new()
        .route(link::PATH, any(open_link).with_state(links))
        .route(link::ADMIT_PATH, any(admit))
        .route(records::SHELL_PATTERN, method_router(Endpoint::ShellRecords, &[Method::GET]))
        .route(records::CONVERSATION_PATTERN, method_router(Endpoint::ConversationRecords, &[Method::GET]));

    for route in ROUTES {
        for pattern in route.sidecar_patterns() {
            router = router.route(&pattern, method_router(Endpoint::Session(route), route.methods));
        }
    }
    router.fallback(unknown_route).with_state(sidecar)
}

/// All routes share one handler type. axum's code is compiled again for each, and the sidecar's code counts towards
/// every workspace's memory.
fn method_router(endpoint: Endpoint, allowed: &[Method]) -> MethodRouter<Arc<Sidecar>> {
    let handler = move |sidecar, parameters, request| call(endpoint, sidecar, parameters, request);

    let mut methods = MethodRouter::new().fallback(unknown_route);
    for method in allowed {
        let filter = MethodFilter::try_from(method.clone()).expect("the table has only standard methods");
        methods = methods.on(filter, handler);
    }
    // axum would give a HEAD to the handler of GET.
    if !allowed.contains(&Method::HEAD) {
        methods = methods.head(unknown_route);
    }
    methods
}

async fn call(
    endpoint: Endpoint,
    State(sidecar): State<Arc<Sidecar>>,
    parameters: Result<Path<PathParameters>, PathRejection>,
    request: Request,
) -> Response {
    // The parameters are all text, so only their decoding can fail.
    let Ok(Path(parameters)) = parameters else {
        return http::failure(&ApiError::bad_request("the path is not UTF-8"));
    };

    let call = Call::new(&sidecar, parameters);
    match endpoint {
        Endpoint::Session(route) => call.serve(route, request).await,
        Endpoint::ShellRecords => respond(call.shell_records().await),
        Endpoint::ConversationRecords => respond(call.conversation_records().await),
    }
}

async fn open_link(State(links): State<Arc<Links>>, request: Request) -> Response {
    respond(links.accept(request))
}

async fn admit(State(sidecar): State<Arc<Sidecar>>) -> Response {
    match sidecar.host.admit() {
        Ok(()) => respond(http::json(&true)),
        Err(asleep) => http::failure(&asleep),
    }
}

async fn unknown_route() -> Response {
    http::failure(&call::unknown_route())
}

fn respond(reply: Reply) -> Response {
    reply.unwrap_or_else(|error| http::failure(&error))
}
