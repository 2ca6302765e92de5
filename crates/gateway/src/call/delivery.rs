//! Gets a request to its sidecar, at most once, or else to the archive.
//!
//! Everything that can be tried again happens before a byte of the request is sent. After that, a failure goes to the
//! caller, who alone knows whether the call is safe to repeat.

use std::io;
use std::time::Duration;

use axum::BoxError;
use axum::body::Body;
use axum::extract::Request;
use http::header::HOST;
use http::{StatusCode, Uri};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use ptyard_cluster::describe;
use ptyard_cluster::sidecars::Connection;
use ptyard_protocol::{ApiError, link, warning};
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use super::authorized_call::AuthorizedCall;
use super::from_archive::{ArchiveAnswer, ArchiveCall, unconfirmed};
use super::headers::SIDECAR_HOST;
use crate::auth::Credential;
use crate::locate::{Destination, Search, Source};

/// How soon a sidecar that did not answer is tried again, if nothing in the cluster changes first.
const REDIAL_INTERVAL: Duration = Duration::from_millis(200);
const ADMIT_TIMEOUT: Duration = Duration::from_secs(5);
/// The most that is read of a sidecar's answer to a request for admission.
const ADMIT_ANSWER: usize = 4096;

/// Why a sidecar cannot take a request now. Nothing of the request has been sent.
#[derive(Debug, thiserror::Error)]
enum ConnectError {
    #[error(transparent)]
    Dial(#[from] io::Error),
    #[error("it is going to sleep")]
    GoingToSleep,
    #[error(transparent)]
    Request(#[from] http::Error),
    #[error(transparent)]
    Http(#[from] hyper::Error),
    #[error(transparent)]
    Answer(BoxError),
    #[error(transparent)]
    Timeout(#[from] Elapsed),
}

pub fn bad_gateway(message: String) -> ApiError {
    ApiError::new(502, "BadGateway", message)
}

/// Who answered, and what.
pub enum Delivered {
    Sidecar(http::Response<Incoming>),
    Archive(ArchiveAnswer),
}

/// Sends the request as soon as there is a sidecar to take it, unless the archive answers it first.
pub async fn deliver(call: &AuthorizedCall, mut request: Request) -> Result<Delivered, ApiError> {
    let state = &call.state;
    let client_uri = request.uri().clone();
    let mut search = Search::new(&state.locator, &call.query);

    if call.query.archived && state.archive.is_none() {
        return Err(ApiError::not_found("this installation has no archive"));
    }

    // It is asked once at most.
    let archive = state.archive.as_deref().filter(|_| call.query.route.is_archived());
    let mut archive_call = archive.map(|archive| ArchiveCall::new(archive, &state.metrics, &request));

    loop {
        let source = match archive_call {
            Some(_) => search.source().await?,
            None => Source::Pod { destination: search.destination().await?, fallback: None },
        };

        let (destination, fallback) = match source {
            Source::Pod { destination, fallback } => (destination, fallback),
            Source::Archive(stand_in) => {
                check_ticket(call, &stand_in.scope.uid)?;
                if call.query.uid.as_ref().is_some_and(|uid| *uid != stand_in.scope.uid) {
                    return Err(ApiError::not_found(format!(
                        "{:?} has another UID than the call gives",
                        call.query.name
                    )));
                }
                if let Some(mut archive_call) = archive_call.take() {
                    let body = archive_call.copy_body(&mut request).await?;
                    let unknown_fields = check_fields(call, &body)?;
                    if let Some(mut answer) = archive_call.in_place_of_pod(*stand_in).await? {
                        if let Some(text) = unknown_fields {
                            warning::append(answer.response.headers_mut(), &text);
                        }
                        return Ok(Delivered::Archive(answer));
                    }
                }
                continue;
            }
        };
        check_ticket(call, &destination.uid)?;

        let mut connection = match connect(call, &destination).await {
            Ok(connection) => connection,
            Err(error) => {
                let cause = format!("cannot reach the workspace's pod: {}", describe(&error));
                search.pause(REDIAL_INTERVAL, &cause).await?;
                continue;
            }
        };

        *request.uri_mut() = sidecar_uri(call, &destination, client_uri.query())?;
        let mut failure = match connection.try_send_request(request).await {
            Ok(answer) => {
                state.sidecars.keep(&destination.address, connection);
                if let Some(fallback) = fallback
                    && let Some(archive_call) = archive_call
                {
                    match archive_call.after_pod(answer.status(), &fallback).await {
                        Ok(Some(archived)) => return Ok(Delivered::Archive(archived)),
                        Ok(None) => {}
                        Err(error) => return Err(unconfirmed(answer.map(Body::new), &error).await),
                    }
                }
                return Ok(Delivered::Sidecar(answer));
            }
            Err(failure) => failure,
        };

        match failure.take_message() {
            // An idle connection had been closed, and nothing was sent on it.
            Some(unsent) if search.has_time_left() => request = unsent,
            _ => {
                let cause = describe(&failure.into_error());
                return Err(bad_gateway(format!(
                    "the connection to the workspace broke, and the call may have taken effect: {cause}"
                )));
            }
        }
    }
}

/// What a sidecar would say of a body's unknown fields.
fn check_fields(call: &AuthorizedCall, body: &[u8]) -> Result<Option<String>, ApiError> {
    call.parameters.validation.check_object(body, call.path.route().operation.body_fields())
}

fn check_ticket(call: &AuthorizedCall, uid: &str) -> Result<(), ApiError> {
    match &call.caller.credential {
        Credential::Ticket(scope) if scope.uid != uid => {
            Err(ApiError::forbidden("the ticket is for an earlier object of this name"))
        }
        _ => Ok(()),
    }
}

fn sidecar_uri(call: &AuthorizedCall, destination: &Destination, parameters: Option<&str>) -> Result<Uri, ApiError> {
    let mut uri = call.path.target.sidecar_path(&destination.uid);
    if let Some(parameters) = parameters {
        uri.push('?');
        uri.push_str(parameters);
    }

    Uri::try_from(uri).map_err(|_| ApiError::bad_request("the path or query is invalid"))
}

/// Where the workspace may sleep, it is asked first. After a yes it stays awake; after a no the call is still
/// unsent, and waits for the next pod.
async fn connect(call: &AuthorizedCall, destination: &Destination) -> Result<Connection, ConnectError> {
    let mut connection = call.state.sidecars.connection(&destination.address).await?;

    if destination.may_sleep && call.query.brings_work() {
        timeout(ADMIT_TIMEOUT, ask_for_admission(&mut connection)).await??;
    }
    Ok(connection)
}

async fn ask_for_admission(connection: &mut Connection) -> Result<(), ConnectError> {
    let request = http::Request::post(link::ADMIT_PATH).header(HOST, SIDECAR_HOST).body(Body::empty())?;
    let answer = connection.send_request(request).await?;
    if answer.status() == StatusCode::SERVICE_UNAVAILABLE {
        return Err(ConnectError::GoingToSleep);
    }

    // The connection takes the call only once this answer has been read.
    Limited::new(answer.into_body(), ADMIT_ANSWER).collect().await.map_err(ConnectError::Answer)?;
    Ok(connection.ready().await?)
}
