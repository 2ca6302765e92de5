//! What the tests of limits share.

use ptyard_client::Result;
use ptyard_tests::{Namespace, agents, eventually, faults};
use serde_json::json;

pub const MIB: usize = 1 << 20;

/// A workspace with the scripted agent and a memory limit. End its test with [`assert_survived`].
pub async fn capped(topic: &str, mib: usize) -> Namespace {
    let mut spec = agents::scripted(&[]);
    spec["storage"] = json!({"ephemeral": true});
    spec["resources"] = json!({"limits": {"memory": format!("{mib}Mi")}});
    spec["agent"]["permissions"] = json!({"read": "Allow"});
    Namespace::with_workspace(topic, spec).await
}

/// The workspace still has its first sidecar, and that still works.
pub async fn assert_survived(ns: &Namespace) {
    assert_eq!(ns.run("demo/last", "echo alive").await, "alive\n");

    let pod = ns.running_pod("ws-demo").await;
    assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
    println!("{}: {:?}", ns.name, faults::footprint(&pod));
}

/// The HTTP status of a call that was answered.
pub fn code<T>(result: Result<T>) -> u16 {
    match result {
        Ok(_) => 200,
        Err(error) => error.code().unwrap_or_else(|| panic!("{error}")),
    }
}

pub fn text(length: usize) -> String {
    "a".repeat(length)
}

/// Opens up to the limit, checks that 50 more are refused, and returns those that were let in.
pub async fn crowd<T>(limit: usize, open: impl AsyncFn() -> Result<T>) -> Vec<T> {
    let mut opened = Vec::new();
    for attempt in 0..limit {
        let result = within_the_rate(&open).await;
        opened.push(result.unwrap_or_else(|error| panic!("attempt {attempt}: {error}")));
    }

    for attempt in limit..limit + 50 {
        assert_eq!(code(within_the_rate(&open).await), 429, "attempt {attempt}");
    }
    opened
}

/// The other tests share this user's rate of calls. That limit also answers 429, so only the message tells them apart.
async fn within_the_rate<T>(call: &impl AsyncFn() -> Result<T>) -> Result<T> {
    eventually("a turn", async || match call().await {
        Err(error) if error.to_string().contains("a second") => None,
        result => Some(result),
    })
    .await
}
