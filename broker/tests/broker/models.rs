//! Model calls: the key, streams, and what is counted.

use std::io;

use axum::body::BodyDataStream;
use futures::StreamExt;
use http::StatusCode;
use ptyard_protocol::broker::{Failing, Money};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use crate::support::{Answer, KEY, Site, within};

pub const CHAT: &str = "POST /providers/p/v1/chat/completions";
pub const WHOLE: &str = r#"{"model":"priced"}"#;
pub const STREAMED: &str = r#"{"model":"priced","stream":true}"#;
const USAGE: &str = r#"{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":10}}"#;
pub const TEXT: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"a few words\"}}]}\n\n";

/// Both ends of a stream, whose first event has arrived.
pub async fn open_stream(site: &Site, token: &str) -> (UnboundedSender<io::Result<String>>, BodyDataStream) {
    let response = site.caller(token).await.send(CHAT, &[], STREAMED);
    let provider = site.server.next().await.stream();
    provider.send(Ok(TEXT.into())).unwrap();

    let mut pieces = within(response).await.unwrap().into_body().into_data_stream();
    assert_eq!(within(pieces.next()).await.unwrap().unwrap(), TEXT);
    (provider, pieces)
}

async fn complete(site: &Site, token: &str) -> Answer {
    let answer = site.call(token, CHAT, WHOLE).await;
    site.server.next().await.answer(USAGE);
    answer.await.unwrap()
}

#[tokio::test]
async fn the_provider_gets_the_current_key_and_none_of_the_callers_credentials() {
    let site = Site::start().await;
    let headers =
        [("authorization", "Bearer x"), ("x-api-key", "x"), ("openai-project", "x"), ("accept-encoding", "gzip")];

    for key in [KEY, "sk-the-next-key"] {
        site.write_secret("key", &format!("{key}\n"));
        let answer = site.call_with("a", CHAT, &headers, WHOLE).await;

        let request = site.server.next().await;
        assert_eq!((request.head.uri.path(), &request.body[..]), ("/root/v1/chat/completions", WHOLE.as_bytes()));
        assert_eq!(request.header("authorization").unwrap(), format!("Bearer {key}"));
        assert_eq!(request.header("accept-encoding"), Some("identity"));
        assert_eq!(["x-api-key", "openai-project", "ptyard-token"].map(|name| request.header(name)), [None; 3]);
        request.answer(USAGE);
        answer.await.unwrap().is(200, USAGE);
    }
}

#[tokio::test]
async fn an_answer_keeps_its_status_and_limits_and_loses_the_key() {
    let site = Site::start().await;

    for status in [StatusCode::UNAUTHORIZED, StatusCode::TOO_MANY_REQUESTS, StatusCode::TEMPORARY_REDIRECT] {
        let answer = site.call("a", CHAT, WHOLE).await;
        let headers = [
            ("retry-after", "7"),
            ("location", "/root/elsewhere"),
            ("x-echo", KEY),
            ("set-cookie", "a"),
            ("ptyard-refusal", "budget"),
        ];
        site.server.next().await.answer((status, headers, format!("bad key {KEY}.")));

        let answer = answer.await.unwrap();
        answer.is(status.as_u16(), "bad key ***************.");
        assert_eq!(answer.headers["retry-after"], "7");
        assert!(["x-echo", "set-cookie", "ptyard-refusal"].iter().all(|name| !answer.headers.contains_key(*name)));
        assert!(site.server.has_had_nothing().await, "the redirect was followed");
    }

    let answer = site.call("a", CHAT, WHOLE).await;
    site.server.next().await.answer(([("content-encoding", "gzip")], KEY));
    answer.await.unwrap().is(502, "compressed its answer");
}

#[tokio::test]
async fn a_stream_that_did_not_ask_for_its_usage_is_counted_and_does_not_see_it() {
    let mut site = Site::start().await;
    let answer = site.call("a", CHAT, STREAMED).await;

    let request = site.server.next().await;
    assert_eq!(
        serde_json::from_slice::<Value>(&request.body).unwrap()["stream_options"],
        json!({"include_usage": true})
    );
    request.stream().send(Ok(format!("{TEXT}data: {USAGE}\n\ndata: [DONE]\n\n"))).unwrap();

    assert_eq!(answer.await.unwrap().text, format!("{TEXT}data: [DONE]\n\n"));
    let usage = site.usage().await;
    assert_eq!((usage.total(), usage.estimated, usage.cost), (110, 0, Money(120)));
}

