//! Reads from one sidecar, within limits of size and time. It uses only routes that are not use, and wake nothing.
//!
//! No error repeats what the sidecar said.

use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::header::HOST;
use http::{HeaderMap, Request, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use ptyard_cluster::sidecars::{Address, Sidecars};
use ptyard_protocol::routes::{Operation, Target};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout};

use super::error::CollectError;
use super::memory::{Lease, Share};

/// How long a sidecar may take over one answer. Time that the collector spends elsewhere does not count.
const ANSWER_TIME: Duration = Duration::from_secs(15);

pub struct Source<'a> {
    pub sidecars: &'a Sidecars,
    pub pod: &'a Address,
    pub memory: &'a Share<'a>,
}

/// What to ask a sidecar for.
pub struct Resource {
    /// For messages, such as "a recording".
    what: &'static str,
    path: String,
    /// The most bytes of the answer.
    limit: usize,
}

/// An answer that is being read. What is read from it counts against the leader's memory until it is dropped.
pub struct Download<'a> {
    pub status: StatusCode,
    pub headers: HeaderMap,
    resource: Resource,
    body: Incoming,
    received: usize,
    time_left: Duration,
    lease: Lease<'a>,
}

impl Resource {
    pub fn route(what: &'static str, operation: Operation, uid: &str, limit: usize) -> Self {
        Self { what, path: Target::from(operation).sidecar_path(uid), limit }
    }

    /// One of the paths of `protocol::records`.
    pub fn records(what: &'static str, pattern: &str, uid: &str, limit: usize) -> Self {
        Self { what, path: pattern.replace("{uid}", uid), limit }
    }

    pub fn with_query(self, query: &str) -> Self {
        Self { path: format!("{}?{query}", self.path), ..self }
    }

    fn bad_answer(&self, fault: impl std::fmt::Display) -> CollectError {
        CollectError::BadAnswer(format!("{} {fault}", self.what))
    }
}

impl<'a> Source<'a> {
    /// For what every sidecar has.
    pub async fn get(&self, resource: Resource) -> Result<Download<'a>, CollectError> {
        let refusal = resource.bad_answer("is unknown to it");
        self.get_if_kept(resource).await?.ok_or(refusal)
    }

    /// `None` if the sidecar says that it does not have it.
    pub async fn get_if_kept(&self, resource: Resource) -> Result<Option<Download<'a>>, CollectError> {
        let download = self.get_or_refusal(resource, &[StatusCode::NOT_FOUND, StatusCode::GONE]).await?;
        Ok((download.status == StatusCode::OK).then_some(download))
    }

    /// A success, or an answer with one of these statuses.
    pub async fn get_or_refusal(
        &self,
        resource: Resource,
        refusals: &[StatusCode],
    ) -> Result<Download<'a>, CollectError> {
        let started = Instant::now();
        let response = match timeout(ANSWER_TIME, self.send(&resource)).await {
            Ok(response) => response?,
            Err(_elapsed) => return Err(resource.bad_answer(too_slow())),
        };

        let status = response.status();
        if status != StatusCode::OK && !refusals.contains(&status) {
            return Err(resource.bad_answer(format!("was refused with {status}")));
        }

        let (head, body) = response.into_parts();
        let time_left = ANSWER_TIME.saturating_sub(started.elapsed());
        Ok(Download {
            status,
            headers: head.headers,
            resource,
            body,
            received: 0,
            time_left,
            lease: self.memory.lease(),
        })
    }

    async fn send(&self, resource: &Resource) -> Result<http::Response<Incoming>, CollectError> {
        let mut is_first_try = true;

        loop {
            let request = Request::get(&resource.path).header(HOST, "sidecar").body(Body::empty());
            let request = request.map_err(|_| resource.bad_answer("has no valid path"))?;
            let mut connection = self.sidecars.connection(self.pod).await.map_err(unreachable)?;

            match connection.send_request(request).await {
                Ok(response) => {
                    self.sidecars.keep(self.pod, connection);
                    return Ok(response);
                }
                // The sidecar may have just closed a connection that was idle.
                Err(_) if is_first_try => is_first_try = false,
                Err(error) => return Err(unreachable(error)),
            }
        }
    }
}

impl Download<'_> {
    /// All the rest.
    pub async fn bytes(&mut self) -> Result<Bytes, CollectError> {
        self.piece(usize::MAX).await
    }

    /// The next piece, which ends soon after it has reached `at_least`. It is empty at the end.
    pub async fn piece(&mut self, at_least: usize) -> Result<Bytes, CollectError> {
        let mut piece = Vec::new();

        while piece.len() < at_least
            && let Some(data) = self.next_data().await?
        {
            self.received += data.len();
            if self.received > self.resource.limit {
                return Err(self.resource.bad_answer(format!("is larger than {} bytes", self.resource.limit)));
            }

            self.lease.grow_to(piece.len() + data.len()).await;
            piece.extend_from_slice(&data);
        }
        Ok(piece.into())
    }

    pub fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T, CollectError> {
        serde_json::from_slice(json).map_err(|_| self.malformed())
    }

    pub fn malformed(&self) -> CollectError {
        self.resource.bad_answer("is malformed")
    }

    async fn next_data(&mut self) -> Result<Option<Bytes>, CollectError> {
        let started = Instant::now();
        let frame = timeout(self.time_left, self.body.frame()).await;
        self.time_left = self.time_left.saturating_sub(started.elapsed());

        match frame {
            Ok(None) => Ok(None),
            Ok(Some(Ok(frame))) => Ok(Some(frame.into_data().unwrap_or_default())),
            Ok(Some(Err(_))) => Err(self.resource.bad_answer("was cut short")),
            Err(_elapsed) => Err(self.resource.bad_answer(too_slow())),
        }
    }
}

fn too_slow() -> String {
    format!("took more than {} s", ANSWER_TIME.as_secs())
}

fn unreachable(error: impl std::error::Error) -> CollectError {
    CollectError::SidecarUnreachable(error.to_string())
}
