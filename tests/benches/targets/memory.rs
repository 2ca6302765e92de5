//! What an idle sidecar costs.

use std::time::Duration;

use ptyard_tests::faults::{Footprint, footprint};
use ptyard_tests::*;
use serde_json::Value;
use tokio::time::sleep;

use crate::chart::Comparison;
use crate::cleanup::delete_namespace;
use crate::report::{Report, Target};

const MORE_SHELLS: usize = 100;
pub const IDLE: Duration = Duration::from_secs(60);
/// Until the last writes have ended, and their threads with them.
pub const SETTLING: Duration = Duration::from_secs(12);
/// The operator pings every 10 s, and a minute can hold seven.
const PINGS: f64 = 7.0;

async fn idle_footprint(pod: &Value) -> Footprint {
    sleep(SETTLING).await;
    footprint(pod)
}

async fn tmux_server_mib() -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket").display().to_string();
    let tmux = async |arguments: &[&str]| {
        program("tmux", &[&["-f", "/dev/null", "-S", &socket], arguments].concat(), "").await.ok()
    };

    let pid = tmux(&["new-session", "-d", "-P", "-F", "#{pid}"]).await;
    let resident_kib = faults::status_field(&format!("/proc/{}", pid.trim()), "VmRSS");
    tmux(&["kill-server"]).await;
    resident_kib as f64 / 1024.0
}

pub async fn measure(report: &mut Report) {
    let ns = Namespace::with_ephemeral_workspace("bench-memory").await;
    ns.run("demo", "true").await;
    let pod = ns.running_pod("ws-demo").await;

    let one = idle_footprint(&pod).await;
    report.figure("Sidecar with one idle shell, resident", "MiB", one.resident_mib, Target::AtMost(8.0));
    let beside_tmux = Comparison {
        measure: "The same, beside tmux",
        unit: "MiB",
        ours: one.resident_mib,
        baseline: "its server",
        theirs: tmux_server_mib().await,
    };
    report.compare(&beside_tmux, Target::None);

    for number in 0..MORE_SHELLS {
        ns.run(&format!("demo/{number}"), "true").await;
    }
    let many = idle_footprint(&pod).await;
    let each = (many.resident_mib - one.resident_mib) / MORE_SHELLS as f64;
    report.figure("Each further idle shell", "MiB", each, Target::AtMost(0.25));
    report.figure("Threads for 100 further shells", "", many.threads as f64 - one.threads as f64, Target::AtMost(0.0));

    sleep(IDLE).await;
    let wake_ups = footprint(&pod).wake_ups - many.wake_ups;
    report.figure("Its wake-ups in an idle minute, with a ping every 10 s", "", wake_ups as f64, Target::AtMost(PINGS));

    delete_namespace(&ns).await;
}
