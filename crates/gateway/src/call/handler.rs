//! The handler of every session route: who is calling, whether they may, and then the call itself.

use std::sync::Arc;

use axum::Extension;
use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use jiff::Timestamp;
use ptyard_protocol::routes::Style;
use ptyard_protocol::{ApiError, limits};

use super::authorized_call::AuthorizedCall;
use super::forward::forward;
use crate::app_state::AppState;
use crate::auth::{ClientCertificates, Credential, Scope};
use crate::locate::{Query, Search};
use crate::reply::{self, ErrorResponse};
use crate::session_path::SessionPath;

/// What was learnt of a call before it was answered, for the call log. It travels in the response's extensions.
#[derive(Clone, Default)]
pub struct CallRecord {
    /// The resource and subresource, such as `shells/exec`.
    pub route: String,
    pub user: String,
    pub credential: &'static str,
}

pub async fn handle(
    State(state): State<Arc<AppState>>,
    Extension(certificates): Extension<ClientCertificates>,
    request: Request,
) -> Response {
    let mut record = CallRecord::default();
    let (head, body) = request.into_parts();

    let result = match authorize(state, &certificates, &head, &mut record).await {
        Ok(call) => perform(Arc::new(call), Request::from_parts(head, body)).await.map_err(ErrorResponse::from),
        Err(refusal) => Err(refusal),
    };
    (Extension(record), result).into_response()
}

async fn authorize(
    state: Arc<AppState>,
    certificates: &ClientCertificates,
    head: &Parts,
    record: &mut CallRecord,
) -> Result<AuthorizedCall, ErrorResponse> {
    let path = SessionPath::parse(&head.method, head.uri.path())?;
    record.route = format!("{}/{}", path.resource.kind.plural(), path.resource.subresource);

    let caller = state.authenticator().identify(certificates, &head.headers).await?;
    record.user.clone_from(&caller.user.name);
    record.credential = caller.credential.name();

    let slot = state.quota.admit(&caller.user.name)?;

    let mut query = Query::new(&path, head.uri.query().unwrap_or_default())?;
    if let Credential::Ticket(scope) = &caller.credential {
        // A ticket that could mint another would never expire.
        if scope.resource != path.resource || path.route().style == Style::Ticket {
            return Err(ApiError::forbidden("the ticket is for another object or route").into());
        }
        query.uid = Some(scope.uid.clone());
    }

    state.reviews.authorize(&caller.user, &path).await?;
    Ok(AuthorizedCall { state, caller, path, query, _slot: slot })
}

async fn perform(call: Arc<AuthorizedCall>, request: Request) -> Result<Response, ApiError> {
    let declared_length = request.body().size_hint().lower();

    match call.path.route().style {
        Style::Ticket => issue_ticket(&call).await,
        Style::Json if declared_length > limits::JSON_BODY as u64 => {
            Err(ApiError::too_large(format!("the request body is larger than {} bytes", limits::JSON_BODY)))
        }
        Style::Json | Style::Socket | Style::File => forward(call, request).await,
    }
}

async fn issue_ticket(call: &Arc<AuthorizedCall>) -> Result<Response, ApiError> {
    let mut search = Search::new(&call.state.locator, &call.query);
    let uid = tokio::select! {
        biased;
        uid = search.subject_uid() => uid?,
        error = call.interruption() => return Err(error),
    };

    let scope = Scope { resource: call.path.resource.clone(), uid };
    let ticket = call.state.tickets.issue(&call.caller.user, &scope, Timestamp::now());
    Ok(reply::json(serde_json::json!(ticket)))
}
