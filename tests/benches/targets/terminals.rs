//! Echo, floods, calls and reattaching. The clients take turns, each under a PTY, at the same program in the same pod.

use std::process::Stdio;
use std::time::{Duration, Instant};

use ptyard_client::Shell;
use ptyard_protocol::drive::Run;
use ptyard_tests::*;
use serde_json::json;
use tokio::process::Command;
use tokio::time::sleep;

use crate::chart::Comparison;
use crate::cleanup::delete_namespace;
use crate::report::{Report, Target};
use crate::samples::{Samples, shuffled};

const KEYS: usize = 2000;
/// Between keys, so that each finds every process on its way asleep, as a person's would.
const KEY_PAUSE: Duration = Duration::from_millis(1);
const FLOODS: usize = 9;
const CALLS: usize = 41;
/// Between calls, so that the last one has cleaned up behind itself.
const CALL_PAUSE: Duration = Duration::from_millis(20);
const KUBECTL: &str = "`kubectl exec`";
/// The terminal itself echoes. A line `flood` prints the file, and then `@`.
pub const SCRIPT: &str = r#"echo %; while read x; do [ "$x" = flood ] && cat lines && echo @; done"#;
pub const MAKE_LINES: &str = "seq -f %079.0f 400000 >lines";
const FLOOD_BYTES: usize = 32_400_000;

/// One of something for each way to reach a terminal.
#[derive(Default)]
struct Paths<T> {
    gateway: T,
    api_server: T,
    kubectl: T,
}

impl<T> Paths<T> {
    fn each(&mut self) -> [&mut T; 3] {
        [&mut self.gateway, &mut self.api_server, &mut self.kubectl]
    }
}

/// A row of the report for one of ptyard's two paths.
enum Row {
    Plain(Target),
    /// It goes in the chart too.
    Headline(Target),
}

/// Two rows of the report, each beside kubectl.
struct Rows {
    measure: &'static str,
    unit: &'static str,
    statistic: fn(&Samples) -> f64,
    gateway: Row,
    api_server: Row,
}

impl Rows {
    fn add(self, report: &mut Report, samples: &Paths<Samples>) {
        for (path, ours, row) in [
            ("gateway endpoint", &samples.gateway, self.gateway),
            ("through the API server", &samples.api_server, self.api_server),
        ] {
            let comparison = Comparison {
                measure: &format!("{}, {path}", self.measure),
                unit: self.unit,
                ours: (self.statistic)(ours),
                baseline: KUBECTL,
                theirs: (self.statistic)(&samples.kubectl),
            };
            match row {
                Row::Plain(target) => report.compare(&comparison, target),
                Row::Headline(target) => report.headline(&comparison, target),
            }
        }
    }
}

const ECHO: Rows = Rows {
    measure: "Keystroke echo",
    unit: "ms",
    statistic: Samples::median,
    gateway: Row::Headline(Target::AtMost(0.5)),
    api_server: Row::Headline(Target::AtMost(0.8)),
};
const THROUGHPUT: Rows = Rows {
    measure: "`cat` of 32 MB",
    unit: "MB/s",
    statistic: Samples::median,
    gateway: Row::Headline(Target::AtLeast(1.7)),
    api_server: Row::Headline(Target::AtLeast(1.2)),
};
const KEPT_CONNECTION: Rows = Rows {
    measure: "`run` on a kept connection",
    unit: "ms",
    statistic: Samples::median,
    gateway: Row::Plain(Target::AtMost(0.02)),
    api_server: Row::Headline(Target::AtMost(0.02)),
};
const ECHO_BESIDE_A_FLOOD: Rows = Rows {
    measure: "Echo beside a flood, p99",
    unit: "ms",
    statistic: Samples::p99,
    gateway: Row::Plain(Target::None),
    api_server: Row::Plain(Target::None),
};

pub async fn measure(report: &mut Report) {
    let ns = Namespace::with_ephemeral_workspace("bench").await;
    ns.run("demo", MAKE_LINES).await;
    let user = ns.user("user", json!("ptyard-use")).await;

    let mut clients = Paths {
        gateway: attach(&ns, "0", &user.gateway_flags()).await,
        api_server: attach(&ns, "1", &user.api_server_flags()).await,
        kubectl: ns.timed_terminal("kubectl", &["exec", "-it", "ws-demo", "--", "sh", "-c", SCRIPT]),
    };
    for client in clients.each() {
        client.time_until("", b'%');
    }

    ECHO.add(report, &echoes(&mut clients, KEYS).await);
    THROUGHPUT.add(report, &floods(&mut clients));
    calls(&ns, &user, report).await;
    ECHO_BESIDE_A_FLOOD.add(report, &echoes_beside_a_flood(&ns, &user, &mut clients).await);
    reattach(&ns, report);

    drop(clients);
    delete_namespace(&ns).await;
}

