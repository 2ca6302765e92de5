//! Answers a call from the archive: in place of a pod, or where a pod no longer has a session's output.
//!
//! Every answer says that it is the archive's, and whether the copy may be behind. An error names why there is no pod,
//! what the archive said, and what to do.

use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use hyper::body::Incoming;
use ptyard_cluster::archive::{self, Archive, Scope};
use ptyard_protocol::ApiError;
use ptyard_protocol::agent::{Turn, WaitTurn, stop_reason};
use ptyard_protocol::archived::Archived;
use ptyard_protocol::drive::{Answer, Outcome};
use ptyard_protocol::error::reason;
use ptyard_protocol::routes::Operation;
use tokio::time::timeout;

use crate::locate::{Fallback, LatestWork, StandIn};
use crate::metrics::{ArchiveRead, Metrics};
use crate::reply::ErrorResponse;

/// The most that is read of the body of a `wait`, which holds two ids and a few numbers, or of an error.
const SMALL_BODY: usize = 64 * 1024;
/// The most that is read of a result, to see whether it can be trusted. A larger one is left to the pod.
const CHECKED_RESULT: usize = 1024 * 1024;
/// How long a body that the gateway reads itself may take.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// An answer for the client.
pub struct ArchiveAnswer {
    pub response: Response,
    pub archived: Archived,
}

/// Why the archive has no answer.
enum Miss {
    NoRecord,
    /// The work that is waited for may not have finished, or a later result may have replaced this one.
    NoResult,
    /// No finished run or turn has the id that is waited for.
    UnknownId(String),
    /// A followed history has been read to its end.
    NothingNew,
    Failed(archive::Error),
}

/// One call, as the archive is asked it.
pub struct ArchiveCall<'a> {
    archive: &'a Archive,
    metrics: &'a Metrics,
    request: http::Request<Bytes>,
}

impl<'a> ArchiveCall<'a> {
    /// Copies the request but for its body.
    pub fn new(archive: &'a Archive, metrics: &'a Metrics, original: &Request) -> Self {
        let mut request = http::Request::new(Bytes::new());
        *request.method_mut() = original.method().clone();
        *request.uri_mut() = original.uri().clone();
        *request.headers_mut() = original.headers().clone();
        Self { archive, metrics, request }
    }

    /// Reads the request's body, and leaves it there for a pod that may yet get the call.
    pub async fn copy_body(&mut self, original: &mut Request) -> Result<Bytes, ApiError> {
        let Some(bytes) = read_body(std::mem::take(original.body_mut()), SMALL_BODY).await else {
            return Err(ApiError::bad_request(format!("the request body broke off, or is over {SMALL_BODY} bytes")));
        };

        *original.body_mut() = bytes.clone().into();
        *self.request.body_mut() = bytes.clone();
        Ok(bytes)
    }

    /// Nothing if the call is to go on as it would with no archive: to wake the workspace, or to wait for its pod.
    pub async fn in_place_of_pod(self, stand_in: StandIn) -> Result<Option<ArchiveAnswer>, ApiError> {
        let is_wait = stand_in.scope.operation.route().wakes_workspace();
        let result = if is_wait { self.read_result(&stand_in).await } else { self.read_log(&stand_in).await };
        self.count(&result);

        let miss = match result {
            Ok(answer) => return Ok(Some(answer)),
            Err(miss) => miss,
        };
        let Some(refusal) = &stand_in.refusal else { return Ok(None) };
        Err(explain(miss, refusal, &stand_in))
    }

    /// Nothing if the sidecar's own answer, which has this status, stands.
    pub async fn after_pod(
        self,
        status: StatusCode,
        fallback: &Fallback,
    ) -> Result<Option<ArchiveAnswer>, archive::Error> {
        let is_lacking = status == StatusCode::GONE || (status == StatusCode::NOT_FOUND && !fallback.is_own_session);
        if !is_lacking {
            return Ok(None);
        }

        let result = self.read(&fallback.scope, &fallback.archived).await;
        self.count(&result);

        match result {
            Ok(answer) if answer.response.status().is_success() => Ok(Some(answer)),
            Err(Miss::Failed(error)) => Err(error),
            Ok(_) | Err(_) => Ok(None),
        }
    }

    async fn read(&self, scope: &Scope, archived: &Archived) -> Result<ArchiveAnswer, Miss> {
        let response: http::Response<Incoming> =
            self.archive.read(scope, self.request.clone()).await.map_err(Miss::Failed)?.ok_or(Miss::NoRecord)?;
        Ok(ArchiveAnswer { response: response.map(Body::new), archived: archived.clone() })
    }

