//! The limits of specs, and of how many sessions a workspace has.

use futures::{StreamExt, stream};
use kube::api::PostParams;
use ptyard_protocol::limits;
use ptyard_tests::*;
use serde_json::{Value, json};

use super::support::{assert_survived, capped, code, text};

/// A spec, with one field of this size.
type Spec = fn(usize) -> Value;

fn sources(count: usize) -> Value {
    (0..count).map(|number| json!({"git": "g", "path": number.to_string()})).collect()
}

#[tokio::test]
async fn resources_are_admitted_up_to_their_limits() {
    let ns = Namespace::new("limits-spec").await;
    let cases: [(&str, usize, Spec); _] = [
        ("WorkspaceTemplate", 200, |n| json!({"warm": n})),
        ("Workspace", 16, |n| json!({"sources": sources(n)})),
        ("Workspace", 2048, |n| json!({"sources": [{"git": text(n)}]})),
        ("Workspace", 255, |n| json!({"sources": [{"git": "g", "ref": text(n)}]})),
        ("Workspace", 512, |n| json!({"sources": [{"git": "g", "path": text(n)}]})),
        ("Workspace", 32_000, |n| json!({"setup": text(n)})),
        ("AgentSession", 250_000, |n| json!({"workspace": "w", "prompt": text(n)})),
        ("Shell", 1024, |n| json!({"workspace": "w", "command": vec!["a"; n]})),
        ("Shell", 131_000, |n| json!({"workspace": "w", "command": [text(n)]})),
        ("Shell", 256, |n| json!({"workspace": "w", "env": vec![json!({"name": "a"}); n]})),
        ("Shell", 512, |n| json!({"workspace": "w", "workingDir": text(n)})),
        ("Shell", 1000, |n| json!({"workspace": "w", "cols": n})),
        ("Shell", 500, |n| json!({"workspace": "w", "rows": n})),
    ];

    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    for (kind, limit, spec) in cases {
        for (size, expected) in [(limit, 200), (limit + 1, 422), (10 * limit, 422)] {
            let object = json!({
                "apiVersion": "ptyard.dev/v1alpha1",
                "kind": kind,
                "metadata": {"name": "a"},
                "spec": spec(size),
            });
            let created = ns.api(kind).create(&dry_run, &serde_json::from_value(object).unwrap()).await;
            assert_eq!(code(created.map_err(Into::into)), expected, "{} at {size}", spec(1));
        }
    }
}

#[tokio::test]
async fn a_workspace_takes_its_limit_of_sessions_and_stalls_the_rest() {
    let ns = capped("limits-count", 256).await;
    // With the default shell, that makes two.
    ns.run("demo/last", "true").await;

    for (kind, spec, room) in [
        ("Shell", json!({"workspace": "demo", "command": ["sleep", "600"]}), limits::SHELLS - 2),
        ("AgentSession", json!({"workspace": "demo"}), limits::CONVERSATIONS),
    ] {
        for (numbers, expected_stalled) in [(0..room, 0), (room..room + 40, 40)] {
            let create = async |number| {
                ns.create(kind, &format!("demo.{number:03}"), spec.clone()).await;
            };
            stream::iter(numbers).for_each_concurrent(8, create).await;

            let all = once_ready_or_stalled(&ns, kind).await;
            assert_eq!(count(&all, "Stalled"), expected_stalled, "{kind}");
            assert_eq!(count(&all, "Ready"), 256, "{kind}");
        }
    }

    assert_survived(&ns).await;
}

fn count(objects: &[Value], condition: &str) -> usize {
    objects.iter().filter(|object| holds(object, condition)).count()
}

/// Every object of a kind, once none is on its way.
async fn once_ready_or_stalled(ns: &Namespace, kind: &str) -> Vec<Value> {
    eventually("all to be ready or stalled", async || {
        let all = ns.list(kind, "").await;
        let is_settled = count(&all, "Ready") + count(&all, "Stalled") == all.len();
        is_settled.then_some(all)
    })
    .await
}
