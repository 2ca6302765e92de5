//! Checks a model call, and forwards it with the key.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use bytes::Bytes;
use http::HeaderValue;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::request::Parts;
use ptyard_protocol::broker::ProviderRule;
use tokio::time::timeout;

use super::charge::{Charge, Framing};
use super::meter::Meter;
use super::policy::Policy;
use super::request::ModelRequest;
use super::route::{Format, Operation, Route};
use crate::answer::{self, Unobserved};
use crate::call::Call;
use crate::ledger::Outcome;
use crate::redactor::Redactor;
use crate::refusal::{Ground, Refusal};
use crate::secrets::Credentials;
use crate::upstream::Outgoing;
use crate::{headers, limits};

pub const PREFIX: &str = "/providers/";

const HEADERS: [&str; 8] = [
    "accept",
    "user-agent",
    "anthropic-version",
    "anthropic-beta",
    "openai-beta",
    "x-stainless-",
    "x-goog-api-client",
    "x-session-affinity",
];
/// A longer body is looked through on another thread, so that it holds up no stream.
const SHORT_BODY: usize = 256 * 1024;

pub async fn forward(call: Arc<Call>, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    // It is read before any refusal, which a caller that is still sending would not see.
    let body = call.read(body, limits::MODEL_REQUEST).await?;
    call.pod.require_workspace("call a model")?;

    let path = head.uri.path().strip_prefix(PREFIX).unwrap_or_default();
    let (name, path) = path.split_once('/').unwrap_or((path, ""));
    let rules = call.rules.clone();
    let Some(provider) = rules.providers.iter().find(|provider| provider.name == name) else {
        let message = format!("there is no provider {name:?} in spec.providers of the AccessBroker {}", rules.name);
        return Err(Ground::NotFound.because(message));
    };
    call.note(|entry| {
        entry.host = Some(provider.url.authority());
        entry.provider = Some(name.into());
        entry.path = Some(path.into());
    });

    let route = Route::parse(provider.api, &head.method, path)?;
    let mut exchange = Exchange::new(&call, provider, &head, route.url(&provider.url, head.uri.query())?)?;
    if route.operation == Operation::ListModels {
        return exchange.relay().await;
    }

    let api = provider.api;
    let request = inspect(body.clone(), move |body| ModelRequest::parse(api, body)).await?;
    let model = route.model.or(request.model.as_deref());
    let model = model.ok_or_else(|| Ground::Invalid.because("the request names no model"))?;
    call.note(|entry| entry.model = Some(model.into()));

    let policy = Policy { provider, broker: &rules.name };
    policy.check_model(model)?;
    policy.check_tools(&request.provider_tools)?;
    let Operation::Infer(format) = route.operation else {
        exchange.set_body(body);
        return exchange.relay().await;
    };

    let adds_usage = format == Format::Chat && request.is_streamed && !request.asks_for_usage;
    if adds_usage {
        // It is read again, so that the copy counts against the limits in place of the original.
        let changed = inspect(body, ModelRequest::asking_for_usage).await?;
        exchange.set_body(call.read(changed.into(), usize::MAX).await?);
    } else {
        exchange.set_body(body);
    }
    let charge = admit(&call, &policy, model, Meter::new(format, request.text_bytes))?;

    if route.is_streamed || request.is_streamed {
        return exchange.stream(charge, if adds_usage { Framing::EventsLessUsage } else { Framing::Events }).await;
    }
    exchange.complete_apart(charge).await
}

async fn inspect<T: Send + 'static>(
    body: Bytes,
    read: impl FnOnce(&[u8]) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    if body.len() <= SHORT_BODY {
        return read(&body);
    }
    let parsed = tokio::task::spawn_blocking(move || read(&body)).await;
    parsed.map_err(|_| Ground::Invalid.because("the body could not be read"))?
}

fn admit(call: &Arc<Call>, policy: &Policy<'_>, model: &str, meter: Meter) -> Result<Charge, Refusal> {
    call.broker.check_budgets(&call.pod)?;

    let price = policy.price(model);
    if price.is_none() && call.broker.limits_cost(&call.pod) {
        return Err(policy.lack_of_price(model));
    }

    let Ok(in_flight) = call.pod.model_calls.clone().try_acquire_owned() else {
        let message = format!("this workspace has {} model calls in flight, which is the limit", limits::MODEL_CALLS);
        return Err(Ground::Busy.because(message));
    };
    Ok(Charge::new(call.clone(), policy.provider.name.clone(), price, meter, in_flight))
}

