//! `/auth/…`: signing in and out. A sign-in that is under way is kept in the browser, so strangers cost no memory.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Redirect;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cookie::time::Duration;
use http::{HeaderMap, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use ptyard_client::{BearerToken, Client};
use ptyard_cluster::describe;
use ptyard_console::{Caller, Scope, User};
use serde::{Deserialize, Serialize};
use tokio::sync::SemaphorePermit;
use tokio::time::timeout;

use crate::cookies;
use crate::guard::is_from_own_page;
use crate::identity::{Identity, IdentityError};
use crate::provider::{Challenge, ProviderError, Tokens};
use crate::sessions::TooManySessions;
use crate::state::AppState;
use crate::supervisor::Supervisor;

const SIGN_IN_MINUTES: i64 = 10;
const SIGNED_OUT_DAYS: i64 = 30;
/// A longer place in the page might not fit in a cookie, and is forgotten.
const LONGEST_PLACE: usize = 1024;
const SLOT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(20);

/// The cookie of a sign-in that is under way.
#[derive(Serialize, Deserialize)]
struct Pending {
    challenge: Challenge,
    /// The page's fragment to come back to.
    place: String,
}

#[derive(Deserialize)]
pub struct StartQuery {
    #[serde(default)]
    next: String,
}

#[derive(Deserialize)]
pub struct CallbackQuery {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum SignInError {
    #[error("too many people are signing in at once")]
    Busy,
    #[error("this sign-in took over {SIGN_IN_MINUTES} minutes, or began in another browser or at another address")]
    NotPending,
    #[error("the provider refused: {0}")]
    Refused(String),
    #[error(transparent)]
    Provider(#[from] ProviderError),
    #[error(transparent)]
    Client(#[from] ptyard_client::Error),
    #[error(transparent)]
    Identity(#[from] IdentityError),
    #[error(transparent)]
    Full(#[from] TooManySessions),
}

type Answer = (HeaderMap, Redirect);

pub async fn start(State(app): State<Arc<AppState>>, Query(query): Query<StartQuery>, request: HeaderMap) -> Answer {
    let mut headers = HeaderMap::new();

    // The provider may answer without asking, and the new session would end the one that has the person's terminals.
    if !is_from_own_page(&request, &app.url.origin()) {
        return (headers, Redirect::to(app.url.page("").as_str()));
    }

    let outcome = send_to_provider(&app, &query.next, &request, &mut headers).await;
    (headers, outcome.unwrap_or_else(|error| show_error(&app, &error)))
}

pub async fn callback(
    State(app): State<Arc<AppState>>,
    Query(query): Query<CallbackQuery>,
    request: HeaderMap,
) -> Answer {
    let mut headers = HeaderMap::new();
    let outcome = finish(&app, query, &request, &mut headers).await;
    (headers, outcome.unwrap_or_else(|error| show_error(&app, &error)))
}

pub async fn sign_out(State(app): State<Arc<AppState>>, request: HeaderMap) -> (StatusCode, HeaderMap) {
    end_session(&app, &request);

    let mut headers = HeaderMap::new();
    cookies::remove(&mut headers, cookies::SESSION);
    cookies::set(&mut headers, cookies::SIGNED_OUT, "1", Some(Duration::days(SIGNED_OUT_DAYS)));
    (StatusCode::NO_CONTENT, headers)
}

async fn send_to_provider(
    app: &AppState,
    next: &str,
    request: &HeaderMap,
    headers: &mut HeaderMap,
) -> Result<Redirect, SignInError> {
    let _slot = wait_for_slot(app).await?;
    let has_signed_out = cookies::get(request, cookies::SIGNED_OUT).is_some();
    let (url, challenge) = app.provider.authorize(has_signed_out).await?;

    let name = cookies::sign_in_name(challenge.state.secret());
    let place = if next.len() <= LONGEST_PLACE { next.trim_start_matches('#') } else { "" };
    let pending = serde_json::json!(Pending { challenge, place: place.into() });

    let value = BASE64_URL_SAFE_NO_PAD.encode(pending.to_string());
    cookies::set(headers, &name, &value, Some(Duration::minutes(SIGN_IN_MINUTES)));
    Ok(Redirect::to(url.as_str()))
}

async fn finish(
    app: &Arc<AppState>,
    query: CallbackQuery,
    request: &HeaderMap,
    headers: &mut HeaderMap,
) -> Result<Redirect, SignInError> {
    // Finding the cookie is the check of `state`.
    let name = cookies::sign_in_name(&query.state);
    let pending = read_pending(request, &name).ok_or(SignInError::NotPending)?;
    cookies::remove(headers, &name);

    let Some(code) = query.code else {
        let reason = query.error_description.or(query.error);
        return Err(SignInError::Refused(reason.unwrap_or_else(|| "it sent no code".into())));
    };

    let _slot = wait_for_slot(app).await?;
    let tokens = app.provider.exchange(code, pending.challenge).await?;
    let id = start_session(app, tokens).await?;

    end_session(app, request);
    cookies::set(headers, cookies::SESSION, &id, None);
    cookies::remove(headers, cookies::SIGNED_OUT);
    Ok(Redirect::to(app.url.page(&pending.place).as_str()))
}

async fn wait_for_slot(app: &AppState) -> Result<SemaphorePermit<'_>, SignInError> {
    match timeout(SLOT_TIMEOUT, app.sign_in_slots.acquire()).await {
        Ok(Ok(slot)) => Ok(slot),
        _ => Err(SignInError::Busy),
    }
}

fn read_pending(request: &HeaderMap, name: &str) -> Option<Pending> {
    let json = BASE64_URL_SAFE_NO_PAD.decode(cookies::get(request, name)?).ok()?;
    serde_json::from_slice(&json).ok()
}

/// Gives the session's id.
async fn start_session(app: &Arc<AppState>, tokens: Tokens) -> Result<String, SignInError> {
    let bearer = BearerToken::new(&tokens.id_token)?;
    let client = Client::with_bearer(app.cluster.clone(), bearer.clone())?;
    let identity = Identity::of(&client).await?;

    let name = tokens.display_name.clone().unwrap_or_else(|| identity.user.clone());
    let user = User { id: identity.user.clone(), name };
    let caller = Arc::new(Caller::new(client, Scope::Any { suggested: app.namespaces.clone() }, Some(user)));
    let id = app.sessions.start(caller.clone())?;

    let supervisor = Supervisor { app: app.clone(), session_id: id.clone(), caller, bearer };
    tokio::spawn(supervisor.run(tokens, identity));
    Ok(id)
}

fn end_session(app: &AppState, request: &HeaderMap) {
    if let Some(id) = cookies::get(request, cookies::SESSION) {
        app.sessions.end(&id);
    }
}

fn show_error(app: &AppState, error: &SignInError) -> Redirect {
    let message = describe(error);
    tracing::info!(error = message, "a sign-in failed");

    let fragment = format!("sign-in-error={}", utf8_percent_encode(&message, NON_ALPHANUMERIC));
    Redirect::to(app.url.page(&fragment).as_str())
}
