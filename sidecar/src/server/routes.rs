//! The session routes as the gateway forwards them: `/v1/{resource}/{uid}/{subresource}/…`.
//!
//! Objects go by UID, so a call never reaches a namesake.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use percent_encoding::percent_decode_str;
use ptyard_protocol::ApiError;
use tokio::time::timeout;

use super::{link, tls};
use crate::http::{self, Reply, Request};
use crate::shell;
use crate::{Sidecar, agent, drive, files};

/// How long a call waits for the order that introduces its object, which travels on another connection.
const ORDER_WAIT: Duration = Duration::from_secs(20);

pub async fn route(sidecar: Arc<Sidecar>, identity: Arc<tls::Identity>, request: Request) -> Reply {
    let (method, path) = (request.method().clone(), request.uri().path().to_owned());
    if path == ptyard_protocol::link::PATH {
        return link::serve(sidecar, identity, request);
    }
    if path == ptyard_protocol::link::ADMIT_PATH {
        return sidecar.host.admit().and_then(|()| http::json(&true));
    }
    let unknown =
        || ApiError::not_found("this workspace's sidecar is older than this route; restart the workspace to update it");
    let ["", "v1", resource, uid, rest @ ..] = &path.split('/').collect::<Vec<_>>()[..] else { return Err(unknown()) };
    // Looking is not use, and a stream counts by what passes through it.
    let _awake = match rest {
        ["exec", "wait"] => None,
        ["exec" | "proxy", ..] => Some(sidecar.host.admit().map(|()| sidecar.host.hold())?),
        _ => None,
    };
    match *resource {
        "shells" => {
            let shell = known(&sidecar, "shell", || sidecar.shells.get(uid)).await?;
            match (method.as_str(), rest) {
                ("GET", ["attach"]) => shell::routes::attach(shell, request).await,
                ("GET", ["log", "watch"]) => shell::routes::watch(shell, request).await,
                ("GET", ["log"]) => shell::routes::log(shell, request).await,
                ("GET", ["log", "screen"]) => shell::routes::screen(shell, request).await,
                ("GET", ["log", "cast"]) => shell::routes::cast(shell, request).await,
                ("POST", ["exec", "run"]) => drive::routes::run(shell, request).await,
                ("POST", ["exec", "send"]) => drive::routes::send(shell, request).await,
                ("POST", ["exec", "step"]) => drive::routes::step(shell, request).await,
                ("POST", ["exec", "wait"]) => drive::routes::wait(shell, request).await,
                ("POST", ["exec", "cancel"]) => drive::routes::cancel(shell, request).await,
                ("POST", ["exec", "stop"]) => drive::routes::stop(shell, request).await,
                ("POST", ["exec", "resize"]) => drive::routes::resize(shell, request).await,
                ("POST", ["exec", verb]) => {
                    Err(ApiError::not_found(format!("this workspace's sidecar has no verb {verb:?}")))
                }
                _ => Err(unknown()),
            }
        }
        "agentsessions" => {
            let conversation = known(&sidecar, "agent session", || sidecar.agent.conversation(uid)).await?;
            agent::routes::conversation(conversation, rest, request).await.unwrap_or_else(|| Err(unknown()))
        }
        "workspaces" => {
            known(&sidecar, "workspace", || (sidecar.host.settings().workspace_uid == *uid).then_some(())).await?;
            match rest {
                ["proxy", "files", parts @ ..] => {
                    let path = percent_decode_str(&parts.join("/")).decode_utf8().map(String::from);
                    let path = path.map_err(|_| ApiError::bad_request("the path is not UTF-8"))?;
                    let response = files::serve(sidecar.files.clone(), path, request).await?;
                    let host = sidecar.host.clone();
                    Ok(response.map(|body| body.inspect_frame(move |_| host.touch()).boxed_unsync()))
                }
                ["proxy", "ports", port] => sidecar.tunnels.open(port, request).await,
                ["log", "setup"] => Ok(http::response(http::TEXT, http::full(sidecar.setup.log.since(0)))),
                _ => agent::routes::process(&sidecar.agent, rest, request).await.unwrap_or_else(|| Err(unknown())),
            }
        }
        _ => Err(unknown()),
    }
}

async fn known<T>(sidecar: &Sidecar, kind: &str, find: impl Fn() -> Option<T>) -> Result<T, ApiError> {
    let found = sidecar.host.until(|| find().filter(|_| sidecar.host.is_configured()));
    timeout(ORDER_WAIT, found)
        .await
        .map_err(|_| ApiError::unavailable(format!("the operator has not told the pod about this {kind} yet")))
}
