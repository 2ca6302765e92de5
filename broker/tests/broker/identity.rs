//! Who may call the broker, and who may instruct it.

use futures::{SinkExt, StreamExt};
use rcgen::ExtendedKeyUsagePurpose::ServerAuth;
use serde_json::json;

use crate::models::{CHAT, WHOLE, open_stream};
use crate::support::{Site, within};

#[tokio::test]
async fn taking_a_grant_back_ends_its_streams_and_refuses_its_token() {
    let mut site = Site::start().await;
    let (provider, mut pieces) = open_stream(&site, "a").await;

    site.update(json!({"a": null})).await;
    assert!(within(pieces.next()).await.unwrap().is_err());
    within(provider.closed()).await;

    let (revoked, absent) = tokio::join!(site.refusal("a", CHAT, WHOLE), site.refusal("", CHAT, WHOLE));
    revoked.is(403, "does not know this pod");
    absent.is(403, "does not know this pod");
}

#[tokio::test]
async fn a_new_link_replaces_all_grants_and_a_token_may_come_just_before_its_own() {
    let mut site = Site::start().await;
    let (_provider, mut pieces) = open_stream(&site, "a").await;
    let early = site.call("c", "GET /providers/p/v1/models", "").await;

    site.relink().await;
    site.update(json!({"c": Site::grant("c", json!({}))})).await;
    site.server.next().await.answer("the list");
    early.await.unwrap().is(200, "the list");
    assert!(within(pieces.next()).await.unwrap().is_err());
}

#[tokio::test]
async fn only_the_operators_certificate_opens_the_link() {
    let mut site = Site::start().await;

    for purpose in [None, Some(ServerAuth)] {
        let mut link = site.dial_link(purpose).await;
        let _ = link.send(json!({"rules": {"name": "forged"}}).to_string()).await;
        assert!(!matches!(within(link.next()).await, Some(Ok(_))));
    }
    site.update(json!({})).await;
}

#[tokio::test]
async fn a_warm_pod_may_fetch_and_may_neither_push_nor_call_a_model() {
    let mut site = Site::start().await;
    site.update(json!({"warm": {"uid": "t", "name": "t", "role": "WarmPod"}})).await;
    let repository = format!("/git/http/{}/team/r.git", site.server.address);

    site.refusal("warm", CHAT, WHOLE).await.is(403, "a pod in a warm pool may not call a model");
    site.refusal("warm", &format!("POST {repository}/git-receive-pack"), "0000").await.is(403, "may not push");
    let upload = r#"{"operation":"upload","objects":[]}"#;
    site.refusal("warm", &format!("POST {repository}/info/lfs/objects/batch"), upload).await.is(403, "may not push");

    let fetch = site.call("warm", &format!("GET {repository}/info/refs?service=git-upload-pack"), "").await;
    site.server.next().await.answer("refs");
    fetch.await.unwrap().is(200, "refs");
}
