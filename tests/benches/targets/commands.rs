//! `exec` and `cp`, beside kubectl's in the same pod.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use futures::future::join_all;
use ptyard_client::Commands;
use ptyard_protocol::command::{Command, Process};
use ptyard_tests::*;
use serde_json::json;
use tokio::time::sleep;

use crate::chart::Comparison;
use crate::cleanup::delete_namespace;
use crate::report::{Report, Target};
use crate::samples::{Samples, shuffled};

const CALLS: usize = 101;
/// Between calls, so that the last one has cleaned up behind itself.
const CALL_PAUSE: Duration = Duration::from_millis(20);
const AT_ONCE: usize = 100;
const BURSTS: usize = 3;
const FILES: usize = 5000;
const COPIES: usize = 9;

#[derive(Clone, Copy)]
enum Caller {
    Gateway,
    ApiServer,
    Kubectl,
}

pub async fn measure(report: &mut Report) {
    let ns = Namespace::with_workspace("bench-commands", json!({})).await;
    ns.running_pod("ws-demo").await;
    let callers = Callers {
        at_gateway: ns.user("backend", json!("ptyard-use")).await.client().await.commands("demo"),
        through_api_server: ns.client.commands("demo"),
        ns: &ns,
    };

    let [gateway, api_server, kubectl] = callers.medians(1, CALLS, CALL_PAUSE).await;
    let one = |measure, ours| Comparison { measure, unit: "ms", ours, baseline: "`kubectl exec`", theirs: kubectl };
    report.compare(&one("`exec` on a kept connection, gateway endpoint", gateway), Target::AtMost(0.02));
    report.compare(&one("`exec` on a kept connection, through the API server", api_server), Target::AtMost(0.02));

    report.figure(
        "Of that, starting `true` and waiting for it, on the node",
        "ms",
        start_locally().await,
        Target::None,
    );

    // The pause lets the user's allowance of calls fill again.
    let [gateway, api_server, kubectl] = callers.medians(AT_ONCE, BURSTS, Duration::from_secs(2)).await;
    let many =
        |measure, ours| Comparison { measure, unit: "ms", ours, baseline: "100 `kubectl exec`", theirs: kubectl };
    report.compare(&many("100 `exec` at once, gateway endpoint", gateway), Target::AtMost(0.05));
    report.compare(&many("100 `exec` at once, through the API server", api_server), Target::AtMost(0.05));

    copies(&ns, report).await;
    delete_namespace(&ns).await;
}

async fn start_locally() -> f64 {
    let mut samples = Samples::default();
    for _ in 0..CALLS {
        sleep(CALL_PAUSE).await;
        let status = samples.time(async { std::process::Command::new("/bin/true").status() }).await;
        assert!(status.unwrap().success());
    }
    samples.median()
}

struct Callers<'a> {
    at_gateway: Commands,
    through_api_server: Commands,
    ns: &'a Namespace,
}

impl Callers<'_> {
    /// For each [`Caller`], the time until `count` calls that began together have all answered.
    async fn medians(&self, count: usize, rounds: usize, pause: Duration) -> [f64; 3] {
        let mut samples: [Samples; 3] = Default::default();
        for _ in 0..rounds {
            for caller in shuffled([Caller::Gateway, Caller::ApiServer, Caller::Kubectl]) {
                sleep(pause).await;
                samples[caller as usize].time(join_all((0..count).map(|_| self.call(caller)))).await;
            }
        }
        samples.map(|samples| samples.median())
    }

    async fn call(&self, caller: Caller) {
        let commands = match caller {
            Caller::Gateway => &self.at_gateway,
            Caller::ApiServer => &self.through_api_server,
            Caller::Kubectl => return assert_eq!(self.ns.kubectl("exec ws-demo -- true").await.ok(), ""),
        };
        let result = commands.run(&Command::from(Process::new(["true"]))).await.unwrap();
        assert_eq!(result.exit.exit_code, Some(0));
    }
}

async fn copies(ns: &Namespace, report: &mut Report) {
    let folder = tempfile::tempdir().unwrap();
    let local = |name: &str| folder.path().join(name).display().to_string();
    make_tree(&folder.path().join("tree"));

    let mut uploads: [Samples; 2] = Default::default();
    let mut downloads: [Samples; 2] = Default::default();
    for round in 0..COPIES {
        for (index, tool, pod) in shuffled([(0, "ptyard", "demo"), (1, "kubectl", "ws-demo")]) {
            // Nothing is deleted meanwhile: ext4 is slow to reuse inodes that were freed a moment ago.
            let remote = format!("{pod}:/workspace/{tool}{round}");
            let back = local(&format!("{tool}{round}"));
            for (samples, from, to) in [(&mut uploads, &local("tree"), &remote), (&mut downloads, &remote, &back)] {
                program("sync", &[], "").await.ok();
                samples[index].time(copy(tool, &["-n", &ns.name, "cp", from, to])).await;
            }
            program("diff", &["-r", &local("tree"), &back], "").await.ok();
        }
    }

    let compare = |measure, [ours, theirs]: &[Samples; 2]| Comparison {
        measure,
        unit: "ms",
        ours: ours.median(),
        baseline: "`kubectl cp`",
        theirs: theirs.median(),
    };
    report.compare(&compare("`cp` of 5,000 small files, to a workspace", &uploads), Target::AtMost(1.0));
    report.compare(&compare("`cp` of 5,000 small files, from it", &downloads), Target::AtMost(1.0));
}

async fn copy(tool: &str, arguments: &[&str]) {
    let status =
        tokio::process::Command::new(tool).args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).status();
    assert!(within("a copy", status).await.unwrap().success(), "{tool} {arguments:?}");
}

/// Files of 1 kB, a hundred to a directory.
fn make_tree(top: &Path) {
    for number in 0..FILES {
        let directory = top.join(format!("d{}", number / 100));
        fs::create_dir_all(&directory).unwrap();
        fs::write(directory.join(format!("f{number}")), format!("{number:01000}")).unwrap();
    }
}
