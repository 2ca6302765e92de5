//! Git servers that echo credentials, redirect, or keep their objects elsewhere.

use axum::Json;
use http::StatusCode;
use serde_json::{Value, json};

use crate::support::{Incoming, PASSWORD, Server, Site};

const CREDENTIALS: &str = "Basic Z2l0OnRoZS1yZWFsLXBhc3N3b3Jk";

fn repository(site: &Site) -> String {
    format!("/git/http/{}/team/r.git", site.server.address)
}

fn push(reference: &str, capabilities: &str) -> String {
    let command = format!("{} {} {reference}\0{capabilities}", "0".repeat(40), "a".repeat(40));
    format!("{:04x}{command}0000PACK", command.len() + 4)
}

#[tokio::test]
async fn a_push_goes_on_whole_only_if_its_refs_are_allowed() {
    let site = Site::start().await;
    let request = format!("POST {}/git-receive-pack", repository(&site));

    site.refusal("a", &request, push("refs/heads/main", "report-status")).await.is(200, "ng refs/heads/main ptyard: ");
    site.refusal("a", &request, push("refs/heads/main", "")).await.is(403, "which allows refs/heads/wip/*");
    site.refusal("a", &request, push("refs/heads/wip/a", "push-options")).await.is(403, "no push options");
    site.refusal("a", &request, "003").await.is(400, "do not end");

    let body = push("refs/heads/wip/a", "report-status");
    let answer = site.call("a", &request, body.clone()).await;
    let forwarded = site.server.next().await;
    assert_eq!((forwarded.header("authorization"), &forwarded.body[..]), (Some(CREDENTIALS), body.as_bytes()));
    forwarded.answer(format!("a hook prints {PASSWORD} and {CREDENTIALS}"));
    assert_eq!(answer.await.unwrap().text.replace('*', ""), "a hook prints  and Basic ");
}

#[tokio::test]
async fn a_redirect_comes_back_to_the_rules_and_a_challenge_names_the_secret() {
    let site = Site::start().await;
    let advertise = format!("GET {}/info/refs?service=git-upload-pack", repository(&site));

    let answer = site.call("a", &advertise, "").await;
    site.server
        .next()
        .await
        .answer((StatusCode::MOVED_PERMANENTLY, [("location", "/other/r.git/info/refs?service=git-upload-pack")]));
    let location = answer.await.unwrap().headers["location"].to_str().unwrap().to_owned();
    site.refusal("a", &format!("GET {location}"), "").await.is(403, "/other/r.git is not under any url in spec.git");

    let answer = site.call("a", &advertise, "").await;
    site.server.next().await.answer((StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic")]));
    answer.await.unwrap().is(424, "wants other credentials; check secretRef");
}

#[tokio::test]
async fn lfs_links_hide_their_headers_and_take_credentials_only_where_the_server_said() {
    let site = Site::start().await;
    let store = Server::start().await;
    let batch = json!({"operation": "download", "objects": [], "content": "for another route"});
    let answer = site.call("a", &format!("POST {}/info/lfs/objects/batch", repository(&site)), batch.to_string()).await;

    let forwarded = site.server.next().await;
    assert_eq!(forwarded.body, r#"{"operation":"download","objects":[]}"#);
    let downloads = [
        json!({"href": format!("http://{}/copied", site.server.address), "header": {"Authorization": CREDENTIALS}}),
        json!({"href": format!("http://{}/bare", site.server.address)}),
        json!({"href": format!("http://{}/signed?signature=s3cret", store.address)}),
    ];
    forwarded.answer(Json(
        json!({"objects": downloads.map(|it| json!({"oid": "o", "size": 1, "actions": {"download": it}}))}),
    ));

    let answer = answer.await.unwrap().text;
    assert!(!answer.contains("Basic") && !answer.contains("s3cret") && !answer.contains("***"), "{answer}");
    let answer: Value = serde_json::from_str(&answer).unwrap();

    for (index, (server, credentials)) in
        [(&site.server, Some(CREDENTIALS)), (&site.server, Some(CREDENTIALS)), (&store, None)].into_iter().enumerate()
    {
        let action = &answer["objects"][index]["actions"]["download"];
        let headers = [("x-ptyard-link", action["header"]["x-ptyard-link"].as_str().unwrap())];
        let href = action["href"].as_str().unwrap();
        site.call_with("b", &format!("GET {href}"), &headers, "").await.await.unwrap().is(403, "no longer holds");
        site.call_with("a", &format!("DELETE {href}"), &headers, "").await.await.unwrap().is(400, "is for GET");

        let download = site.call_with("a", &format!("GET {href}"), &headers, "").await;
        let request: Incoming = server.next().await;
        assert_eq!(request.header("authorization"), credentials);
        request.answer("the object");
        download.await.unwrap().is(200, "the object");
    }
}

#[tokio::test]
async fn an_lfs_download_follows_a_redirect_with_no_credentials() {
    let site = Site::start().await;
    let store = Server::start().await;
    let request = format!("POST {}/info/lfs/objects/batch", repository(&site));
    let batch = site.call("a", &request, r#"{"operation":"download","objects":[]}"#).await;
    let link =
        json!({"href": format!("http://{}/object", site.server.address), "header": {"Authorization": CREDENTIALS}});
    site.server.next().await.answer(Json(json!({"objects": [{"oid": "o", "actions": {"download": link}}]})));

    let batch: Value = serde_json::from_str(&batch.await.unwrap().text).unwrap();
    let sealed = batch["objects"][0]["actions"]["download"]["header"]["x-ptyard-link"].as_str().unwrap();
    let download =
        site.call_with("a", "GET /lfs/0", &[("x-ptyard-link", sealed), ("content-length", "4")], "more").await;

    let first = site.server.next().await;
    assert_eq!(first.header("content-length"), None);
    first.answer((StatusCode::FOUND, [("location", format!("http://{}/signed", store.address))]));
    let second = store.next().await;
    assert_eq!(second.header("authorization"), None);
    second.answer("the object");
    download.await.unwrap().is(200, "the object");
}
