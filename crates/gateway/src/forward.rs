//! Carries a call to its sidecar and the answer back.
//!
//! User code shares the sidecar's uid, so no credential goes down, and only listed headers and content types come up.

use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use http::header::{CONNECTION, CONTENT_TYPE, HOST, HeaderName, HeaderValue, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use http::{HeaderMap, StatusCode};
use http_body_util::{BodyExt, BodyStream, Limited, StreamBody};
use hyper::body::Incoming;
use hyper::client::conn::http1::SendRequest;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use ptyard_protocol::attach::{CAST_TYPE, SUBPROTOCOL};
use ptyard_protocol::{ApiError, header, limits, link};
use tokio::time::{Instant, timeout, timeout_at};

use crate::call::Call;
use crate::identity::{Proof, subprotocols};
use crate::locate::Located;
use crate::reply::{self, Body, BoxError, Request, Response};
use crate::route::Style;
use crate::sidecars::Address;
use crate::{describe, relay};

const DOWN: [&str; 7] =
    ["accept", "range", "if-match", "if-none-match", "last-event-id", "sec-websocket-key", "sec-websocket-version"];
const UP: [&str; 10] = [
    "content-length",
    "content-range",
    "accept-ranges",
    "etag",
    "sec-websocket-accept",
    header::SESSION,
    header::START,
    header::OFFSET,
    header::MODE,
    header::ACP_CONNECTION,
];
const CONTENT_TYPES: [&str; 4] = ["application/json", "text/plain; charset=utf-8", "text/event-stream", CAST_TYPE];
/// How soon a sidecar that did not answer is tried again, if nothing in the cluster changes first.
const REDIAL: Duration = Duration::from_millis(200);
const ADMIT_TIMEOUT: Duration = Duration::from_secs(5);

fn bad_gateway(message: String) -> ApiError {
    ApiError::new(502, "BadGateway", message)
}

fn copy(from: &HeaderMap, to: &mut HeaderMap, names: &[&'static str]) {
    to.extend(names.iter().filter_map(|name| Some((HeaderName::from_static(name), from.get(*name)?.clone()))));
}

fn upgrade(headers: &mut HeaderMap, subprotocol: bool) {
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
    headers.extend(subprotocol.then_some((SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(SUBPROTOCOL))));
}

impl Call {
    pub async fn forward(self: Arc<Self>, mut request: Request) -> Result<Response, ApiError> {
        let is_socket = self.route.style == Style::Socket;
        if is_socket
            && !request.headers().get(UPGRADE).is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"websocket"))
        {
            return Err(ApiError::bad_request("this route needs a WebSocket upgrade"));
        }
        let offers: Vec<_> = subprotocols(request.headers())
            .filter(|offer| !offer.starts_with(ptyard_protocol::attach::TICKET_PREFIX))
            .collect();
        let offered = offers.contains(&SUBPROTOCOL);
        if is_socket && !offered && !offers.is_empty() {
            return Err(ApiError::bad_request(format!("this route speaks the subprotocol {SUBPROTOCOL}")));
        }
        let client = is_socket.then(|| hyper::upgrade::on(&mut request));

        let call = self.clone();
        let mut interrupted = async move { call.interrupted().await }.boxed();
        let mut answer = tokio::select! {
            answer = self.deliver(request, offered) => answer?,
            error = &mut interrupted => return Err(error),
        };

        let mut response = Response::new(reply::full(""));
        *response.status_mut() = answer.status();
        copy(answer.headers(), response.headers_mut(), &UP);
        match (answer.status(), client) {
            (StatusCode::SWITCHING_PROTOCOLS, Some(client)) => {
                upgrade(response.headers_mut(), offered);
                let (sidecar, metrics) = (hyper::upgrade::on(&mut answer), self.gateway.metrics.clone());
                self.gateway.tasks.spawn(async move {
                    if let Ok((client, sidecar)) = tokio::try_join!(client, sidecar) {
                        relay::relay(client, sidecar, interrupted, metrics).await;
                    }
                });
            }
            (status, _)
                if status.is_informational() || status.is_redirection() || status == StatusCode::UNAUTHORIZED =>
            {
                return Err(bad_gateway(format!("the sidecar answered {status}, which no route does")));
            }
            _ => {
                let content_type =
                    answer.headers().get(CONTENT_TYPE).filter(|given| CONTENT_TYPES.iter().any(|known| given == known));
                response.headers_mut().insert(
                    CONTENT_TYPE,
                    content_type.cloned().unwrap_or(HeaderValue::from_static("application/octet-stream")),
                );
                // An error, and not a clean end, so that a download which is cut off does not look whole.
                let sent = self.gateway.metrics.bytes_out();
                let frames = futures::stream::unfold(
                    (BodyStream::new(answer.into_body()), Some(interrupted)),
                    move |(mut frames, interrupted)| async move {
                        let mut interrupted = interrupted?;
                        tokio::select! {
                            frame = frames.next() => Some((frame?.map_err(BoxError::from), (frames, Some(interrupted)))),
                            error = &mut interrupted => Some((Err(error.into()), (frames, None))),
                        }
                    },
                );
                let counted = StreamBody::new(frames)
                    .inspect_frame(move |frame| _ = sent.inc_by(frame.data_ref().map_or(0, |data| data.len() as u64)));
                *response.body_mut() = counted.boxed_unsync();
            }
        }
        Ok(response)
    }

    /// Sends the request exactly once, as soon as there is a sidecar to take it.
    async fn deliver(&self, request: Request, offered: bool) -> Result<http::Response<Incoming>, ApiError> {
        let deadline = Instant::now() + limits::STARTUP_WAIT;
        let (parts, body) = request.into_parts();
        let received = self.gateway.metrics.bytes_in();
        let body =
            body.inspect_frame(move |frame| _ = received.inc_by(frame.data_ref().map_or(0, |data| data.len() as u64)));
        let mut request = Request::new(body.boxed_unsync());
        *request.method_mut() = parts.method;
        let headers = request.headers_mut();
        copy(&parts.headers, headers, &DOWN);
        headers.insert(HOST, HeaderValue::from_static("sidecar"));
        let user = HeaderValue::try_from(utf8_percent_encode(&self.caller.user.name, NON_ALPHANUMERIC).to_string());
        headers.extend(user.map(|user| (HeaderName::from_static(header::USER), user)));
        if self.route.style == Style::Socket {
            upgrade(headers, offered);
        }
        let query = parts.uri.query().map(|query| format!("?{query}")).unwrap_or_default();

        loop {
            let (uid, address, mut connection) = self.connect(deadline).await?;
            let path = format!("/v1/{}/{uid}/{}{query}", self.route.object.kind.plural(), self.route.tail);
            *request.uri_mut() = path.parse().map_err(|_| ApiError::bad_request("the path or query is invalid"))?;
            match connection.try_send_request(request).await {
                Ok(answer) => {
                    self.gateway.sidecars.keep(&address, connection);
                    return Ok(answer);
                }
                // A kept connection had been closed, and nothing was sent on it.
                Err(mut error) => match error.take_message().filter(|_| Instant::now() < deadline) {
                    Some(unsent) => request = unsent,
                    None => {
                        let cause = describe(&error.into_error());
                        return Err(bad_gateway(format!(
                            "the connection to the workspace broke, and the call may have taken effect: {cause}"
                        )));
                    }
                },
            }
        }
    }

    /// The object's UID, and a connection to its sidecar.
    async fn connect(&self, deadline: Instant) -> Result<(String, Address, SendRequest<Body>), ApiError> {
        let gateway = &self.gateway;
        let mut changed = gateway.cache.subscribe();
        loop {
            let (obstacle, patience) = match gateway.locate(&self.route, &self.hints).await? {
                Located::Ready { uid, .. } if matches!(&self.caller.proof, Proof::Ticket(scope) if scope.uid != uid) => {
                    return Err(ApiError::forbidden("the ticket is for an earlier object of this name"));
                }
                Located::Ready { uid, address, may_sleep } => match self.open(&address, may_sleep).await {
                    Ok(connection) => return Ok((uid, address, connection)),
                    Err(error) => (format!("cannot reach the workspace's pod: {}", describe(&*error)), REDIAL),
                },
                Located::Waiting(why) => (why, limits::STARTUP_WAIT),
            };
            let _ = timeout_at(deadline.min(Instant::now() + patience), changed.changed()).await;
            if Instant::now() >= deadline {
                return Err(ApiError::new(
                    504,
                    "Timeout",
                    format!("not ready after {} s: {obstacle}", limits::STARTUP_WAIT.as_secs()),
                ));
            }
        }
    }

    /// Where the workspace may sleep, it is asked first. After a yes it stays awake; after a no the call is still
    /// unsent, and waits for the next pod.
    async fn open(&self, address: &Address, may_sleep: bool) -> Result<SendRequest<Body>, BoxError> {
        let mut connection = self.gateway.sidecars.connection(address).await?;
        if may_sleep && !self.route.is_passive() && !self.hints.resumes {
            let ask = async {
                let answer = connection
                    .send_request(http::Request::post(link::ADMIT_PATH).header(HOST, "sidecar").body(reply::full(""))?)
                    .await?;
                if answer.status() == StatusCode::SERVICE_UNAVAILABLE {
                    return Err("it is going to sleep".into());
                }
                Limited::new(answer.into_body(), 4096).collect().await?;
                connection.ready().await.map_err(BoxError::from)
            };
            timeout(ADMIT_TIMEOUT, ask).await??;
        }
        Ok(connection)
    }
}
