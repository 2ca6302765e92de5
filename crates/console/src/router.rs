//! The console's routes, and the headers that every response gets.

use std::sync::Arc;

use axum::Router;
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use http::header::{self, HeaderName, HeaderValue};
use http::{Method, Uri};
use ptyard_protocol::ApiError;

use crate::assets::Assets;
use crate::error::HttpError;
use crate::{config, live, proxy};

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; \
    style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'";
const RESOURCE_POLICY: HeaderName = HeaderName::from_static("cross-origin-resource-policy");

/// The routes that act as someone. Each needs an `Arc<Caller>` among the request's extensions.
pub fn api_routes() -> Router {
    Router::new()
        .route("/config", any(config::config))
        .route("/namespaces", any(config::namespaces))
        .route("/live", any(live::upgrade))
        .route("/api/{*path}", any(proxy::forward))
        .route("/apis/", any(proxy::forward))
        .route("/apis/{*path}", any(proxy::forward))
}

/// Adds the page's files to `routes`. `guard_all` may add a layer that covers both.
pub fn site(routes: Router, assets: Assets, guard_all: impl FnOnce(Router) -> Router) -> Router {
    let assets = Arc::new(assets);
    let with_assets = routes.fallback(async move |method: Method, uri: Uri| asset(&assets, &method, &uri).await);
    guard_all(with_assets).layer(map_response(add_security_headers))
}

async fn asset(assets: &Assets, method: &Method, uri: &Uri) -> Result<Response, HttpError> {
    if method != Method::GET && method != Method::HEAD {
        return Err(ApiError::method_not_allowed("this route takes GET, HEAD").into());
    }

    match assets.get(uri.path()).await {
        Some(asset) => Ok(([(header::CONTENT_TYPE, asset.content_type)], asset.text).into_response()),
        None => Err(ApiError::not_found("the console has no such file").into()),
    }
}

async fn add_security_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert(RESOURCE_POLICY, HeaderValue::from_static("same-origin"));

    // What the proxy relays has a stricter policy already.
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(PAGE_POLICY));
    response
}
