//! One workspace at its limits, while another goes on.

use crate::models::{CHAT, STREAMED, open_stream};
use crate::support::{Answer, Site, within};

#[tokio::test]
async fn the_seventeenth_model_call_is_told_to_retry() {
    let site = Site::start().await;
    let mut streams = Vec::new();
    for _ in 0..16 {
        streams.push(open_stream(&site, "a").await);
    }

    let refused = site.refusal("a", CHAT, STREAMED).await;
    refused.is(429, "16 model calls in flight");
    assert_eq!(refused.headers["retry-after"], "1");
    open_stream(&site, "b").await.0.send(Ok(String::new())).unwrap();
}

#[tokio::test]
async fn a_pod_has_a_limited_number_of_connections() {
    let site = Site::start().await;
    let mut callers = Vec::new();
    for _ in 0..160 {
        let mut caller = site.caller("a").await;
        Answer::read(within(caller.send("GET /", &[], "")).await.unwrap()).await.is(404, "");
        callers.push(caller);
    }

    site.refusal("a", "GET /", "").await.is(429, "160 connections");
    site.refusal("b", "GET /", "").await.is(404, "");
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused() {
    let site = Site::start().await;

    site.refusal("a", CHAT, vec![b' '; (32 << 20) + 1]).await.is(413, "larger than 33554432 bytes");
}
