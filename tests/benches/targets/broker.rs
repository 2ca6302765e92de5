//! What the broker adds to a stream and to a clone, and what open streams cost it.
//!
//! The namespace's NetworkPolicies are ignored, so that one pod can take both ways in turn.

use futures::future::join_all;
use ptyard_protocol::broker::provider_url;
use ptyard_tests::faults::footprint;
use ptyard_tests::*;
use serde_json::{Value, json};

use crate::chart::Comparison;
use crate::cleanup::delete_namespace;
use crate::report::{Report, Target};
use crate::samples::Samples;

const CALLS: usize = 300;
const CLONES: usize = 15;
const STREAMS: usize = 500;
/// The most that one workspace may have.
const STREAMS_PER_WORKSPACE: usize = 16;

pub async fn measure(report: &mut Report) {
    let ns = Namespace::new("bench-broker").await;
    ns.ignore_network_policies().await;
    let account = Account::new(&ns).await;
    let gitea = Gitea::new(&ns).await;
    let broker =
        ns.broker(json!({"providers": [account.provider("p", "Anthropic")], "git": [gitea.access(&["refs/*"])]})).await;
    ns.workspace("demo", json!({"broker": "team", "storage": {"ephemeral": true}})).await;

    streams(report, &ns, &account).await;
    clones(report, &ns, &gitea).await;
    open_streams(report, &ns, &broker).await;
    delete_namespace(&ns).await;
}

/// Runs `tests/benches/streams.py` in a workspace's network.
async fn client(ns: &Namespace, workspace: &str, arguments: &[&str]) -> Output {
    let script = repository("tests/benches/streams.py");
    let pod = ns.running_pod(&format!("ws-{workspace}")).await;
    faults::in_network_of(&pod, &[&["python3", "-B", &script], arguments].concat(), "").await
}

fn samples(milliseconds: &Value) -> Samples {
    let mut samples = Samples::default();
    for value in milliseconds.as_array().unwrap() {
        samples.add(value.as_f64().unwrap());
    }
    samples
}

async fn streams(report: &mut Report, ns: &Namespace, account: &Account) {
    let times =
        client(ns, "demo", &["time", &CALLS.to_string(), &account.key, &provider_url("p"), &account.url]).await.json();
    let added = |name: &str| samples(&times[0][name]).median() - samples(&times[1][name]).median();

    report.figure(
        "Time that the broker adds to a stream's first byte, median",
        "ms",
        added("first"),
        Target::AtMost(2.0),
    );
    report.figure("The same for its later events, which come 100 ms apart", "ms", added("later"), Target::AtMost(2.0));
}

async fn clones(report: &mut Report, ns: &Namespace, gitea: &Gitea) {
    gitea.create_repository(&gitea.organization, "app").await;
    let url = gitea.url("app.git");
    let fill = format!(
        "git clone -q {url} app && cd app && cp -r /usr/lib/python3.* . && head -c 30000000 /dev/urandom >blob && git add . \
         && git -c user.name=a -c user.email=a@test commit -qm files && git push -q && cd .. && echo '{}' >ca.crt",
        gitea.authority
    );
    ns.run("demo", &fill).await;

    let header = format!("Authorization: Basic {}", gitea.encoded_credentials());
    let direct =
        format!("GIT_CONFIG_PARAMETERS= no_proxy='*' GIT_SSL_CAINFO=ca.crt git -c http.extraHeader='{header}'");
    let mut ours = Samples::default();
    let mut theirs = Samples::default();
    for _ in 0..CLONES {
        for (samples, git) in [(&mut ours, "git"), (&mut theirs, &direct)] {
            let timed = format!(
                "rm -rf copy; began=$(date +%s%N); {git} clone -q {url} copy && echo $(($(date +%s%N) - began))"
            );
            samples.add(ns.run("demo", &timed).await.trim().parse::<f64>().unwrap() / 1e6);
        }
    }

    let comparison = Comparison {
        measure: "A clone from Gitea through the broker, median",
        unit: "ms",
        ours: ours.median(),
        baseline: "direct",
        theirs: theirs.median(),
    };
    report.compare(&comparison, Target::AtMost(1.2));
}

async fn open_streams(report: &mut Report, ns: &Namespace, broker: &Value) {
    let names: Vec<_> = (0..STREAMS.div_ceil(STREAMS_PER_WORKSPACE)).map(|number| format!("w{number}")).collect();
    let spec = json!({"broker": "team", "storage": {"ephemeral": true}, "defaultShell": false});
    join_all(names.iter().map(|name| ns.workspace(name, spec.clone()))).await;

    let url = provider_url("p");
    let count = STREAMS_PER_WORKSPACE.to_string();
    let arguments = ["hold", &count, "none", &url];
    let held = join_all(names.iter().map(|name| client(ns, name, &arguments)));
    let all_open = format!("ptyard_broker_open_calls {}\n", names.len() * STREAMS_PER_WORKSPACE);
    let (outputs, ()) =
        tokio::join!(held, eventually_true("every stream", async || faults::metrics(broker).await.contains(&all_open)));
    for output in outputs {
        output.ok();
    }

    let measure = format!("The broker's peak memory with {} open streams", names.len() * STREAMS_PER_WORKSPACE);
    report.figure(&measure, "MiB", footprint(broker).peak_mib, Target::AtMost(64.0));
}
