//! The axum router: every session route of the protocol's table, the link, and the gateway's request for admission.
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
use ptyard_protocol::{ApiError, link};

use super::call::{self, Call, PathParameters};
use super::identity::Identity;
use super::link::Links;
use crate::http::{self, Reply, Request, Response};
use crate::sidecar::Sidecar;

pub fn build(sidecar: Arc<Sidecar>, identity: Arc<Identity>) -> Router {
    let links = Arc::new(Links::new(sidecar.clone(), identity));
    let mut router =
        Router::new().route(link::PATH, any(open_link).with_state(links)).route(link::ADMIT_PATH, any(admit));

    for route in ROUTES {
        for pattern in route.sidecar_patterns() {
            router = router.route(&pattern, method_router(route));
        }
    }
    router.fallback(unknown_route).with_state(sidecar)
}

/// All routes share one handler type. axum's code is compiled again for each, and the sidecar's code counts towards
/// every workspace's memory.
fn method_router(route: &'static Route) -> MethodRouter<Arc<Sidecar>> {
    let handler = move |sidecar, parameters, request| session_call(route, sidecar, parameters, request);

    let mut methods = MethodRouter::new().fallback(unknown_route);
    for method in route.methods {
        let filter = MethodFilter::try_from(method.clone()).expect("the table has only standard methods");
        methods = methods.on(filter, handler);
    }
    // axum would give a HEAD to the handler of GET.
    if !route.methods.contains(&Method::HEAD) {
        methods = methods.head(unknown_route);
    }
    methods
}

async fn session_call(
    route: &'static Route,
    State(sidecar): State<Arc<Sidecar>>,
    parameters: Result<Path<PathParameters>, PathRejection>,
    request: Request,
) -> Response {
    // The parameters are all text, so only their decoding can fail.
    let Ok(Path(parameters)) = parameters else {
        return http::failure(&ApiError::bad_request("the path is not UTF-8"));
    };
    respond(Call::new(&sidecar, parameters).serve(route, request).await)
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
