//! What must be true of a workspace once its clients have stopped.

use std::collections::BTreeMap;

use ptyard_tests::*;
use serde_json::Value;

use super::workload::{Fate, Workload};

/// Status comes to say what the sidecar says.
pub async fn status_converges(workload: &Workload<'_>) {
    let Workload { ns, name, client, .. } = workload;
    ns.when("Workspace", name, "Ready").await;

    for shell in [name.to_string(), workload.echo_shell(), workload.count_shell()] {
        let session_id = client.shell(&shell).screen().await.unwrap().session_id;
        let is_accurate = |shell: &Value| {
            let status = &shell["status"];
            holds(shell, "Ready")
                && status["phase"] == "Running"
                && status["sessionId"] == session_id
                && status["clients"] == 0
        };
        let status = ns.until("Shell", &shell, is_accurate).await["status"].take();
        assert!(status["restarts"].as_u64().unwrap_or(0) <= workload.deaths(), "{status}");
    }

    let turns = client.conversation(name).status().await.unwrap().turns;
    ns.until_status("AgentSession", name, |status| status["phase"] == "Idle" && status["turns"] == turns).await;
}

pub async fn nothing_ran_twice(workload: &Workload<'_>) {
    let evidence = std::fs::read_to_string(faults::path_in(&workload.pod().await, "/evidence/log")).unwrap();
    let mut times_run = BTreeMap::new();
    for id in evidence.lines() {
        *times_run.entry(id).or_insert(0) += 1;
    }

    for (id, fate) in workload.requests() {
        let times = times_run.remove(id.as_str()).unwrap_or(0);
        let allowed = match fate {
            Fate::MayHaveRun => 0..=1,
            Fate::HasRun => 1..=1,
        };
        assert!(allowed.contains(&times), "{}: {id} ran {times} times", workload.name);
    }
    assert_eq!(times_run, BTreeMap::new(), "{}: nobody asked for these", workload.name);
}
