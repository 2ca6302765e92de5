//! Orders for pull requests, at forges that page, lose answers and refuse.

use std::sync::Arc;

use axum::Json;
use axum::response::{IntoResponse, Response};
use futures::future::join_all;
use http::StatusCode;
use ptyard_protocol::broker::{Forge, GitRule, PullRequestOutcome};
use serde_json::{Value, json};

use crate::support::{FORK, PASSWORD, Pull, ScriptedForge, Site};

const HEAD: &str = "agent/a+b&c";

struct Scene {
    site: Site,
    forge: Arc<ScriptedForge>,
}

/// Side by side, since some wait for the broker's pause between two tries.
async fn on_every_forge(test: impl AsyncFn(Scene)) {
    let layouts = [
        (Forge::GitHub, "", "team/r"),
        (Forge::GitLab, "", "team/r"),
        (Forge::GitLab, "", "team/sub/group/r"),
        (Forge::GitLab, "/gitlab", "team/sub/r"),
        (Forge::Gitea, "", "team/r"),
        (Forge::Gitea, "/tools/gitea", "team/r"),
    ];
    join_all(layouts.map(async |(forge, sub_path, repository)| {
        test(Scene::start(ScriptedForge::start(forge, sub_path, repository).await).await).await;
    }))
    .await;
}

impl Scene {
    async fn start(forge: Arc<ScriptedForge>) -> Self {
        let mut site = Site::start().await;
        site.rules.git = vec![GitRule {
            secret: Some("s".into()),
            deliver: vec!["refs/heads/agent/*".into()],
            forge: Some(forge.forge),
            ..GitRule::new(forge.url().parse().unwrap())
        }];
        Self { site, forge }
    }

    async fn of(forge: Forge) -> Self {
        Self::start(ScriptedForge::start(forge, "", "team/r").await).await
    }

    /// The id is also the title.
    fn grant(&self, id: &str) -> Value {
        let order =
            json!({"id": id, "url": self.forge.url(), "head": HEAD, "title": id, "body": format!("body of {id}")});
        json!({"uid": "a", "name": "a", "role": "Task", "pullRequest": order})
    }

    async fn order(&mut self, id: &str) {
        self.site.send(json!({"a": self.grant(id)})).await;
    }

    async fn next_outcome(site: &mut Site) -> PullRequestOutcome {
        let mut report = site.report(|report| report.accounts.iter().any(|it| it.pull_request.is_some())).await;
        report.accounts.iter_mut().find_map(|account| account.pull_request.take()).unwrap()
    }

    /// The forge answers as it should until the next outcome.
    async fn outcome(&mut self) -> PullRequestOutcome {
        tokio::select! {
            outcome = Self::next_outcome(&mut self.site) => outcome,
            _ = self.forge.serve_until("DELETE") => panic!("the broker deletes nothing"),
        }
    }

    async fn expect_success(&mut self, id: &str, number: usize) {
        let url = Some(self.forge.page(number));
        assert_eq!(self.outcome().await, PullRequestOutcome { id: id.into(), url, error: None, is_final: true });
    }

    async fn expect_error(&mut self, is_final: bool, part: &str) {
        let outcome = Self::next_outcome(&mut self.site).await;
        let error = outcome.error.as_deref().unwrap_or_default();
        assert!(outcome.is_final == is_final && outcome.url.is_none() && error.contains(part), "{outcome:?}");
        assert!(!error.contains(PASSWORD), "{error}");
    }

    fn pulls(&self) -> Vec<Pull> {
        self.forge.pulls.lock().clone()
    }
}

#[tokio::test]
async fn an_order_opens_one_pull_request_and_the_next_order_updates_it() {
    on_every_forge(async |mut scene| {
        scene.order("first").await;
        scene.expect_success("first", 1).await;
        assert_eq!(scene.pulls(), [Pull::new(HEAD, "trunk", "first")]);

        // A new leader sends the same order, and is told the same with no call.
        scene.site.relink().await;
        scene.order("first").await;
        assert_eq!(Scene::next_outcome(&mut scene.site).await.url, Some(scene.forge.page(1)));
        scene.site.update(json!({})).await;
        assert!(scene.forge.server.has_had_nothing().await);

        scene.order("second").await;
        scene.expect_success("second", 1).await;
        assert_eq!(scene.pulls(), [Pull::new(HEAD, "trunk", "second")]);
    })
    .await;
}

#[tokio::test]
async fn the_open_one_is_found_behind_pages_of_others_and_keeps_its_base() {
    on_every_forge(async |mut scene| {
        let mut pulls = vec![Pull::new(HEAD, "release", "ours")];
        pulls.extend(vec![Pull { source: FORK, ..Pull::new(HEAD, "trunk", "a fork's") }; 3]);
        pulls.extend(vec![Pull::new("agent/other", "trunk", "another branch's"); 3]);
        pulls.push(Pull { is_open: false, ..Pull::new(HEAD, "trunk", "closed") });
        *scene.forge.pulls.lock() = pulls.clone();

        scene.order("new").await;
        scene.expect_success("new", 1).await;
        pulls[0] = Pull::new(HEAD, "release", "new");
        assert_eq!(scene.pulls(), pulls);
    })
    .await;
}

