//! Looks for processes, threads, descriptors and memory that are left over.

use std::time::Instant;

use ptyard_protocol::attach::AttachQuery;
use ptyard_protocol::drive::Run;
use ptyard_tests::faults::{Cut, Footprint};
use ptyard_tests::*;
use serde_json::Value;

use super::calls::insist;
use super::checks::status_converges;
use super::workload::Workload;

/// Each of the two replicas may keep four connections to a sidecar for its next calls.
const SIDECAR_CONNECTIONS: usize = 2 * 4;
/// What a sidecar's data may grow by under the faults: the rings of its three shells, and as much again for buffers.
const SIDECAR_GROWTH_MIB: f64 = 12.0;

/// Connections that any process may keep for later: to two sidecars, from the API server, and to it.
const KEPT_CONNECTIONS: usize = 16;
const GROWTH_MIB: f64 = 4.0;

const CONNECTIONS_PER_CHURN: u64 = 40;

pub async fn faults_left_nothing_behind(workload: &Workload<'_>, before: Footprint) {
    let pod = workload.pod().await;
    let is_tidy = |now: &Footprint| {
        now.processes <= before.processes && now.descriptors <= before.descriptors + SIDECAR_CONNECTIONS
    };

    let after = footprint_once(&pod, is_tidy).await;
    println!("{}: from {before:?}\n  to {after:?}", workload.name);
    assert!(is_tidy(&after));
    assert!(after.peak_data_mib <= before.peak_data_mib + SIDECAR_GROWTH_MIB);
}

/// For a workspace in which nothing prints any more, so that no thread has anything to write.
pub async fn no_thread_is_left(workload: &Workload<'_>) {
    let after = footprint_once(&workload.pod().await, |now| now.threads == 1).await;
    assert_eq!(after.threads, 1, "in {}", workload.name);
}

/// It gives up before `eventually` would, so that a failure can show the figures.
async fn footprint_once(pod: &Value, is_tidy: impl Fn(&Footprint) -> bool) -> Footprint {
    let began = Instant::now();
    eventually("the sidecar to tidy up", async || {
        let now = faults::footprint(pod);
        (is_tidy(&now) || began.elapsed() > PATIENCE / 5).then_some(now)
    })
    .await
}

/// The faults leave only young operators behind, so their leaks are looked for in a stretch that kills nothing.
pub async fn connections_leave_nothing_behind(workload: &Workload<'_>, rounds: u64) {
    churn(workload).await;
    let before = idle_footprints(workload).await;

    let churns = 4 * rounds;
    for _ in 0..churns {
        churn(workload).await;
    }
    let after = idle_footprints(workload).await;

    for (before, after) in before.iter().zip(after) {
        println!("{} connections: from {before:?}\n  to {after:?}", churns * CONNECTIONS_PER_CHURN);
        assert!(after.descriptors <= before.descriptors + KEPT_CONNECTIONS);
        assert_eq!(after.processes, before.processes);
        assert!(after.peak_data_mib <= before.peak_data_mib + GROWTH_MIB);
    }
}

/// Clients come, work and vanish; then the link is reset under the ones that have stayed.
async fn churn(workload: &Workload<'_>) {
    let shell = workload.client.shell(workload.name);
    let request = Run { command: "true".into(), ..Run::default() };

    let mut staying = Vec::new();
    for number in 0..CONNECTIONS_PER_CHURN {
        let socket = insist(workload, async || shell.socket(&AttachQuery::default(), false).await).await;
        insist(workload, async || shell.run(&request).await).await;
        if number % 4 == 0 {
            staying.push(socket);
        }
    }

    let pod = workload.pod().await;
    faults::cut_link(&pod, Cut::Reset).await;
    faults::mend_link(&pod).await;
}

/// Of the sidecar and both replicas, once no stream is open.
async fn idle_footprints(workload: &Workload<'_>) -> Vec<Footprint> {
    status_converges(workload).await;

    let mut pods = vec![workload.pod().await];
    for replica in faults::operators().await {
        let is_idle = async || faults::metrics(&replica).await.contains("\nptyard_streams 0\n");
        eventually_true("the operator to have no stream left", is_idle).await;
        pods.push(replica);
    }
    pods.iter().map(faults::footprint).collect()
}