    async fn read_log(&self, stand_in: &StandIn) -> Result<ArchiveAnswer, Miss> {
        let ArchiveAnswer { response, archived } = self.read(&stand_in.scope, &stand_in.archived).await?;

        let response = if matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::GONE) {
            // A pod that is on its way may have what a copy that is behind lacks.
            if stand_in.refusal.is_none() && archived != Archived::Complete {
                return Err(Miss::NoRecord);
            }
            with_state(response, stand_in).await?
        } else if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream") {
            unless_empty(response).await?
        } else {
            response
        };
        Ok(ArchiveAnswer { response, archived })
    }

    async fn read_result(&self, stand_in: &StandIn) -> Result<ArchiveAnswer, Miss> {
        let id = work_id(self.request.body());
        let work = if id.is_some() { LatestWork::Final } else { stand_in.latest_work };
        if work == LatestWork::Unknown {
            return Err(Miss::NoResult);
        }

        let answer = match self.read(&stand_in.scope, &stand_in.archived).await {
            Err(Miss::NoRecord) => return Err(id.map_or(Miss::NoResult, Miss::UnknownId)),
            answer => answer?,
        };
        let is_beyond_doubt = work == LatestWork::Final && answer.archived == Archived::Complete;
        if is_beyond_doubt || !answer.response.status().is_success() {
            return Ok(answer);
        }

        let (head, body) = answer.response.into_parts();
        let result = read_body(body, CHECKED_RESULT).await.ok_or(Miss::NoResult)?;
        if work == LatestWork::Run && work_id(&result).is_none() {
            return Err(Miss::NoResult);
        }
        if answer.archived != Archived::Complete && !is_final(stand_in.scope.operation, &result) {
            return Err(Miss::NoResult);
        }

        Ok(ArchiveAnswer { response: Response::from_parts(head, result.into()), archived: answer.archived })
    }

    fn count(&self, result: &Result<ArchiveAnswer, Miss>) {
        self.metrics.count_archive_read(match result {
            Ok(ArchiveAnswer { archived: Archived::Complete, .. }) => ArchiveRead::Complete,
            Ok(ArchiveAnswer { archived: Archived::Behind { .. }, .. }) => ArchiveRead::Behind,
            Err(Miss::NoRecord | Miss::NoResult | Miss::UnknownId(_) | Miss::NothingNew) => ArchiveRead::Missing,
            Err(Miss::Failed(_)) => ArchiveRead::Failed,
        });
    }
}

/// A sidecar's 404 or 410, when the archive failed to say whether it has the record. The archive may be down for good,
/// so that is no reason to make a client try again. A damaged record is another matter: it exists.
pub async fn unconfirmed(answer: Response, error: &archive::Error) -> ApiError {
    const LACKING: &str = "the workspace's pod does not have this record";
    if matches!(error, archive::Error::Damaged(_)) {
        return failure(error, LACKING, None);
    }

    let code = answer.status();
    let body = read_body(answer.into_body(), SMALL_BODY).await.unwrap_or_default();
    let own = match serde_json::from_slice::<ApiError>(&body) {
        Ok(own) if own.code == code.as_u16() => own,
        _ if code == StatusCode::GONE => ApiError::new(410, reason::GONE, LACKING),
        _ => ApiError::not_found(LACKING),
    };
    ApiError { message: format!("{}; the archive could not be asked for it: {error}", own.message), ..own }
}

async fn read_body(body: Body, limit: usize) -> Option<Bytes> {
    timeout(BODY_TIMEOUT, axum::body::to_bytes(body, limit)).await.ok()?.ok()
}

/// The requests and the answers of both `wait` routes give the id of a run or a turn alike.
fn work_id(body: &[u8]) -> Option<String> {
    serde_json::from_slice::<WaitTurn>(body).ok()?.id
}

/// A loss is not: the volume may hold how the work really ended, and a prompt that was lost can be sent again.
fn is_final(operation: Operation, result: &[u8]) -> bool {
    if operation == Operation::ConversationWait {
        serde_json::from_slice(result)
            .is_ok_and(|turn: Turn| turn.stop_reason.is_some_and(|it| it != stop_reason::LOST))
    } else {
        serde_json::from_slice(result).is_ok_and(|answer: Answer| answer.status != Outcome::Lost)
    }
}

/// Clients ask again at once for a stream that ends, so one with nothing to send must be refused.
async fn unless_empty(response: Response) -> Result<Response, Miss> {
    let (head, body) = response.into_parts();
    let mut pieces = body.into_data_stream().try_filter(|piece| std::future::ready(!piece.is_empty()));

    match timeout(BODY_TIMEOUT, pieces.next()).await {
        Ok(Some(Ok(first))) => {
            Ok(Response::from_parts(head, Body::from_stream(stream::iter([Ok(first)]).chain(pieces))))
        }
        Ok(None) => Err(Miss::NothingNew),
        Ok(Some(Err(_))) | Err(_) => Err(broken_answer()),
    }
}