async fn attach(ns: &Namespace, name: &str, flags: &[&str]) -> TimedTerminal {
    ns.script(name, SCRIPT, json!({})).await;
    ns.timed_terminal("ptyard", &[flags, &["attach", &format!("demo/{name}")]].concat())
}

async fn echoes(clients: &mut Paths<TimedTerminal>, keys: usize) -> Paths<Samples> {
    let mut samples = Paths::<Samples>::default();
    for _ in 0..keys {
        for index in shuffled([0, 1, 2]) {
            sleep(KEY_PAUSE).await;
            let echo = clients.each()[index].time_until("x", b'x');
            samples.each()[index].add_milliseconds(echo.elapsed);
        }
    }

    for client in clients.each() {
        client.time_until("\r", b'\n');
    }
    samples
}

fn floods(clients: &mut Paths<TimedTerminal>) -> Paths<Samples> {
    let mut samples = Paths::<Samples>::default();
    for _ in 0..FLOODS {
        for (client, samples) in clients.each().into_iter().zip(samples.each()) {
            samples.add(flood(client));
        }
    }
    samples
}

/// In MB a second.
pub fn flood(client: &mut TimedTerminal) -> f64 {
    let Timing { elapsed, bytes } = client.time_until("flood\r", b'@');
    assert!((FLOOD_BYTES..FLOOD_BYTES + 20).contains(&bytes), "{bytes} bytes arrived");
    bytes as f64 / 1e6 / elapsed.as_secs_f64()
}

/// A way to run `true` in the workspace.
enum Caller {
    KeptAtGateway,
    KeptThroughApiServer,
    NewProcess,
    Kubectl,
}

async fn calls(ns: &Namespace, user: &User, report: &mut Report) {
    let at_gateway = user.client().await.shell("demo");
    let through_api_server = ns.client.shell("demo");
    let request = Run { command: "true".into(), ..Run::default() };
    let run = async |shell: &Shell| assert_eq!(shell.run(&request).await.unwrap().exit_code, Some(0));
    let run_process = async || assert_eq!(ns.run("demo", "true").await, "");
    let exec = async || assert_eq!(ns.kubectl("exec ws-demo -- true").await.ok(), "");

    let mut samples = Paths::<Samples>::default();
    let mut new_process = Samples::default();
    for _ in 0..CALLS {
        let callers = [Caller::KeptAtGateway, Caller::KeptThroughApiServer, Caller::NewProcess, Caller::Kubectl];
        for caller in shuffled(callers) {
            sleep(CALL_PAUSE).await;
            match caller {
                Caller::KeptAtGateway => samples.gateway.time(run(&at_gateway)).await,
                Caller::KeptThroughApiServer => samples.api_server.time(run(&through_api_server)).await,
                Caller::NewProcess => new_process.time(run_process()).await,
                Caller::Kubectl => samples.kubectl.time(exec()).await,
            }
        }
    }

    let one_process = Comparison {
        measure: "One `ptyard run demo true`",
        unit: "ms",
        ours: new_process.median(),
        baseline: KUBECTL,
        theirs: samples.kubectl.median(),
    };
    report.headline(&one_process, Target::AtMost(0.15));
    KEPT_CONNECTION.add(report, &samples);
}

async fn echoes_beside_a_flood(ns: &Namespace, user: &User, clients: &mut Paths<TimedTerminal>) -> Paths<Samples> {
    // The flood has a client that takes it all, so the gateway carries it too.
    ns.script("flood", "while cat lines; do :; done", json!({})).await;
    let watcher = Command::new("ptyard")
        .args(user.gateway_flags())
        .args(["attach", "--read-only", "demo/flood"])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    ns.until_status("Shell", "demo.flood", |status| status["clients"] == 1).await;

    let samples = echoes(clients, KEYS / 2).await;

    drop(watcher);
    ns.ptyard(&["delete", "demo/flood"]).await.ok();
    samples
}

/// From starting a client to the end of its first screen. For ptyard that follows a full scrollback.
fn reattach(ns: &Namespace, report: &mut Report) {
    let time_first_screen = |samples: &mut Samples, program, arguments: &[&str]| {
        let began = Instant::now();
        let mut client = ns.timed_terminal(program, arguments);
        client.time_until("", b'@');
        samples.add_milliseconds(began.elapsed());
    };

    let mut ours = Samples::default();
    let mut theirs = Samples::default();
    for _ in 0..CALLS {
        time_first_screen(&mut ours, "ptyard", &["attach", "demo/1"]);
        time_first_screen(&mut theirs, "kubectl", &["exec", "-it", "ws-demo", "--", "sh", "-c", "echo @; read x"]);
    }

    let comparison = Comparison {
        measure: "Reattach, with 2,000 lines of scrollback",
        unit: "ms",
        ours: ours.median(),
        baseline: "a new `kubectl exec`",
        theirs: theirs.median(),
    };
    report.compare(&comparison, Target::None);
}
