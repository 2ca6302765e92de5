//! The LFS calls to a repository: the batch call that says where objects are, and the check of its locks.
//!
//! Requests and batch answers are written anew from the fields that are known here, so nothing else gets through.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use ptyard_protocol::broker::{LOCAL_AUTHORITY, git_url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

use super::remote::{Content, Remote};
use super::sealed_link::{Action, Link};
use super::transfer::{LINK_HEADER, TRANSFER_PREFIX};
use crate::answer::{self, Unobserved};
use crate::call::Call;
use crate::limits;
use crate::refusal::{Ground, Refusal};

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";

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
    if request.objects.len() > limits::LFS_OBJECTS {
        return Err(Ground::TooLarge.because(format!("an LFS batch has at most {} objects", limits::LFS_OBJECTS)));
    }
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
    let read = timeout(limits::BODY_TIME, axum::body::to_bytes(response.into_body(), limits::LFS_ANSWER)).await;
    let answer = read.ok().and_then(Result::ok).and_then(|body| serde_json::from_slice(&body).ok());

    // The parser's error could quote the credentials.
    let host = remote.target.repository.server().authority();
    answer.ok_or_else(|| Ground::Upstream.because(format!("{host} gave an LFS answer that is too long or not valid")))
}

/// Leads each transfer to the broker.
fn sealed(remote: &Remote, mut answer: BatchAnswer, operation: Action) -> Result<BatchAnswer, Refusal> {
    let server = remote.target.repository.server();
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