#[tokio::test]
async fn a_stream_that_either_end_cuts_short_is_charged_by_estimate() {
    let mut site = Site::start().await;

    let (provider, pieces) = open_stream(&site, "a").await;
    drop(pieces);
    within(provider.closed()).await;
    let first = site.usage().await;
    assert!(first.output >= 4 && first.estimated == first.total() && first.cost > Money(0), "{first:?}");

    let (provider, mut pieces) = open_stream(&site, "a").await;
    provider.send(Err(io::ErrorKind::BrokenPipe.into())).unwrap();
    assert!(within(pieces.next()).await.unwrap().is_err(), "a broken stream looked whole");
    assert!(site.usage().await.estimated > first.estimated);
}

#[tokio::test]
async fn an_answer_that_is_not_streamed_is_counted_exactly_although_its_caller_has_left() {
    let mut site = Site::start().await;
    let caller = site.call("a", CHAT, WHOLE).await;
    let request = site.server.next().await;

    // Taking the grant back ends the connection for certain before the provider answers.
    site.update(json!({"a": null})).await;
    assert!(caller.await.is_err());
    request.answer(USAGE);

    let usage = site.usage().await;
    assert_eq!((usage.total(), usage.estimated), (110, 0));
}

#[tokio::test]
async fn the_call_after_the_one_that_spends_a_budget_is_refused_until_it_is_raised() {
    let mut site = Site::start().await;
    site.update(json!({"a": Site::grant("a", json!({"cost": 200}))})).await;
    site.refusal("a", CHAT, r#"{"model":"other"}"#).await.is(403, "has no price; add it to prices of the provider p");

    complete(&site, "a").await.is(200, "");
    complete(&site, "a").await.is(200, "");
    site.refusal("a", CHAT, WHOLE).await.is(402, "spec.budget.cost (0.0000002) of the Workspace a is spent");
    complete(&site, "b").await.is(200, "");

    site.rules.budget.tokens = Some(440);
    site.update(json!({"a": Site::grant("a", json!({"cost": 1000}))})).await;
    complete(&site, "a").await.is(200, "");
    site.refusal("b", CHAT, WHOLE).await.is(402, "spec.budget.tokens (440) of the AccessBroker team is spent");
}

#[tokio::test]
async fn failures_cost_nothing_and_are_reported_when_they_repeat() {
    let mut site = Site::start().await;
    for _ in 0..3 {
        let answer = site.call("a", CHAT, STREAMED).await;
        site.server.next().await.answer(StatusCode::SERVICE_UNAVAILABLE);
        answer.await.unwrap().is(503, "");
    }

    let report = site.report(|report| !report.accounts.is_empty()).await;
    assert_eq!(report.accounts[0].failing, Some(Failing { provider: "p".into(), status: Some(503) }));
    assert_eq!(report.window.usage.total(), 0);
}

#[tokio::test]
async fn a_stopping_broker_lets_a_stream_end_and_reports_it() {
    let mut site = Site::start().await;
    let (provider, pieces) = open_stream(&site, "a").await;

    site.stop.cancel();
    provider.send(Ok(format!("data: {USAGE}\n\n"))).unwrap();
    drop(provider);
    assert!(within(pieces.all(async |piece| piece.is_ok())).await);
    assert_eq!(site.usage().await.total(), 110);
}

#[tokio::test]
async fn what_the_rules_do_not_allow_never_reaches_the_provider() {
    let mut site = Site::start().await;
    site.rules.providers[0].models = Some(vec!["priced".into()]);
    site.update(json!({})).await;

    site.refusal("a", CHAT, r#"{"model":"other"}"#).await.is(403, "add it to models");
    site.refusal("a", CHAT, r#"{"model":"priced","tools":[{"type":"mcp"}]}"#).await.is(403, "add it to allowedTools");
    site.refusal("a", CHAT, "{").await.is(400, "not valid JSON");
    site.refusal("a", "GET /providers/p/v1/files", "").await.is(403, "forwards only inference");
    site.refusal("a", "GET /providers/q/v1/models", "").await.is(404, "no provider");

    site.write_secret("key", "");
    site.refusal("a", CHAT, WHOLE).await.is(424, "the Secret s does not exist, or has no value for the key key");
    assert_eq!(site.report(|report| !report.secret_problems.is_empty()).await.secret_problems.len(), 1);
}
