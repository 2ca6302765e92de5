//! Who may use a session: only the console's own page, in the browser that signed in.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::HeaderMap;
use http::header::{HeaderName, ORIGIN};
use ptyard_console::HttpError;
use ptyard_protocol::ApiError;

use crate::cookies;
use crate::paths::SIGN_IN_PATH;
use crate::sessions::Sessions;

const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");
/// Tells the page that a 401 is the console's and not the cluster's, and where to sign in.
const SIGN_IN: HeaderName = HeaderName::from_static("x-ptyard-sign-in");

/// `SameSite` is not enough: a preview, which runs a workspace's code, may be on another host of the same site.
pub async fn require_own_page(State(origin): State<Arc<str>>, request: Request, next: Next) -> Response {
    if is_from_own_page(request.headers(), &origin) {
        return next.run(request).await;
    }
    HttpError::from(ApiError::forbidden(format!("the console answers only its own page, at {origin}"))).into_response()
}

pub async fn require_session(State(sessions): State<Arc<Sessions>>, mut request: Request, next: Next) -> Response {
    let id = cookies::get(request.headers(), cookies::SESSION);
    let Some(caller) = id.and_then(|id| sessions.get(&id)) else {
        let refusal = HttpError::from(ApiError::unauthorized("you are not signed in"));
        return ([(SIGN_IN, SIGN_IN_PATH)], refusal).into_response();
    };

    request.extensions_mut().insert(caller);
    next.run(request).await
}

/// A browser sends at least one of the two headers with any request that another page has caused.
pub fn is_from_own_page(headers: &HeaderMap, own_origin: &str) -> bool {
    let has_own_origin = headers.get(ORIGIN).is_none_or(|origin| origin == own_origin);
    let has_own_site = headers.get(FETCH_SITE).is_none_or(|site| site == "same-origin");
    has_own_origin && has_own_site
}
