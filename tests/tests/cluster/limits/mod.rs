//! The limits of `docs/reference/limits.md`, each at its edge and far beyond, in a pod whose memory is capped.

mod agents;
mod calls;
mod resources;
mod sockets;

use ptyard_client::Result;
use ptyard_tests::{Namespace, eventually, faults};
use serde_json::json;

const MIB: usize = 1 << 20;

/// A workspace with a cap, that must get through its test with the same sidecar.
async fn capped(topic: &str, mib: usize, test: impl AsyncFnOnce(&Namespace)) {
    let mut spec = ptyard_tests::agents::scripted(&[]);
    spec["storage"] = json!({"ephemeral": true});
    spec["resources"] = json!({"limits": {"memory": format!("{mib}Mi")}});
    spec["agent"]["permissions"] = json!({"read": "Allow"});
    let ns = Namespace::with_workspace(topic, spec).await;
    test(&ns).await;
    assert_eq!(ns.run("demo/last", "echo alive").await, "alive\n");
    let pod = ns.running_pod("ws-demo").await;
    assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
    println!("{topic}: {:?}", faults::footprint(&pod));
}

fn code<T>(result: Result<T>) -> u16 {
    result.map_or_else(|error| error.code().unwrap_or_else(|| panic!("{error}")), |_| 200)
}

fn text(length: usize) -> String {
    "a".repeat(length)
}

/// Opens more than the limit, and returns those that were let in.
async fn crowd<T>(limit: usize, open: impl AsyncFn() -> Result<T>) -> Vec<T> {
    let mut opened = Vec::new();
    for attempt in 0..limit + 50 {
        // The other tests share this user's rate.
        let is_paced = |result: &Result<T>| result.as_ref().is_err_and(|error| error.to_string().contains("a second"));
        match eventually("a turn", async || Some(open().await).filter(|result| !is_paced(result))).await {
            Ok(connection) if attempt < limit => opened.push(connection),
            refused => assert_eq!((attempt >= limit, code(refused)), (true, 429), "attempt {attempt}"),
        }
    }
    opened
}