/// The archive's refusal, with why it was the one to ask.
async fn with_state(response: Response, stand_in: &StandIn) -> Result<Response, Miss> {
    let status = read_body(response.into_body(), SMALL_BODY).await.ok_or_else(broken_answer)?;
    let mut error: ApiError = serde_json::from_slice(&status).map_err(|_| broken_answer())?;

    error.message = format!("{}, and the archive says: {}", stand_in.state, error.message);
    if stand_in.archived != Archived::Complete {
        error.message = with_remedy(error.message, stand_in);
    }
    Ok(ErrorResponse::from(error).into_response())
}

fn broken_answer() -> Miss {
    Miss::Failed(archive::Error::Unavailable("its answer broke off".into()))
}

fn explain(miss: Miss, refusal: &ApiError, stand_in: &StandIn) -> ApiError {
    let state = &stand_in.state;
    let doubt = stand_in.archived.warning().map(|warning| format!(" ({warning})")).unwrap_or_default();

    match miss {
        Miss::NothingNew => refusal.clone(),
        Miss::Failed(error) => failure(&error, state, stand_in.remedy.as_deref()),
        Miss::NoResult => {
            let message = format!("{state}, and the archive cannot say how this work ended{doubt}");
            ApiError { message: with_remedy(message, stand_in), ..refusal.clone() }
        }
        Miss::UnknownId(id) => {
            let message = format!("{state}, and the archive knows no finished work with the id {id:?}{doubt}");
            ApiError { message: with_remedy(message, stand_in), ..refusal.clone() }
        }
        Miss::NoRecord => {
            let message = with_remedy(format!("{state}, and the archive does not have this record{doubt}"), stand_in);
            match stand_in.archived {
                Archived::Complete => ApiError::not_found(message),
                Archived::Behind { .. } => ApiError::new(409, reason::NOT_ARCHIVED, message),
            }
        }
    }
}

fn with_remedy(message: String, stand_in: &StandIn) -> String {
    match &stand_in.remedy {
        Some(remedy) => format!("{message}; {remedy}"),
        None => message,
    }
}

fn failure(error: &archive::Error, state: &str, remedy: Option<&str>) -> ApiError {
    let remedy = remedy.map(|remedy| format!(", and {remedy}")).unwrap_or_default();
    let message = format!("{state}, and {error}; `ptyard doctor` checks the archive{remedy}");

    match error {
        archive::Error::Damaged(_) | archive::Error::Refused(_) => ApiError::internal(message),
        _ => ApiError::unavailable(message),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wait_with_an_id_names_its_work() {
        for (body, expected) in
            [(r#"{"id":"a","raw":true}"#, true), (r#"{"id":null}"#, false), ("", false), ("{", false)]
        {
            assert_eq!(work_id(body.as_bytes()).is_some(), expected, "{body}");
        }
    }

    #[test]
    fn a_loss_is_not_taken_from_a_copy_that_is_behind() {
        let cases = [
            (Operation::ShellWait, r#"{"status":"exited","exitCode":3}"#, true),
            (Operation::ShellWait, r#"{"status":"lost"}"#, false),
            (Operation::ConversationWait, r#"{"status":"completed","stopReason":"error"}"#, true),
            (Operation::ConversationWait, r#"{"status":"completed","stopReason":"lost"}"#, false),
            (Operation::ConversationWait, r#"{"status":"running"}"#, false),
        ];

        for (operation, result, expected) in cases {
            assert_eq!(is_final(operation, result.as_bytes()), expected, "{result}");
        }
    }

    #[tokio::test]
    async fn a_followed_history_is_passed_on_whole_unless_it_is_empty() {
        let events = |pieces: &'static [&'static str]| {
            Response::new(Body::from_stream(stream::iter(pieces).map(|piece| Ok::<_, ApiError>(*piece))))
        };

        let Ok(passed) = unless_empty(events(&["", "data: 1\n\n", "data: 2\n\n"])).await else {
            panic!("it has events")
        };
        assert_eq!(read_body(passed.into_body(), SMALL_BODY).await.unwrap(), "data: 1\n\ndata: 2\n\n");

        assert!(matches!(unless_empty(events(&[""])).await, Err(Miss::NothingNew)));
    }

    #[tokio::test]
    async fn a_sidecars_refusal_stands_when_the_archive_is_down() {
        let down = archive::Error::Unavailable("no pod".into());
        let refusal = |error: &ApiError| ErrorResponse::from(error.clone()).into_response();

        for own in [ApiError::not_found("not recorded"), ApiError::new(410, reason::GONE, "not kept")] {
            let message = format!("{}; the archive could not be asked for it: {down}", own.message);
            assert_eq!(unconfirmed(refusal(&own), &down).await, ApiError { message, ..own });
        }

        for body in ["{", r#"{"code":401}"#] {
            let error = unconfirmed((StatusCode::GONE, body).into_response(), &down).await;
            assert_eq!(error.code, 410, "{body}");
        }

        let damaged = archive::Error::Damaged("index.json".into());
        assert_eq!(unconfirmed(refusal(&ApiError::not_found("no")), &damaged).await.code, 500);
    }
}