/// A call that is ready to be sent.
struct Exchange {
    call: Arc<Call>,
    provider: String,
    credentials: Credentials,
    outgoing: Outgoing,
}

/// The head of the provider's answer, with nothing secret left in it.
struct Answered {
    response: Response,
    redactor: Redactor,
    /// Nothing if the call is free.
    charge: Option<Charge>,
}

impl Exchange {
    fn new(call: &Arc<Call>, provider: &ProviderRule, head: &Parts, url: String) -> Result<Self, Refusal> {
        if head.headers.contains_key(CONTENT_ENCODING) {
            return Err(Ground::Invalid.because("the broker takes no compressed request"));
        }

        let headers = headers::only(&head.headers, &HEADERS);
        let outgoing =
            Outgoing { method: head.method.clone(), url, headers, body: Body::empty(), patience: limits::SILENCE };
        let credentials = call.broker.secrets.for_provider(provider)?;
        Ok(Self { call: call.clone(), provider: provider.name.clone(), credentials, outgoing })
    }

    fn set_body(&mut self, body: Bytes) {
        self.outgoing.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.outgoing.body = body.into();
    }

    async fn send(self, mut charge: Option<Charge>) -> Result<Answered, Refusal> {
        let Self { call, provider, credentials, outgoing } = self;
        let sent = call.broker.upstream.send(outgoing, &credentials).await;

        let (outcome, is_free) = match &sent {
            Ok(response) => (Outcome::Status(response.status().as_u16()), !response.status().is_success()),
            Err(failure) => (Outcome::NoAnswer, !failure.was_sent),
        };
        call.broker.provider_answered(&call.pod, &provider, outcome);
        if let Some(charge) = charge.take_if(|_| is_free) {
            charge.waive();
        }

        let mut response = sent?;
        let redactor = Redactor::new(&credentials.secrets);
        answer::remove_credentials(&mut response, &redactor);
        Ok(Answered { response, redactor, charge })
    }

    /// For a call that is free.
    async fn relay(self) -> Result<Response, Refusal> {
        let call = self.call.clone();
        let Answered { response, redactor, .. } = self.send(None).await?;
        Ok(answer::relay(call, response, Unobserved, redactor))
    }

    /// A caller that leaves ends the call at the provider too.
    async fn stream(self, charge: Charge, framing: Framing) -> Result<Response, Refusal> {
        let call = self.call.clone();
        let Answered { mut response, redactor, charge } = self.send(Some(charge)).await?;
        let Some(mut charge) = charge else { return Ok(answer::relay(call, response, Unobserved, redactor)) };

        if has_events(&response) {
            charge.answer_began(framing);
            response.headers_mut().remove(CONTENT_LENGTH);
        }
        Ok(answer::relay(call, response, charge, redactor))
    }

    /// A provider bills an answer that is not streamed although its caller has left, so a task waits for the count.
    async fn complete_apart(self, charge: Charge) -> Result<Response, Refusal> {
        let broker = self.call.broker.clone();
        let completed = broker.cut_off.clone().run_until_cancelled_owned(self.complete(charge));

        match broker.tasks.spawn(completed).await {
            Ok(Some(answer)) => answer,
            _ => Err(Ground::Upstream.because("the broker stopped before the provider answered")),
        }
    }

    async fn complete(self, charge: Charge) -> Result<Response, Refusal> {
        let call = self.call.clone();
        let provider = self.provider.clone();
        let Answered { response, redactor, charge } = self.send(Some(charge)).await?;
        let Some(mut charge) = charge else { return Ok(answer::relay(call, response, Unobserved, redactor)) };

        // A lenient server streams for a `stream` that is not quite true.
        if has_events(&response) {
            charge.answer_began(Framing::Events);
            return Ok(answer::relay(call, response, charge, redactor));
        }

        let (head, body) = response.into_parts();
        let read = timeout(limits::SILENCE, axum::body::to_bytes(body, limits::MODEL_ANSWER)).await;
        let body = read.map_err(|elapsed| Refusal::unreachable(&provider, &elapsed))?;
        let body = body.map_err(|error| Refusal::unreachable(&provider, &error))?;
        charge.answered(&body);
        Ok(answer::relay(call, Response::from_parts(head, body.into()), Unobserved, redactor))
    }
}

fn has_events(response: &Response) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE);
    content_type.is_some_and(|content_type| content_type.as_bytes().starts_with(b"text/event-stream"))
}
