//! What keeping records costs, and how soon the archive answers.

use std::time::Duration;

use ptyard_protocol::drive::Run;
use ptyard_protocol::limits;
use ptyard_tests::faults::footprint;
use ptyard_tests::*;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::chart::Comparison;
use crate::cleanup::delete_namespace;
use crate::memory::{IDLE, SETTLING};
use crate::report::{Report, Target};
use crate::samples::Samples;
use crate::terminals::{MAKE_LINES, SCRIPT, flood};

/// Single floods differ by about 5%, so this many put the difference of two means within about 2%.
const FLOODS: usize = 60;
/// After a flood, so that what is still being written does not slow the other workspace's.
const FLOOD_PAUSE: Duration = Duration::from_millis(300);
const BASELINE: &str = "`keepOutput: false`";

const TURNS: usize = 100;
const WAKES: usize = 15;

pub async fn measure(report: &mut Report) {
    keeping_output(report).await;
    history(report).await;
    many_shells(report).await;
}

/// A workspace with a volume, and a client at a Shell that floods.
struct Flooder {
    pod: Value,
    client: TimedTerminal,
    rates: Samples,
}

impl Flooder {
    async fn new(ns: &Namespace, user: &User, name: &str, spec: Value) -> Self {
        ns.workspace(name, spec).await;
        ns.run(name, MAKE_LINES).await;

        let target = format!("{name}/flood");
        ns.start(&target, &["sh", "-c", SCRIPT], "%").await;
        let mut client = ns.timed_terminal("ptyard", &[&user.gateway_flags()[..], &["attach", &target]].concat());
        client.time_until("", b'%');

        Self { pod: ns.running_pod(&format!("ws-{name}")).await, client, rates: Samples::default() }
    }
}

async fn keeping_output(report: &mut Report) {
    let ns = Namespace::new("bench-keep").await;
    let user = ns.user("user", json!("ptyard-use")).await;
    let storage = json!({"whenDeleted": "Delete"});
    let mut keeping = Flooder::new(&ns, &user, "keeping", json!({"storage": storage})).await;
    let mut baseline = Flooder::new(&ns, &user, "baseline", json!({"storage": storage, "keepOutput": false})).await;

    for _ in 0..FLOODS {
        let mut turns = [&mut keeping, &mut baseline];
        fastrand::shuffle(&mut turns);
        for flooder in turns {
            flooder.rates.add(flood(&mut flooder.client));
            sleep(FLOOD_PAUSE).await;
        }
    }

    let throughput = Comparison {
        measure: "`cat` of 32 MB, with its output kept on the volume",
        unit: "MB/s",
        ours: keeping.rates.mean(),
        baseline: BASELINE,
        theirs: baseline.rates.mean(),
    };
    report.compare(&throughput, Target::AtLeast(0.95));
    let margin = 100.0 * keeping.rates.margin_of_difference(&baseline.rates) / baseline.rates.mean();
    report.figure("That ratio's margin of error, at 95% confidence", "%", margin, Target::AtMost(2.5));

    // The gateway pings an attached client, which would wake the sidecars.
    drop(keeping.client);
    drop(baseline.client);
    sleep(SETTLING).await;
    assert!(state_mib(&keeping.pod).await > 0, "no output was kept");
    assert_eq!(state_mib(&baseline.pod).await, 0, "the baseline's output was kept");

    let (ours, theirs) = tokio::join!(idle_wake_ups(&keeping.pod), idle_wake_ups(&baseline.pod));
    let measure = "The sidecar's wake-ups in an idle minute after that";
    report.compare(&Comparison { measure, unit: "times", ours, baseline: BASELINE, theirs }, Target::AtMost(1.0));

    delete_namespace(&ns).await;
}

async fn state_mib(pod: &Value) -> u64 {
    let folder = faults::path_in(pod, "/.ptyard/state");
    let usage = program("du", &["--summarize", "--bytes", &folder], "").await.ok();
    let bytes: u64 = usage.split_whitespace().next().unwrap().parse().unwrap();
    bytes >> 20
}

async fn idle_wake_ups(pod: &Value) -> f64 {
    let before = footprint(pod).wake_ups;
    sleep(IDLE).await;
    (footprint(pod).wake_ups - before) as f64
}

async fn history(report: &mut Report) {
    let mut spec = agents::scripted(&[]);
    spec["storage"] = json!({"whenDeleted": "Delete"});
    let ns = Namespace::with_workspace("bench-history", spec).await;
    for _ in 0..TURNS {
        ns.ptyard(&["prompt", "demo", "big 1000"]).await.ok();
    }

    let conversation = ns.client.conversation("demo");
    let shell = ns.client.shell("demo");
    let request = Run { command: "true".into(), ..Run::default() };
    let entries = conversation.history(0, None).await.unwrap().entries;

    let mut reads = Samples::default();
    let mut wakes = Samples::default();
    for round in 0..WAKES {
        ns.put_to_sleep("demo").await;
        // Spreads the wakes evenly over the kubelet's second.
        sleep(Duration::from_secs_f64(round as f64 / WAKES as f64)).await;

        let page = reads.time(conversation.history(0, None)).await.unwrap();
        assert!(page.entries.starts_with(&entries));
        assert!(ns.get("Pod", "ws-demo").await.is_null());

        let answer = wakes.time(shell.run(&request)).await.unwrap();
        assert_eq!(answer.exit_code, Some(0));
    }

    let comparison = Comparison {
        measure: "A history of 100 turns, from the archive",
        unit: "ms",
        ours: reads.median(),
        baseline: "waking the workspace",
        theirs: wakes.median(),
    };
    report.compare(&comparison, Target::AtMost(0.1));

    delete_namespace(&ns).await;
}

async fn many_shells(report: &mut Report) {
    let resources = json!({"limits": {"memory": "128Mi"}});
    let spec = json!({"resources": resources, "defaultShell": false, "storage": {"whenDeleted": "Delete"}});
    let ns = Namespace::with_workspace("bench-shells", spec).await;

    for number in 0..limits::SHELLS {
        ns.script(&number.to_string(), "exec seq -f %0999.0f 3000", json!({})).await;
    }
    for number in 0..limits::SHELLS {
        ns.when("Shell", &format!("demo.{number}"), "Complete").await;
    }
    for number in 0..limits::SHELLS {
        assert!(ns.ptyard(&["logs", &format!("demo/{number}")]).await.ok().ends_with("03000\n"));
    }

    let pod = ns.running_pod("ws-demo").await;
    assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
    let measure = "The sidecar's peak under a limit of 128Mi, as 256 Shells print 3 MB each";
    report.figure(measure, "MiB", footprint(&pod).peak_mib, Target::AtMost(48.0));

    delete_namespace(&ns).await;
}
