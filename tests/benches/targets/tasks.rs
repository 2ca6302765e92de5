//! The queue of AgentTasks: what waiting costs, and how soon a freed slot is used, with 1,000 tasks in line.

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use ptyard_tests::*;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::cleanup::delete_namespace;
use crate::report::{Report, Target};
use crate::samples::Samples;

const QUEUED: usize = 1000;
const ROUNDS: usize = 10;
const WAIT: Duration = Duration::from_secs(60);
/// For the last pod to go, and the Events of the last writes to be recorded.
const SETTLE: Duration = Duration::from_secs(10);

fn name(number: usize) -> String {
    format!("task-{number:04}")
}

pub async fn measure(report: &mut Report) {
    let ns = Namespace::new("bench-tasks").await;
    let mut fields = agents::scripted(&[]);
    fields["storage"] = json!({"size": "1Gi"});
    ns.create("WorkspaceTemplate", "t", json!({"maxTasks": 1, "warm": 1, "workspace": fields})).await;
    await_warm_pod(&ns).await;

    // Each works until its file is made, and they start in the order of their numbers.
    let count = QUEUED + ROUNDS + 1;
    let create = async |number: usize| {
        let spec = json!({"template": "t", "prompt": "gate /tmp/done", "priority": count - number});
        ns.create("AgentTask", &name(number), spec).await
    };
    create(0).await;
    stream::iter(1..count).map(create).buffered(8).count().await;
    ns.reason("AgentTask", &name(count - 1), "Queued").await;

    let began = Timestamp::now();
    let mut handovers = Samples::default();
    for number in 0..ROUNDS {
        await_warm_pod(&ns).await;
        sleep(Duration::from_secs(3)).await;
        handovers.add_milliseconds(hand_over(&ns, &name(number), &name(number + 1)).await);
    }
    let measure = "From a task's verdict to the next one's first attempt, warm pool, 1,000 queued";
    report.figure(measure, "ms", handovers.median(), Target::AtMost(1000.0));

    await_warm_pod(&ns).await;
    sleep(SETTLE).await;
    let quiet_since = Timestamp::now();
    sleep(WAIT).await;
    let writes = writes_to_waiting_tasks(&ns, began) + ns.operator_writes_since(quiet_since);
    report.figure(
        "API writes for 1,000 queued tasks, while ten others start and for a minute after",
        "",
        writes as f64,
        Target::AtMost(0.0),
    );

    delete_namespace(&ns).await;
}

async fn await_warm_pod(ns: &Namespace) {
    ns.until_status("WorkspaceTemplate", "t", |status| status["ready"] == 1).await;
}

async fn hand_over(ns: &Namespace, running: &str, next: &str) -> Duration {
    let freed = async {
        ns.when("AgentTask", running, "Complete").await;
        Instant::now()
    };
    let started = async {
        ns.reason("AgentTask", next, "Working").await;
        Instant::now()
    };
    let finish = async { ns.ptyard(&["exec", running, "--", "touch", "/tmp/done"]).await };

    let (freed, started, _) = tokio::join!(freed, started, finish);
    assert_ne!(ns.status("Workspace", next).await["pod"], format!("ws-{next}"), "it started cold");
    started - freed
}

fn writes_to_waiting_tasks(ns: &Namespace, since: Timestamp) -> usize {
    let last_started = name(ROUNDS);
    let is_to_waiting = |write: &&Value| {
        let object = &write["objectRef"];
        let is_task = object["namespace"] == ns.name && object["resource"] == "agenttasks";
        is_task && object["name"].as_str() > Some(&last_started)
    };
    faults::operator_writes_since(since).iter().filter(is_to_waiting).count()
}
