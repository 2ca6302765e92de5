//! `/live`: resource changes on one WebSocket. A watch for each kind over HTTP would use up a browser's connections.

use std::pin::pin;
use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Query, Request};
use axum::response::Response;
use futures::stream::{BoxStream, SelectAll, select_all};
use futures::{Sink, SinkExt, StreamExt};
use http::header::{HeaderValue, SEC_WEBSOCKET_PROTOCOL};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use ptyard_api::{AccessBroker, AgentSession, AgentTask, Shell, Workspace};
use ptyard_client::{Client, Object, is_dns_label};
use ptyard_protocol::ApiError;
use ptyard_protocol::attach::SUBPROTOCOL;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::caller::{Caller, Scope};
use crate::error::HttpError;
use crate::heartbeat::heartbeats;

/// The page has nothing to say on this socket.
const LARGEST_MESSAGE: usize = 1024;

type Frames = BoxStream<'static, Value>;

/// With neither, the page gets what `/config` names.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LiveQuery {
    namespace: Option<String>,
    #[serde(default)]
    all_namespaces: bool,
}

/// What one socket follows.
struct Subscription {
    client: Client,
    everywhere: bool,
}

pub async fn upgrade(
    Extension(caller): Extension<Arc<Caller>>,
    Query(query): Query<LiveQuery>,
    request: Request,
) -> Result<Response, HttpError> {
    let subscription = Subscription::new(&caller, query)?;
    let changes = subscription.watch()?;

    let mut response = create_response_with_body(&request, Body::empty)
        .map_err(|error| ApiError::bad_request(format!("this route needs a WebSocket upgrade: {error}")))?;
    if request.headers().contains_key(SEC_WEBSOCKET_PROTOCOL) {
        response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(SUBPROTOCOL));
    }

    let slot = caller.reserve_socket()?;
    let serving = subscription.serve(hyper::upgrade::on(request), changes);
    tokio::spawn(async move {
        caller.ended.run_until_cancelled(serving).await;
        drop(slot);
    });
    Ok(response)
}

impl Subscription {
    fn new(caller: &Caller, query: LiveQuery) -> Result<Self, ApiError> {
        let Some(namespace) = query.namespace else {
            if query.all_namespaces {
                caller.check_namespace(None)?;
            }
            let everywhere = query.all_namespaces || caller.scope == Scope::All;
            return Ok(Self { client: caller.client.clone(), everywhere });
        };

        // It becomes part of a path.
        if !is_dns_label(&namespace) {
            return Err(ApiError::bad_request(format!("{namespace:?} is not the name of a namespace")));
        }
        caller.check_namespace(Some(&namespace))?;
        Ok(Self { client: caller.client.in_namespace(&namespace), everywhere: false })
    }

    /// Each kind starts with a `reset`.
    fn watch(&self) -> ptyard_client::Result<SelectAll<Frames>> {
        Ok(select_all([
            self.watch_kind::<Workspace>()?,
            self.watch_kind::<Shell>()?,
            self.watch_kind::<AgentSession>()?,
            self.watch_kind::<AgentTask>()?,
            self.watch_kind::<AccessBroker>()?,
        ]))
    }

    fn watch_kind<K: Object>(&self) -> ptyard_client::Result<Frames> {
        let frames = self.client.watch_kind::<K>(self.everywhere)?.map(|change| match change {
            Ok(change) => json!(change),
            Err(error) => {
                let mut frame = json!({"type": "error", "kind": K::kind(&()), "message": error.to_string()});
                if let Some(code) = error.code() {
                    frame["code"] = json!(code);
                }
                frame
            }
        });
        Ok(frames.boxed())
    }

    async fn serve(self, upgrade: OnUpgrade, changes: SelectAll<Frames>) {
        let Ok(connection) = upgrade.await else { return };
        let config =
            WebSocketConfig::default().max_message_size(Some(LARGEST_MESSAGE)).max_frame_size(Some(LARGEST_MESSAGE));
        let socket = WebSocketStream::from_raw_socket(TokioIo::new(connection), Role::Server, Some(config)).await;
        let (sink, mut incoming) = socket.split();

        // Reading answers pings, and notices that the page has gone.
        let page_has_gone = async { while let Some(Ok(_)) = incoming.next().await {} };

        tokio::select! {
            () = self.send_frames(sink, changes) => {}
            () = page_has_gone => {}
        }
    }

    async fn send_frames(&self, mut sink: impl Sink<Message> + Unpin, mut changes: SelectAll<Frames>) {
        let mut heartbeats = pin!(heartbeats(self.client.clone()));
        let mut was_reachable = true;

        loop {
            let frame = tokio::select! {
                Some(change) = changes.next() => change,
                Some(heartbeat) = heartbeats.next() => {
                    // The watches may still wait on connections that the cut has left dead.
                    if heartbeat.reachable && !was_reachable {
                        let Ok(restarted) = self.watch() else { return };
                        changes = restarted;
                    }
                    was_reachable = heartbeat.reachable;
                    json!(heartbeat)
                }
            };

            if sink.send(Message::text(frame.to_string())).await.is_err() {
                return;
            }
        }
    }
}
