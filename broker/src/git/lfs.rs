//! Git LFS: the batch call that says where objects are, and the transfers that follow from it.
//!
//! Requests and batch answers are written anew from the fields that are known here, so nothing else gets through.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, HeaderName};
use http::{HeaderValue, Method, StatusCode};
use http_body_util::Limited;
use ptyard_protocol::broker::{LOCAL_AUTHORITY, git_url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

use super::remote::{Content, Remote};
use super::sealed_link::{Action, Link};
use super::target::Target;
use crate::answer::{self, Unobserved};
use crate::call::Call;
use crate::redactor::Redactor;
use crate::refusal::{Ground, Refusal};
use crate::secrets::Credentials;
use crate::upstream::Outgoing;
use crate::{headers, limits};

pub const TRANSFER_PREFIX: &str = "/lfs/";

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
const LINK_HEADER: &str = "x-ptyard-link";
const TRANSFER_HEADERS: [&str; 5] = ["accept", "user-agent", "content-type", "content-length", "range"];

#[derive(Serialize, Deserialize)]
struct BatchRequest {
    operation: Action,
    objects: Vec<ObjectId>,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    reference: Option<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hash_algo: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct ObjectId {
    oid: String,
    size: u64,
}

#[derive(Serialize, Deserialize)]
struct Reference {
    name: String,
}

#[derive(Serialize, Deserialize)]
struct LockQuery {
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    reference: Option<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct BatchAnswer {
    #[serde(default)]
    objects: Vec<Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hash_algo: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Object {
    oid: String,
    #[serde(default)]
    size: u64,
    /// Whether a transfer needs no credentials but those in its own headers.
    #[serde(default)]
    authenticated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    actions: Option<BTreeMap<Action, Location>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ObjectError>,
}

#[derive(Serialize, Deserialize)]
struct Location {
    href: String,
    header: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_in: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct ObjectError {
    code: i64,
    message: String,
}

async fn read<T: DeserializeOwned>(call: &Call, body: Body) -> Result<T, Refusal> {
    let body = call.read(body, limits::GIT_CONTROL).await?;
    serde_json::from_slice(&body)
        .map_err(|error| Ground::Invalid.because(format!("the LFS request is not valid: {error}")))
}

fn content(request: &impl Serialize) -> Content {
    Content::Typed(MEDIA_TYPE, json!(request).to_string().into())
}

pub async fn verify_locks(remote: Remote, body: Body) -> Result<Response, Refusal> {
    let query: LockQuery = read(&remote.call, body).await?;
    remote.relay(content(&query)).await
}

pub async fn batch(remote: Remote, body: Body) -> Result<Response, Refusal> {
    let request: BatchRequest = read(&remote.call, body).await?;
    if request.operation != Action::Download {
        remote.require_push()?;
    }

    let mut response = remote.send(content(&request)).await?;
    if response.status().is_success() {
        let answer = sealed(&remote, read_answer(&remote, response).await?, request.operation)?;
        response = ([(CONTENT_TYPE, MEDIA_TYPE)], Json(answer)).into_response();
    }
    Ok(answer::relay(remote.call.clone(), response, Unobserved, remote.redactor()))
}

async fn read_answer(remote: &Remote, response: Response) -> Result<BatchAnswer, Refusal> {
    let read = timeout(limits::BODY_TIME, axum::body::to_bytes(response.into_body(), limits::GIT_CONTROL)).await;
    let answer = read.ok().and_then(Result::ok).and_then(|body| serde_json::from_slice(&body).ok());

    // The parser's error could quote the credentials.
    let host = remote.target.server.authority();
    answer.ok_or_else(|| Ground::Upstream.because(format!("{host} gave an LFS answer that is too long or not valid")))
}

/// Leads each transfer to the broker.
fn sealed(remote: &Remote, mut answer: BatchAnswer, operation: Action) -> Result<BatchAnswer, Refusal> {
    let server = &remote.target.server;
    let batch = remote.target.url().replacen(&format!("{}/", server.origin()), &git_url(server), 1);

    for (index, object) in answer.objects.iter_mut().enumerate() {
        object.authenticated = true;
        let Some(actions) = &mut object.actions else { continue };
        actions.retain(|action, _| operation != Action::Download || *action == Action::Download);

        for (action, location) in actions {
            let href =
                std::mem::replace(&mut location.href, format!("http://{LOCAL_AUTHORITY}{TRANSFER_PREFIX}{index}"));
            let link = Link {
                action: *action,
                href,
                headers: location.header.take().unwrap_or_default(),
                batch: batch.clone(),
            };
            let sealed = link.seal(&remote.call.broker.sealing_key, &remote.call.pod.uid);
            let sealed = sealed.ok_or_else(|| Ground::Upstream.because("the broker cannot seal an LFS link"))?;
            location.header = Some([(LINK_HEADER.into(), sealed)].into());
        }
    }
    Ok(answer)
}

pub async fn transfer(call: Arc<Call>, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let sealed = head.headers.get(LINK_HEADER).map(HeaderValue::as_bytes).unwrap_or_default();
    let stale = || Ground::Denied.because("this LFS link no longer holds, as after the broker's restart; try again");
    let link = Link::open(sealed, &call.broker.sealing_key, &call.pod.uid).ok_or_else(stale)?;

    let target = Target::parse(&Method::POST, &link.batch.parse().map_err(|_| stale())?)?;
    let rule = target.rule(&call.rules.git).cloned().ok_or_else(stale)?;
    call.note(|entry| {
        entry.host = link.href.split('/').nth(2).map(String::from);
        entry.repository = Some(target.repository());
    });
    let remote = Remote::new(call, target, rule, &head.headers)?;

    let (method, body) = match link.action {
        Action::Download => (Method::GET, Body::empty()),
        Action::Upload => (Method::PUT, Body::new(Limited::new(body, limits::UPLOAD))),
        Action::Verify => (Method::POST, Body::new(Limited::new(body, limits::GIT_CONTROL))),
    };
    if head.method != method {
        return Err(Ground::Invalid.because(format!("this LFS link is for {method}")));
    }
    if link.action != Action::Download {
        remote.require_push()?;
    }

    let mut headers = headers::only(&head.headers, &TRANSFER_HEADERS);
    for (name, value) in &link.headers {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            headers.insert(name, value);
        }
    }
    headers::remove_hop_by_hop(&mut headers);

    let Remote { call, target, credentials, .. } = remote;
    let credentials = for_link(credentials, &link, &target);
    let outgoing = Outgoing { method, url: link.href, headers, body, patience: limits::UPLOAD_TIME };
    let mut response = call.broker.upstream.send(outgoing, &credentials).await?;

    let redactor = Redactor::new(&credentials.secrets);
    answer::remove_credentials(&mut response, &redactor);
    // An object is the repository's own content, and one changed byte would spoil it.
    let is_object =
        link.action == Action::Download && matches!(response.status(), StatusCode::OK | StatusCode::PARTIAL_CONTENT);
    Ok(answer::relay(call, response, Unobserved, if is_object { Redactor::default() } else { redactor }))
}

/// As with git-lfs itself, the repository's credentials go only to its own server, and only if the link has none.
fn for_link(mut credentials: Credentials, link: &Link, target: &Target) -> Credentials {
    let own = link.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("authorization"));
    let is_same_server = link.href.starts_with(&format!("{}/", target.server.origin()));

    if own.is_some() || !is_same_server {
        credentials.header = None;
    }
    credentials.secrets.extend(own.and_then(|(_, value)| value.rsplit(' ').next()).map(String::from));
    credentials
}
