//! A task's one push.

use axum::Json;
use serde_json::{Value, json};

use crate::support::Site;

const BRANCH: &str = "refs/heads/agent/a";
const UPLOAD: &str = r#"{"operation":"upload","objects":[]}"#;

fn id(digit: &str) -> String {
    digit.repeat(40)
}

fn push(old: &str, new: &str, reference: &str) -> String {
    let command = format!("{} {} {reference}\0", id(old), id(new));
    format!("{:04x}{command}0000PACK", command.len() + 4)
}

fn post(site: &Site, route: &str) -> String {
    format!("POST /git/http/{}/team/{route}", site.server.address)
}

/// Makes `a` a task, and returns once the broker has echoed the push.
async fn grant(site: &mut Site, reference: Option<&str>) {
    let url = format!("http://{}/team/r", site.server.address);
    let push = reference.map(|reference| json!({"url": url, "reference": reference, "new": id("a")}));
    site.rules.git[0].deliver = vec!["refs/heads/agent/*".into()];
    site.send(json!({"a": {"uid": "a", "name": "a", "role": "Task", "push": push}})).await;

    let expected = reference.map(|_| id("a"));
    site.report(|report| report.accounts.iter().any(|it| it.uid == "a" && it.granted_push == expected)).await;
}

#[tokio::test]
async fn a_task_pushes_only_the_granted_command_and_only_while_it_is_granted() {
    let mut site = Site::start().await;
    let request = post(&site, "r.git/git-receive-pack");
    let granted = push("0", "a", BRANCH);
    grant(&mut site, Some(BRANCH)).await;

    for other in [push("0", "a", "refs/heads/wip/a"), push("0", "b", BRANCH), push("b", "a", BRANCH)] {
        site.refusal("a", &request, other).await.is(403, "to refs/heads/agent/a, which must be new");
    }
    site.refusal("a", &post(&site, "other.git/git-receive-pack"), granted.clone()).await.is(403, "delivers only to");
    site.refusal("b", &request, granted.clone()).await.is(403, "which allows refs/heads/wip/*");

    for body in ["0000".into(), granted.clone()] {
        let answer = site.call("a", &request, body.clone()).await;
        let forwarded = site.server.next().await;
        assert_eq!(forwarded.body, body);
        forwarded.answer("taken");
        answer.await.unwrap().is(200, "taken");
    }

    grant(&mut site, None).await;
    for body in [granted, push("0", "a", "refs/heads/wip/a")] {
        site.refusal("a", &request, body).await.is(403, "a task may not push by itself");
    }
}

#[tokio::test]
async fn a_grant_gives_nothing_outside_deliver() {
    let mut site = Site::start().await;
    grant(&mut site, Some("refs/heads/wip/a")).await;

    let refusal = site.refusal("a", &post(&site, "r.git/git-receive-pack"), push("0", "a", "refs/heads/wip/a")).await;
    refusal.is(403, "is outside deliver");
}

#[tokio::test]
async fn lfs_uploads_last_as_long_as_the_grant() {
    let mut site = Site::start().await;
    let request = post(&site, "r.git/info/lfs/objects/batch");
    grant(&mut site, Some(BRANCH)).await;
    site.refusal("a", &post(&site, "other.git/info/lfs/objects/batch"), UPLOAD).await.is(403, "delivers only to");

    let batch = site.call("a", &request, UPLOAD).await;
    let link = json!({"href": format!("http://{}/object", site.server.address)});
    site.server.next().await.answer(Json(json!({"objects": [{"oid": "o", "actions": {"upload": link}}]})));
    let batch: Value = serde_json::from_str(&batch.await.unwrap().text).unwrap();
    let headers =
        [("x-ptyard-link", batch["objects"][0]["actions"]["upload"]["header"]["x-ptyard-link"].as_str().unwrap())];

    let upload = site.call_with("a", "PUT /lfs/0", &headers, "the object").await;
    site.server.next().await.answer("stored");
    upload.await.unwrap().is(200, "stored");

    grant(&mut site, None).await;
    site.refusal("a", &request, UPLOAD).await.is(403, "a task may not push by itself");
    site.call_with("a", "PUT /lfs/0", &headers, "more").await.await.unwrap().is(403, "a task may not push by itself");
}
