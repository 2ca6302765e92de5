//! The fault suite's one test.

use futures::future::join_all;
use ptyard_tests::faults::Disk;
use ptyard_tests::*;
use serde_json::{Value, json};

use super::chaos::Chaos;
use super::workload::Workload;
use super::{calls, checks, leaks, records, streams};
use crate::installation::{install, restoring, settled};

fn setting(name: &str) -> u64 {
    match std::env::var(name) {
        Ok(text) => text.parse().unwrap_or_else(|_| panic!("{name} must be a number")),
        Err(_) => 1,
    }
}

#[tokio::test]
async fn nothing_is_lost_repeated_or_leaked() {
    restoring(soak).await;
}

async fn soak(values: &Value) {
    let seed = setting("SOAK_SEED");
    let rounds = setting("SOAK_ROUNDS");
    println!("SOAK_SEED={seed} SOAK_ROUNDS={rounds}");

    let values = &with_an_archive_that_can_fill(values).await;

    // One is reached at the gateway endpoint, and the other through the API server.
    let ns = Namespace::new("soak").await;
    let user = ns.user("user", json!("ptyard-use")).await;
    let disk = Disk::create(&ns.name, 96).await;
    let tmpfs = json!({"size": "96Mi", "storageClassName": "bounded", "whenDeleted": "Delete"});
    let (steady, shaken) = tokio::join!(
        Workload::create(&ns, "steady", user.client().await, disk.storage()),
        Workload::create(&ns, "shaken", ns.client.clone(), tmpfs)
    );
    let both = [&steady, &shaken];

    let mut footprints = Vec::new();
    for workload in both {
        checks::status_converges(workload).await;
        footprints.push(faults::footprint(&workload.pod().await));
    }

    let faults = async {
        Chaos { steady: &steady, shaken: &shaken, disk: &disk, values }.strike(seed, rounds).await;
        steady.stop();
        shaken.stop();
    };
    tokio::join!(faults, join_all(both.map(run_clients)));
    settled().await;

    for (workload, before) in both.into_iter().zip(footprints) {
        println!("{workload}");
        checks::status_converges(workload).await;
        checks::nothing_ran_twice(workload).await;
        leaks::faults_left_nothing_behind(workload, before).await;
    }
    leaks::connections_leave_nothing_behind(&steady, rounds).await;

    join_all(both.map(check_at_rest)).await;
}

/// Returns the values that it has installed.
async fn with_an_archive_that_can_fill(values: &Value) -> Value {
    let mut values = values.clone();
    values["archive"]["storage"] = json!({"size": "1024Mi", "storageClassName": "bounded"});

    install(&values, json!({})).await;
    archive::replace_claim().await;
    values
}

async fn check_at_rest(workload: &Workload<'_>) {
    records::stop_streams(workload).await;
    leaks::no_thread_is_left(workload).await;
    records::all_can_be_read_with_and_without_a_pod(workload).await;
}

/// Returns once the workload has been stopped.
async fn run_clients(workload: &Workload<'_>) {
    tokio::join!(
        streams::type_lines(workload),
        streams::watch_lines(workload),
        calls::run(workload),
        calls::prompt(workload),
        calls::start_jobs(workload)
    );
}
