//! Forwards git's calls for the repositories that a rule covers, and the pushes that it allows.

use std::sync::Arc;

use axum::body::{Body, BodyDataStream};
use axum::extract::Request;
use axum::response::{IntoResponse, Redirect, Response};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http_body_util::Limited;
use tokio::time::timeout;

use super::lfs;
use super::push::Push;
use super::remote::{Content, Remote};
use super::target::{Service, Target};
use crate::answer::{self, Unobserved};
use crate::call::Call;
use crate::redactor::Redactor;
use crate::refusal::{Ground, Refusal};
use crate::{egress, limits};

const FETCH_REQUEST: &str = "application/x-git-upload-pack-request";
const FETCH_RESULT: &str = "application/x-git-upload-pack-result";
const PUSH_REQUEST: &str = "application/x-git-receive-pack-request";
const PUSH_RESULT: &str = "application/x-git-receive-pack-result";

pub async fn forward(call: Arc<Call>, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let target = Target::parse(&head.method, &head.uri)?;
    call.note(|entry| {
        entry.host = Some(target.repository.server().authority());
        entry.repository = Some(target.repository.to_string());
    });

    let Some(rule) = target.repository.rule(&call.rules.git).cloned() else { return outside_the_rules(&call, &target) };
    if target.service != Service::Fetch && head.headers.contains_key(CONTENT_ENCODING) {
        return Err(Ground::Invalid.because("only a fetch may be compressed"));
    }

    let remote = Remote::new(call, target, rule, &head.headers)?;
    let body = Body::new(Limited::new(body, limits::UPLOAD));
    match remote.target.service {
        Service::AdvertiseFetch | Service::ListLocks => remote.relay(Content::None).await,
        Service::AdvertisePush => {
            remote.require_push()?;
            remote.relay(Content::None).await
        }
        Service::Fetch => fetch(remote, body).await,
        Service::Push => push(remote, body).await,
        Service::LfsBatch => lfs::batch(remote, body).await,
        Service::VerifyLocks => lfs::verify_locks(remote, body).await,
    }
}

/// git sends all of a server's URLs here. If `egress` lists that server, git is sent on to it, through the proxy.
fn outside_the_rules(call: &Call, target: &Target) -> Result<Response, Refusal> {
    if egress::lists(&call.rules.egress, target.repository.server()) {
        return Ok(Redirect::temporary(&target.url()).into_response());
    }
    let message =
        format!("{} is not under any url in spec.git of the AccessBroker {}", target.repository, call.rules.name);
    Err(Ground::Denied.because(message))
}

async fn fetch(remote: Remote, body: Body) -> Result<Response, Refusal> {
    let response = remote.send(Content::Typed(FETCH_REQUEST, body)).await?;

    // A pack is the repository's own content, and one changed byte would spoil it.
    let is_pack =
        response.status().is_success() && response.headers().get(CONTENT_TYPE).is_some_and(|it| it == FETCH_RESULT);
    let redactor = if is_pack { Redactor::default() } else { remote.redactor() };
    Ok(answer::relay(remote.call, response, Unobserved, redactor))
}

async fn push(remote: Remote, body: Body) -> Result<Response, Refusal> {
    remote.require_push()?;

    let mut pieces = body.into_data_stream();
    let read = timeout(limits::BODY_TIME, read_commands(&mut pieces)).await;
    let (push, start) =
        read.map_err(|_| Ground::Invalid.because("the push's ref commands took too long to arrive"))??;
    remote.call.note(|entry| entry.refs = Some(push.refs.join(" ")));

    let Err(refusal) = remote.check(&push) else {
        let body = Body::from_stream(stream::iter([Ok(start)]).chain(pieces));
        return remote.relay(Content::Typed(PUSH_REQUEST, body)).await;
    };

    // git reads no answer before it has sent the whole pack.
    let _ = timeout(limits::UPLOAD_TIME, async { while let Some(Ok(_)) = pieces.next().await {} }).await;
    let Some(report) = push.rejection(&format!("ptyard: {}", refusal.message)) else { return Err(refusal) };
    remote.call.note(|entry| entry.refusal = Some(refusal));
    Ok(([(CONTENT_TYPE, PUSH_RESULT)], report).into_response())
}

/// Also gives all that it has read, which may include the start of the pack.
async fn read_commands(pieces: &mut BodyDataStream) -> Result<(Push, Bytes), Refusal> {
    let mut start = Vec::new();
    let mut parsed_bytes = 0;

    loop {
        let piece = pieces.next().await.and_then(Result::ok);
        start.extend_from_slice(piece.as_deref().unwrap_or_default());
        let is_last_try = piece.is_none() || start.len() > limits::GIT_CONTROL;

        // Each try begins at the start, so one for every small piece would cost the square of the length.
        if is_last_try || start.len() >= 2 * parsed_bytes {
            parsed_bytes = start.len();
            if let Some(push) = Push::parse(&start).map_err(|error| Ground::Invalid.because(error.to_string()))? {
                return Ok((push, start.into()));
            }
        }
        if is_last_try {
            let message = format!(
                "the push's ref commands do not end within {} bytes; push fewer refs at once",
                limits::GIT_CONTROL
            );
            return Err(Ground::Invalid.because(message));
        }
    }
}
