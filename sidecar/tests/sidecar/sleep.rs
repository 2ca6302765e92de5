//! Agreeing to sleep, and refusing work after that.

use http::Request;
use ptyard_protocol::drive::{Answer, Outcome};
use ptyard_protocol::link::{self, Order, SessionPhase};
use ptyard_protocol::routes::Operation;
use serde_json::json;

use crate::support::orders::{self, WORKSPACE};
use crate::support::{Link, Pod};

const AN_HOUR_MS: u64 = 3_600_000;

/// Asks whether the workspace has been idle for this long, and returns whether it has fallen asleep.
async fn ask(link: &mut Link, idle_ms: u64) -> bool {
    let question = link.reports.usage.answered + 1;
    link.send(Order::Sleep { question, idle_ms }).await;
    link.until("the answer", |reports| (reports.usage.answered == question).then_some(reports.usage.asleep)).await
}

#[tokio::test]
async fn a_workspace_that_was_just_used_stays_awake() {
    let pod = Pod::start();
    let mut link = pod.configured_link().await;

    assert!(!ask(&mut link, AN_HOUR_MS).await);
    assert_eq!(pod.client().send(Request::post(link::ADMIT_PATH), "").await.text(), "true");
}

#[tokio::test]
async fn a_sleeping_workspace_refuses_work_and_can_still_be_looked_at() {
    let pod = Pod::start();
    let client = pod.client();
    let mut link = pod.configured_link().await;
    link.start(orders::script("job", "echo done")).await;
    link.session("job", SessionPhase::Exited).await;

    assert!(ask(&mut link, 0).await);

    assert_eq!(client.send(Request::post(link::ADMIT_PATH), "").await.error().reason, link::ASLEEP);
    assert_eq!(client.post(Operation::ShellRun, "job", json!({"command": "true"})).await.error().reason, link::ASLEEP);
    assert_eq!(client.get(Operation::Files, WORKSPACE).await.error().reason, link::ASLEEP);
    link.start(orders::script("late", "true")).await;
    link.sync().await;
    assert!(!pod.open_link().await.reports.shells.contains_key("late"));

    assert_eq!(client.get(Operation::ShellLog, "job").await.text(), "done\n");
    assert_eq!(client.post(Operation::ShellWait, "job", json!({})).await.json::<Answer>().status, Outcome::Exited);
}
