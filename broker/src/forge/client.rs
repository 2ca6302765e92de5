//! Calls a forge's API for one task.

use std::time::Instant;

use axum::body::Body;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderValue};
use ptyard_protocol::broker::{Forge, Repository};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::dialect::Request;
use super::failure::{Answer, Failure};
use crate::broker::{Broker, now};
use crate::limits;
use crate::secrets::Credentials;
use crate::upstream::Outgoing;

pub struct Client<'a> {
    pub broker: &'a Broker,
    pub workspace: &'a str,
    pub forge: Forge,
    pub repository: &'a Repository,
    pub credentials: Credentials,
}

impl Client<'_> {
    pub async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T, Failure> {
        let answer = self.send(&request, &self.credentials).await?;
        if !answer.status.is_success() {
            return Err(self.failure(&request, &answer));
        }

        // The parser's error could quote the credentials.
        let parsed = answer.body.and_then(|body| serde_json::from_value(body).ok());
        let cause = || format!("{}: the answer is not {:?}'s; check forge", self.describe(&request), self.forge);
        parsed.ok_or_else(|| Failure::lasting(cause()))
    }

    /// For a path that may belong to another program on that server.
    pub async fn send_anonymously(&self, request: &Request) -> Result<Answer, Failure> {
        let anonymous = Credentials { authorities: self.credentials.authorities.clone(), ..Credentials::default() };
        self.send(request, &anonymous).await
    }

    pub fn failure(&self, request: &Request, answer: &Answer) -> Failure {
        Failure::of_answer(answer, &self.describe(request), &self.credentials.secrets, now())
    }

    fn describe(&self, request: &Request) -> String {
        format!("cannot {} at {}", request.purpose, self.repository)
    }

    async fn send(&self, request: &Request, credentials: &Credentials) -> Result<Answer, Failure> {
        let began = Instant::now();
        let answer = self.exchange(request, credentials).await;

        let status = answer.as_ref().ok().map(|answer| answer.status.as_u16());
        self.broker.metrics.forge_called(self.forge, status);
        tracing::info!(
            workspace = self.workspace,
            kind = "forge",
            repository = %self.repository,
            method = %request.method,
            url = request.url,
            status,
            cause = answer.as_ref().err().map(|failure| &failure.message),
            milliseconds = began.elapsed().as_millis() as u64,
            "call",
        );
        answer
    }

    async fn exchange(&self, request: &Request, credentials: &Credentials) -> Result<Answer, Failure> {
        let unanswered = |cause: &str| Failure::transient(format!("{}: {cause}", self.describe(request)));
        let outgoing = Outgoing {
            method: request.method.clone(),
            url: request.url.clone(),
            headers: headers(request),
            body: request.body.as_ref().map_or_else(Body::empty, |body| body.to_string().into()),
            patience: limits::FORGE_TIME,
        };

        let sent = self.broker.upstream.send(outgoing, credentials).await;
        let (head, body) = sent.map_err(|failure| unanswered(&failure.refusal.message))?.into_parts();
        let Ok(Ok(body)) = timeout(limits::FORGE_TIME, axum::body::to_bytes(body, limits::FORGE_ANSWER)).await else {
            return Err(unanswered(&format!("the answer broke off, or is over {} bytes", limits::FORGE_ANSWER)));
        };
        Ok(Answer { status: head.status, headers: head.headers, body: serde_json::from_slice(&body).ok() })
    }
}

fn headers(request: &Request) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    // GitHub refuses a request that has none.
    headers.insert(USER_AGENT, HeaderValue::from_static(concat!("ptyard/", env!("CARGO_PKG_VERSION"))));
    if request.body.is_some() {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    headers
}
