//! Carries the page's calls to the cluster.
//!
//! Only the routes in `reach` pass, and only the listed headers. What comes back may have been written in a workspace,
//! so the browser is told never to run it.

use std::io;
use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::response::Response;
use futures::{StreamExt, stream};
use http::header::{self, HeaderName, HeaderValue};
use http::{HeaderMap, StatusCode, Uri};
use http_body_util::BodyExt;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use ptyard_protocol::ApiError;
use ptyard_protocol::attach::SUBPROTOCOL;
use tokio_util::sync::CancellationToken;

use crate::caller::Caller;
use crate::error::HttpError;
use crate::reach::{Reach, reach_of};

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
const SESSION_ENDED: &str = "your session has ended";

pub async fn forward(Extension(caller): Extension<Arc<Caller>>, mut request: Request) -> Result<Response, HttpError> {
    match reach_of(request.method(), request.uri().path()) {
        Some(Reach::Namespace(namespace)) => caller.check_namespace(Some(&namespace))?,
        Some(Reach::OwnRights) => {}
        None => return Err(ApiError::forbidden("the console reaches only ptyard's routes").into()),
    }

    let is_upgrade = request.headers().contains_key(header::UPGRADE);
    let slot = if is_upgrade { Some(caller.reserve_socket()?) } else { None };
    let browser = hyper::upgrade::on(&mut request);

    let outgoing = outgoing_request(request.map(|body| break_at(caller.ended.clone(), body)));
    let Some(answer) = caller.ended.run_until_cancelled(caller.client.relay(outgoing)).await else {
        return Err(ApiError::unauthorized(SESSION_ENDED).into());
    };
    let mut response = answer?;

    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let splicing = splice(browser, hyper::upgrade::on(&mut response));
        let ended = caller.ended.clone();
        tokio::spawn(async move {
            ended.run_until_cancelled(splicing).await;
            drop(slot);
        });
    }

    let headers = response.headers_mut();
    headers.remove(header::SET_COOKIE);
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(SANDBOX_POLICY));
    Ok(response.map(|body| break_at(caller.ended.clone(), Body::new(body))))
}

/// The body fails when the caller's session ends. If it only stopped, a part of a file would pass for the whole.
fn break_at(ended: CancellationToken, body: Body) -> Body {
    // A body of unknown length would be sent in chunks, which a request without one must not have.
    if body.is_end_stream() {
        return body;
    }

    let chunks = stream::try_unfold((body.into_data_stream(), ended), async |(mut chunks, ended)| {
        match ended.run_until_cancelled(chunks.next()).await {
            Some(Some(Ok(chunk))) => Ok(Some((chunk, (chunks, ended)))),
            Some(Some(Err(error))) => Err(io::Error::other(error)),
            Some(None) => Ok(None),
            None => Err(io::Error::other(SESSION_ENDED)),
        }
    });
    Body::from_stream(chunks)
}

/// A new request, so that nothing passes that is not named here.
fn outgoing_request(request: Request) -> http::Request<ptyard_client::Body> {
    let (parts, body) = request.into_parts();

    let mut outgoing = http::Request::new(body.map_err(io::Error::other).boxed_unsync());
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
    // The page's own offer may hold the token of `ptyard ui`, which must not leave its machine.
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

    #[tokio::test]
    async fn a_body_that_the_end_of_a_session_cuts_short_fails() {
        let ended = CancellationToken::new();
        let endless = stream::iter([io::Result::Ok("first")]).chain(stream::pending());
        let mut chunks = break_at(ended.clone(), Body::from_stream(endless)).into_data_stream();
        assert_eq!(chunks.next().await.unwrap().unwrap(), "first");

        ended.cancel();

        assert_eq!(chunks.next().await.unwrap().unwrap_err().to_string(), SESSION_ENDED);
    }
}
