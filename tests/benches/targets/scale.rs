//! A hundred workspaces with ten attached shells each, beside a tenth of that.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::ResourceExt;
use kube::runtime::{WatchStreamExt, watcher};
use ptyard_client::{AttachOptions, Attachment, Event};
use ptyard_tests::faults::Footprint;
use ptyard_tests::*;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::chart::Comparison;
use crate::cleanup::delete_namespace;
use crate::report::{Report, Target};

const SHELLS: usize = 10;
/// Calls in flight from this client.
const CONCURRENCY: usize = 16;
/// Long enough for every stream to be authorized again.
const IDLE: Duration = Duration::from_secs(70);
const PATIENCE: Duration = Duration::from_secs(900);

struct Figures {
    seconds: f64,
    cpu_seconds: f64,
    added_mib: f64,
    peak_mib: f64,
    idle: IdleRequests,
}

/// What the operator sends the API server while nothing happens, but for its lease and its reads.
#[derive(Default)]
struct IdleRequests {
    writes: u32,
    access_reviews: u32,
}

/// One Shell of the fleet.
struct Member {
    workspace: String,
    shell: String,
    is_first_of_workspace: bool,
}

pub async fn measure(report: &mut Report) {
    let small = measure_fleet(10).await;
    let large = measure_fleet(100).await;

    let mut compare = |measure, unit, ours, theirs| {
        let comparison = Comparison { measure, unit, ours, baseline: "a tenth of the size", theirs };
        report.compare(&comparison, Target::AtMost(10.0));
    };
    compare("100 workspaces, 1,000 shells, 1,000 clients: start and attach", "s", large.seconds, small.seconds);
    compare("The operator's CPU time for that", "s", large.cpu_seconds, small.cpu_seconds);
    compare("Memory that they add to both replicas together", "MiB", large.added_mib, small.added_mib);

    let IdleRequests { writes, access_reviews } = large.idle;
    report.figure("The larger replica at its peak, resident", "MiB", large.peak_mib, Target::AtMost(150.0));
    report.figure("API writes in 70 idle seconds, but for the lease", "", writes.into(), Target::AtMost(0.0));
    report.figure("Access reviews in that time, which store nothing", "", access_reviews.into(), Target::None);
}

async fn measure_fleet(workspaces: usize) -> Figures {
    restart_operator().await;
    let ns = Namespace::new("bench-scale").await;
    let members = members(workspaces);
    let empty = replicas().await;

    let began = Instant::now();
    let create = stream::iter(&members).for_each_concurrent(CONCURRENCY, |member| create(&ns, member));
    tokio::join!(create, await_shells(&ns, members.len(), |status| status["phase"] == "Running"));

    let attaching = stream::iter(&members).map(|member| attach(&ns, &member.shell));
    let clients: Vec<_> = attaching.buffer_unordered(CONCURRENCY).collect().await;
    await_shells(&ns, members.len(), |status| status["clients"] == 1 && status["busy"] == false).await;
    let seconds = began.elapsed().as_secs_f64();
    let started = replicas().await;

    let idle = count_idle_requests().await;
    let full = replicas().await;

    for mut client in clients {
        while let Ok(event) = client.events.try_recv() {
            assert!(matches!(event, Event::Output(_)), "no client was dropped");
        }
    }
    delete_namespace(&ns).await;

    let cpu_seconds = |replicas: &[Footprint]| replicas.iter().map(|replica| replica.cpu_seconds).sum::<f64>();
    let data_mib = |replicas: &[Footprint]| replicas.iter().map(|replica| replica.peak_data_mib).sum::<f64>();
    Figures {
        seconds,
        cpu_seconds: cpu_seconds(&started) - cpu_seconds(&empty),
        added_mib: data_mib(&full) - data_mib(&empty),
        peak_mib: full.iter().map(|replica| replica.peak_mib).fold(0.0, f64::max),
        idle,
    }
}

/// So that the replicas have done nothing else.
async fn restart_operator() {
    let system = Namespace::existing(SYSTEM).await;
    system.kubectl("rollout restart deployment/ptyard").await.ok();
    system.kubectl("rollout status deployment/ptyard").await.ok();
    let have_gone = async || system.list("Pod", "app.kubernetes.io/name=ptyard").await.len() == 2;
    eventually_true("the old replicas to go", have_gone).await;
}

async fn replicas() -> Vec<Footprint> {
    faults::operators().await.iter().map(faults::footprint).collect()
}

fn members(workspaces: usize) -> Vec<Member> {
    let mut members = Vec::new();
    for workspace in 0..workspaces {
        for shell in 0..SHELLS {
            members.push(Member {
                workspace: format!("w{workspace}"),
                shell: format!("w{workspace}.s{shell}"),
                is_first_of_workspace: shell == 0,
            });
        }
    }
    members
}

async fn create(ns: &Namespace, member: &Member) {
    if member.is_first_of_workspace {
        ns.create("Workspace", &member.workspace, json!({"storage": {"ephemeral": true}, "defaultShell": false})).await;
    }
    ns.create("Shell", &member.shell, json!({"workspace": member.workspace})).await;
}

/// Returns once the first screen has come.
async fn attach(ns: &Namespace, shell: &str) -> Attachment {
    let shell = ns.client.shell(shell);

    // As a client should, it waits when it is over its user's rate.
    let mut attachment = eventually("a client's turn", async || match shell.attach(AttachOptions::default()).await {
        Err(error) if error.code() == Some(429) => None,
        attached => Some(attached.unwrap()),
    })
    .await;

    while !matches!(attachment.events.recv().await.unwrap(), Event::Snapshot(_)) {}
    attachment
}

/// Returns once this many shells have had a status of which `check` holds.
async fn await_shells(ns: &Namespace, count: usize, check: impl Fn(&Value) -> bool) {
    let mut changes = watcher(ns.api("Shell"), Default::default()).default_backoff().applied_objects().boxed();
    let mut done = HashSet::new();

    while done.len() < count {
        let change = timeout(PATIENCE, changes.next()).await.expect("the shells get on").unwrap();
        let Ok(shell) = change else { continue };
        if check(&shell.data["status"]) {
            done.insert(shell.name_any());
        }
    }
}

async fn count_idle_requests() -> IdleRequests {
    // Events follow their cause through a queue.
    sleep(Duration::from_secs(10)).await;
    let since = Timestamp::now();
    sleep(IDLE).await;

    let mut idle = IdleRequests::default();
    let mut lease_renewals = 0;
    for request in faults::operator_writes_since(since) {
        match request["objectRef"]["resource"].as_str() {
            Some("leases") => lease_renewals += 1,
            Some("subjectaccessreviews" | "tokenreviews") => idle.access_reviews += 1,
            _ => idle.writes += 1,
        }
    }
    assert!(lease_renewals > 0, "the audit log shows the operator's writes");
    idle
}
