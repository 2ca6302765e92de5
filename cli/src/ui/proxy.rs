//! `/apis/…`: carries the page's calls to the cluster.
//!
//! The user may be an administrator, so only ptyard's own routes pass, and only the listed headers. What comes back may
//! have been written in a workspace, so the browser is told never to run it.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use http::header::{self, HeaderName, HeaderValue};
use http::{HeaderMap, StatusCode, Uri};
use http_body_util::BodyExt;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use ptyard_protocol::attach::SUBPROTOCOL;
use ptyard_protocol::{ApiError, GROUP, VERSION};

use super::console::Console;
use super::error::HttpError;

const FORWARDED_HEADERS: [HeaderName; 10] = [
    header::ACCEPT,
    header::CONTENT_TYPE,
    header::CONTENT_LENGTH,
    header::RANGE,
    header::IF_MATCH,
    header::IF_NONE_MATCH,
    HeaderName::from_static("last-event-id"),
    header::UPGRADE,
    header::SEC_WEBSOCKET_KEY,
    header::SEC_WEBSOCKET_VERSION,
];
const SANDBOX_POLICY: &str = "sandbox; default-src 'none'";

pub async fn forward(State(console): State<Arc<Console>>, mut request: Request) -> Result<Response, HttpError> {
    if !is_allowed(&console, request.uri().path()) {
        let refusal = "the console reaches only ptyard's routes, in the namespace that it was started for";
        return Err(ApiError::forbidden(refusal).into());
    }

    let browser = hyper::upgrade::on(&mut request);
    let mut response = console.client.relay(outgoing_request(request)).await?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        tokio::spawn(splice(browser, hyper::upgrade::on(&mut response)));
    }

    let headers = response.headers_mut();
    headers.remove(header::SET_COOKIE);
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(SANDBOX_POLICY));
    Ok(response.map(Body::new))
}

fn is_allowed(console: &Console, path: &str) -> bool {
    match namespace_of(path) {
        Some(namespace) => console.scope.is_all() || namespace == console.client.namespace(),
        None => false,
    }
}

/// The namespace of a path that the page may call. The path is decoded before it is split, as the API server does it.
fn namespace_of(path: &str) -> Option<String> {
    let decoded = percent_decode_str(path).decode_utf8().ok()?;
    let segments: Vec<&str> = decoded.trim_end_matches('/').split('/').skip(1).collect();
    if segments.iter().any(|segment| ["", ".", ".."].contains(segment)) {
        return None;
    }

    let ["apis", group, version, "namespaces", namespace, rest @ ..] = segments.as_slice() else { return None };
    let is_ours = match (*group, *version) {
        // A session route. The gateway knows which there are.
        (GROUP, VERSION) => matches!(rest, [_resource, _name, _subresource, ..]),
        // A collection or one object, and not its status.
        ("ptyard.dev", "v1alpha1") => matches!(rest, [_] | [_, _]),
        _ => false,
    };
    is_ours.then(|| namespace.to_string())
}

/// A new request, so that nothing passes that is not named here.
fn outgoing_request(request: Request) -> http::Request<ptyard_client::Body> {
    let (parts, body) = request.into_parts();

    let mut outgoing = http::Request::new(body.map_err(std::io::Error::other).boxed_unsync());
    *outgoing.method_mut() = parts.method;
    *outgoing.uri_mut() = parts.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
    *outgoing.headers_mut() = outgoing_headers(&parts.headers);
    outgoing
}

fn outgoing_headers(incoming: &HeaderMap) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for name in FORWARDED_HEADERS {
        if let Some(value) = incoming.get(&name) {
            headers.insert(name, value.clone());
        }
    }

    if headers.contains_key(header::UPGRADE) {
        headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    }
    // The page's own offer holds the console's token, which must not leave this machine.
    if incoming.contains_key(header::SEC_WEBSOCKET_PROTOCOL) {
        headers.insert(header::SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(SUBPROTOCOL));
    }
    headers
}

async fn splice(browser: OnUpgrade, cluster: OnUpgrade) {
    let Ok((browser, cluster)) = tokio::try_join!(browser, cluster) else { return };
    let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(browser), &mut TokioIo::new(cluster)).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    const RESOURCES: &str = "/apis/ptyard.dev/v1alpha1/namespaces/n";
    const SESSIONS: &str = "/apis/connect.ptyard.dev/v1alpha1/namespaces/n";

    #[test]
    fn ptyards_routes_name_their_namespace() {
        let paths = [
            format!("{RESOURCES}/shells"),
            format!("{RESOURCES}/shells/a"),
            format!("{SESSIONS}/workspaces/a/proxy/files/"),
        ];

        for path in paths {
            assert_eq!(namespace_of(&path).as_deref(), Some("n"), "{path}");
        }
    }

    #[test]
    fn no_path_leads_out_of_ptyards_routes() {
        let paths = [
            "/apis/apps/v1/namespaces/n/deployments".into(),
            format!("{RESOURCES}/shells/a/status"),
            format!("{RESOURCES}/shells/a%2Fstatus"),
            format!("{SESSIONS}/shells/a/log/../../../../../../../../api/v1/secrets"),
            format!("{SESSIONS}/shells/a/log/%2e%2e%2f%2e%2e"),
        ];

        for path in paths {
            assert_eq!(namespace_of(&path), None, "{path}");
        }
    }
}