#[tokio::test]
async fn a_closed_one_and_a_forks_do_not_count_and_the_base_is_as_ordered() {
    on_every_forge(async |mut scene| {
        let closed = Pull { is_open: false, ..Pull::new(HEAD, "release", "closed") };
        let forks = Pull { source: FORK, ..Pull::new(HEAD, "release", "a fork's") };
        *scene.forge.pulls.lock() = vec![closed.clone(), forks.clone()];

        let mut grant = scene.grant("new");
        grant["pullRequest"]["base"] = json!("release");
        scene.site.send(json!({"a": grant})).await;
        scene.expect_success("new", 3).await;
        assert_eq!(scene.pulls(), [closed, forks, Pull::new(HEAD, "release", "new")]);
    })
    .await;
}

#[tokio::test]
async fn an_answer_that_is_lost_after_the_forge_has_created_it_leaves_one() {
    on_every_forge(async |mut scene| {
        scene.order("a").await;
        let create = scene.forge.serve_until("POST").await;
        scene.forge.handle(&create);
        create.stream().send(Err(std::io::ErrorKind::ConnectionReset.into())).unwrap();

        scene.expect_error(false, "cannot open the pull request").await;
        scene.expect_success("a", 1).await;
        assert_eq!(scene.pulls(), [Pull::new(HEAD, "trunk", "a")]);
    })
    .await;
}

#[tokio::test]
async fn a_new_broker_finds_what_the_last_one_never_reported() {
    on_every_forge(async |mut scene| {
        scene.order("a").await;
        let unanswered = scene.forge.serve_until("POST").await;
        scene.forge.handle(&unanswered);
        scene.site.stop.cancel();

        let mut scene = Scene::start(scene.forge).await;
        scene.order("a").await;
        scene.expect_success("a", 1).await;
        assert_eq!(scene.pulls(), [Pull::new(HEAD, "trunk", "a")]);
    })
    .await;
}

#[tokio::test]
async fn one_that_appears_after_the_list_was_read_counts_as_found() {
    on_every_forge(async |mut scene| {
        scene.order("ours").await;
        let create = scene.forge.serve_until("POST").await;
        scene.forge.pulls.lock().push(Pull::new(HEAD, "trunk", "sooner"));
        create.answer(scene.forge.already_exists());

        scene.expect_success("ours", 1).await;
        assert_eq!(scene.pulls(), [Pull::new(HEAD, "trunk", "ours")]);
    })
    .await;
}

#[tokio::test]
async fn a_new_order_waits_for_the_try_that_is_under_way() {
    let mut scene = Scene::of(Forge::Gitea).await;
    scene.order("first").await;
    let create = scene.forge.serve_until("POST").await;

    scene.site.update(json!({"a": scene.grant("second")})).await;
    assert!(scene.forge.server.has_had_nothing().await);
    let response = scene.forge.handle(&create);
    create.answer(response);

    scene.expect_success("second", 1).await;
    assert_eq!(scene.pulls(), [Pull::new(HEAD, "trunk", "second")]);
}

#[tokio::test]
async fn a_rate_limit_is_reported_and_waited_out() {
    let mut scene = Scene::of(Forge::GitHub).await;
    scene.order("a").await;
    let words = Json(json!({"message": "You have exceeded a secondary rate limit"}));
    scene.forge.serve_until("POST").await.answer((StatusCode::FORBIDDEN, [("retry-after", "0")], words));

    scene.expect_error(false, "secondary rate limit").await;
    scene.expect_success("a", 1).await;
}

#[tokio::test]
async fn an_answer_that_cannot_be_used_is_explained_with_no_credential() {
    let mut scene = Scene::of(Forge::GitHub).await;
    let elsewhere = format!("http://{}/", scene.site.server.address);
    let created = |url: String| Json(json!({"number": 1, "html_url": url})).into_response();
    let echo = Json(json!({"message": format!("Bearer {PASSWORD} is read-only")}));
    let cases: [(Response, bool, &str); 6] = [
        ((StatusCode::FORBIDDEN, echo).into_response(), true, "(Bearer *** is read-only); the git Secret needs"),
        ((StatusCode::TEMPORARY_REDIRECT, [("location", elsewhere)]).into_response(), true, "follows no redirect"),
        (format!("<html>{PASSWORD}").into_response(), true, "the answer is not GitHub's"),
        (created("javascript:void(0)".into()), true, "has no usable URL"),
        (created(format!("https://forge.test/?token={PASSWORD}")), true, "has no usable URL"),
        (" ".repeat(9 << 20).into_response(), false, "is over 8388608 bytes"),
    ];

    for (index, (response, is_final, part)) in cases.into_iter().enumerate() {
        scene.order(&index.to_string()).await;
        scene.forge.serve_until("POST").await.answer(response);
        scene.expect_error(is_final, part).await;
    }
    assert!(scene.site.server.has_had_nothing().await);
}

#[tokio::test]
async fn an_order_outside_the_rules_reaches_no_forge() {
    let mut scene = Scene::of(Forge::GitLab).await;
    let cases = [
        ("head", json!("main"), "refs/heads/main is outside deliver"),
        ("url", json!(scene.forge.url().replace("team", "other")), "is not under any url in spec.git"),
    ];
    for (field, value, part) in cases {
        let mut grant = scene.grant(field);
        grant["pullRequest"][field] = value;
        scene.site.send(json!({"a": grant})).await;
        scene.expect_error(true, part).await;
    }

    scene.site.rules.git[0].forge = None;
    scene.order("a").await;
    scene.expect_error(true, "a pull request needs forge").await;
    assert!(scene.forge.server.has_had_nothing().await);
}
