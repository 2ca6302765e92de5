//! The sidecar's one memory budget, under a real limit of 128Mi.

use futures::TryStreamExt;
use ptyard_protocol::attach::{AttachQuery, LogQuery};
use ptyard_protocol::{drive, limits};
use ptyard_tests::*;
use serde_json::{Value, json};

const PEAK_MIB: f64 = 48.0;
/// Prints 30,000 lines of 100 bytes, as the terminal ends them. It starts no process: each costs the container about
/// 200 KiB, so a second one for every Shell would by itself leave too little of the limit.
const FLOOD: &str = r#"i=0; while [ $i -lt 300 ]; do echo "$block"; i=$((i + 1)); done"#;
const MAKE_BLOCK: &str = "block=$(seq -f %098g 100)";
const FLOOD_BYTES: u64 = 3_000_000;

async fn limited(topic: &str) -> Namespace {
    let spec = json!({"resources": {"limits": {"memory": "128Mi"}}, "storage": {"ephemeral": true}});
    Namespace::with_workspace(topic, spec).await
}

/// The workspace's pod, which must still have its first sidecar.
async fn surviving_pod(ns: &Namespace) -> Value {
    let pod = ns.running_pod("ws-demo").await;
    assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
    pod
}

/// A debug sidecar's code alone takes a third of the figure, so it is left out there.
#[track_caller]
fn assert_within_peak(footprint: faults::Footprint) {
    let is_debug = std::env::var("PROFILE").is_ok_and(|profile| profile == "dev");
    let peak = if is_debug { footprint.peak_data_mib } else { footprint.peak_mib };
    assert!(peak < PEAK_MIB, "{footprint:?}");
}

/// Returns once the file has this many lines, however slow a debug build makes that.
async fn await_lines(ns: &Namespace, file: &str, count: usize) {
    let command = format!("touch {file}; until [ $(wc -l <{file}) = {count} ]; do sleep 1; done");
    let run = drive::Run { command, timeout_ms: Some(400_000), ..drive::Run::default() };
    assert_eq!(ns.client.shell("demo").run(&run).await.unwrap().exit_code, Some(0));
}

/// Every Shell that a workspace can have prints 3 MB, under a lock that is taken with `flock_option`. Half then exit.
async fn flood_every_shell(ns: &Namespace, flock_option: &str) {
    let jobs = limits::SHELLS - 1;
    ns.run("demo", "exec 9>gate; flock 9").await;
    for job in 0..jobs {
        let then = if job % 2 == 0 { "exit" } else { "read line" };
        let script = format!(
            "{MAKE_BLOCK}; echo >>started; exec 9>gate; flock {flock_option} 9; \
             {FLOOD}; exec 9>&-; echo last-{job}; echo >>done; {then}"
        );
        ns.script(&format!("j{job}"), &script, json!({})).await;
    }
    await_lines(ns, "started", jobs).await;

    let command = format!("{MAKE_BLOCK}; exec 9>&-; {FLOOD}; echo last-own");
    let own = drive::Run { command, timeout_ms: Some(400_000), ..drive::Run::default() };
    assert_has!(ns.client.shell("demo").run(&own).await.unwrap().output, "0100\nlast-own\n");
    await_lines(ns, "done", jobs).await;

    let mut whole = 0;
    for job in 0..jobs {
        let shell = ns.client.shell(&format!("demo.j{job}"));
        let last = LogQuery { offset: Some(FLOOD_BYTES), ..LogQuery::default() };
        eventually_true("the last line", async || {
            let text: Vec<_> = shell.log(&last).await.unwrap().body.try_collect().await.unwrap();
            text.concat() == format!("last-{job}\n").as_bytes()
        })
        .await;

        if job % 15 == 0 {
            let log = shell.log(&LogQuery { raw: true, ..LogQuery::default() }).await.unwrap();
            let bytes: Vec<_> = log.body.try_collect().await.unwrap();
            assert_eq!(bytes.concat().len() as u64, log.offset - log.start);
            whole += usize::from(log.offset - log.start == limits::RING as u64);
        }
    }

    // How much is kept depends on the disk's speed, so it is shown and not checked.
    let footprint = faults::footprint(&surviving_pod(ns).await);
    println!("{}: {whole} of {} sampled Shells have their last 2 MiB; {footprint:?}", ns.name, jobs.div_ceil(15));
    assert_within_peak(footprint);
}

#[tokio::test]
async fn every_shell_prints_three_megabytes_at_once() {
    flood_every_shell(&limited("at-once").await, "--shared").await;
}

#[tokio::test]
async fn every_shell_prints_three_megabytes_in_turn() {
    flood_every_shell(&limited("in-turn").await, "--exclusive").await;
}

#[tokio::test]
async fn the_biggest_terminals_give_their_memory_back_when_idle() {
    let ns = limited("big").await;
    ns.run("demo", "true").await;
    let pod = surviving_pod(&ns).await;
    let before = faults::footprint(&pod);

    let mut viewers = Vec::new();
    for number in 0..5 {
        let size = json!({"cols": limits::COLS, "rows": limits::ROWS});
        ns.script(&format!("big{number}"), "seq 400; read line", size).await;
        ns.printed(&format!("demo/big{number}"), "400").await;
        viewers.push(ns.attach(&format!("demo.big{number}"), AttachQuery::default()).await);
    }

    // One screen alone takes 15 MiB.
    eventually_true("the memory to return", async || faults::footprint(&pod).resident_mib < before.resident_mib + 6.0)
        .await;
    let after = faults::footprint(&pod);
    println!("{}: from {before:?} to {after:?}", ns.name);
    assert_within_peak(after);

    assert_eq!(ns.client.shell("demo.big0").screen().await.unwrap().text.lines().count(), 400);
    surviving_pod(&ns).await;
}
