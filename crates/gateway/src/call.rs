//! One request from start to finish: who, whether, and the record of it.

use std::sync::Arc;
use std::time::Instant;

use http::header::{self, HeaderValue};
use http::{HeaderMap, Method};
use ptyard_protocol::{ApiError, PREFIX, limits};
use rustls::pki_types::CertificateDer;

use crate::identity::{Caller, Proof};
use crate::locate::Hints;
use crate::quota::Slot;
use crate::reply::{self, Request, Response};
use crate::route::{Route, Style};
use crate::ticket::Scope;
use crate::{Gateway, console, discovery, openapi};

/// An authorized call. It counts against its user's quota for as long as it lives.
pub struct Call {
    pub gateway: Arc<Gateway>,
    pub caller: Caller,
    pub route: Route,
    pub hints: Hints,
    _slot: Slot,
}

impl Call {
    /// Returns, with the reason, once the call may not go on.
    pub async fn interrupted(&self) -> ApiError {
        let gateway = &self.gateway;
        tokio::select! {
            error = gateway.reviews.revoked(&self.caller, &self.route, gateway.config.recheck_interval) => {
                tracing::info!(user = self.caller.user.name, name = self.route.object.name, cause = error.message, "a call was cut off");
                error
            }
            () = gateway.closing.cancelled() => ApiError::unavailable("this gateway is shutting down; what the call began goes on"),
        }
    }
}

/// What is known of a request when it ends, for the log.
#[derive(Default)]
struct Record {
    user: String,
    proof: &'static str,
    route: Option<String>,
}

impl Gateway {
    pub(crate) async fn handle(self: Arc<Self>, chain: &[CertificateDer<'static>], request: Request) -> Response {
        let (method, path) = (request.method().clone(), request.uri().path().to_owned());
        let upgrades = request.headers().contains_key(header::UPGRADE);
        let origin = request.headers().get(header::ORIGIN).cloned();
        let listed =
            origin.clone().filter(|origin| self.config.allowed_origins.iter().any(|allowed| allowed == origin));
        let mut record = Record::default();
        let result = match discovery::document(&path) {
            // These hold nothing about any object or user.
            Some(document) if method == Method::GET => return reply::json(200, document),
            _ if method == Method::GET && path == "/openapi.json" => Ok(reply::json(200, openapi::json())),
            _ if method == Method::GET && console::is_route(&path) => self.console.bundle().await,
            _ if origin.is_some() && listed.is_none() && !self.config.allowed_origins.is_empty() => {
                Err(ApiError::forbidden("this origin is not among the gateway's allowed origins"))
            }
            _ if method == Method::OPTIONS && listed.is_some() => Ok(reply::json(200, "{}")),
            _ => self.call(chain, request, &mut record).await,
        };
        let mut response = result.unwrap_or_else(|error| reply::failure(&error));
        let code = response.status().as_u16();
        if path.starts_with(PREFIX) {
            tracing::info!(user = record.user, proof = record.proof, %method, path, code, "call");
            self.metrics.count_call(record.route.unwrap_or_default(), code);
        }
        if upgrades && code != 101 {
            // The API server hangs up after it has passed on such a refusal, and would not tell the client.
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        guard(response.headers_mut(), listed);
        response
    }

    async fn call(
        self: &Arc<Self>,
        chain: &[CertificateDer<'static>],
        request: Request,
        record: &mut Record,
    ) -> Result<Response, ApiError> {
        let path = request.uri().path().strip_prefix(PREFIX).filter(|path| path.starts_with('/'));
        let route = Route::parse(
            request.method(),
            path.ok_or_else(|| ApiError::not_found(format!("session routes start with {PREFIX}")))?,
        )?;
        record.route = Some(format!("{}/{}", route.object.kind.plural(), route.object.subresource));
        let caller = self.identify(chain, request.headers()).await?;
        (record.user, record.proof) = (caller.user.name.clone(), caller.proof.name());
        let slot = self.quota.admit(&caller.user.name, Instant::now())?;

        let mut hints = Hints::default();
        for (key, value) in form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()) {
            match &*key {
                "uid" => hints.uid = Some(value.into()),
                "sessionId" => hints.resumes = route.style == Style::Socket,
                _ => {}
            }
        }
        if let Proof::Ticket(scope) = &caller.proof {
            if scope.object != route.object || route.style == Style::Ticket {
                return Err(ApiError::forbidden("the ticket is for another object or route"));
            }
            hints.uid = Some(scope.uid.clone());
        }
        self.reviews.authorize(&caller.user, &route, false).await?;

        if route.style == Style::Ticket {
            let scope = Scope { uid: self.object(&route, hints.uid.as_deref()).await?.0, object: route.object };
            return Ok(reply::json(
                200,
                serde_json::json!(self.tickets.issue(&caller.user, &scope, jiff::Timestamp::now())),
            ));
        }
        if route.style == Style::Json && hyper::body::Body::size_hint(request.body()).lower() > limits::JSON_BODY as u64
        {
            return Err(ApiError::too_large(format!("the request body is larger than {} bytes", limits::JSON_BODY)));
        }
        Arc::new(Call { gateway: self.clone(), caller, route, hints, _slot: slot }).forward(request).await
    }
}

/// Whatever a workspace sends must never run as a page of the gateway's origin, or of the API server's.
fn guard(headers: &mut HeaderMap, origin: Option<HeaderValue>) {
    let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
    set(header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    set(header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'");
    set(header::CACHE_CONTROL, "no-store");
    if let Some(origin) = origin {
        set(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, HEAD, PUT, POST, DELETE");
        set(
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            "authorization, content-type, if-match, if-none-match, last-event-id, range",
        );
        set(header::ACCESS_CONTROL_EXPOSE_HEADERS, "*");
        set(header::VARY, "origin");
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    }
}
