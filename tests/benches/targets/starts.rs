//! From creating an object to the answer of its first command.

use std::process::Stdio;
use std::time::Duration;

use ptyard_client::Shell;
use ptyard_protocol::drive::Run;
use ptyard_tests::*;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::sleep;

use crate::chart::Comparison;
use crate::cleanup::delete_namespace;
use crate::report::{Report, Target};
use crate::samples::Samples;

/// The kubelet looks at its containers once a second, so a start's length depends on when in that second it begins.
const ROUNDS: u64 = 15;

/// The two templates. They are the same, but only one has a pool.
const COLD: &str = "cold";
const WARM: &str = "warm";

pub async fn measure(report: &mut Report) {
    let ns = Namespace::new("bench-start").await;
    let fields = json!({"storage": {"ephemeral": true}});
    ns.create("WorkspaceTemplate", COLD, json!({"workspace": fields})).await;
    ns.create("WorkspaceTemplate", WARM, json!({"workspace": fields, "warm": 1})).await;
    await_full_pool(&ns).await;
    let bare_spec = bare_pod(&ns.list("Pod", "").await[0]["spec"]["containers"][0]["image"]);

    let mut bare = Samples::default();
    let mut cold = Samples::default();
    let mut warm = Samples::default();
    let mut from_sdk = Samples::default();
    let mut sdk = std::env::var("SDK_PYTHON").ok().map(|python| Sdk::start(&python, &ns));
    for round in 0..ROUNDS {
        // Spreads the starts evenly over the kubelet's second.
        let pause = Duration::from_millis(1000 * round / ROUNDS);

        sleep(pause).await;
        start_pod(&ns, &format!("bare{round}"), &bare_spec, &mut bare).await;

        sleep(pause).await;
        let pod = start_workspace(&ns, &format!("cold{round}"), COLD, &mut cold).await;
        assert_eq!(pod, format!("ws-cold{round}"));

        sleep(pause).await;
        let pod = start_workspace(&ns, &format!("warm{round}"), WARM, &mut warm).await;
        assert_ne!(pod, format!("ws-warm{round}"));

        if let Some(sdk) = &mut sdk {
            sleep(pause).await;
            from_sdk.add(sdk.use_workspace(&ns).await);
        }
    }

    let cold_start = Comparison {
        measure: "Cold start to the first answer",
        unit: "ms",
        ours: cold.median(),
        baseline: "a bare pod",
        theirs: bare.median(),
    };
    report.headline(&cold_start, Target::AtMost(1.15));

    let warm_start = Comparison {
        measure: "Warm start to the first answer",
        unit: "ms",
        ours: warm.median(),
        baseline: "our cold start",
        theirs: cold.median(),
    };
    report.headline(&warm_start, Target::AtMost(0.1));

    // The last release has no SDK.
    if sdk.is_some() {
        let measure = "From the Python SDK: create from a warm pool, `exec` and delete";
        report.compare(&Comparison { measure, ours: from_sdk.median(), ..warm_start }, Target::AtMost(0.1));
    }

    delete_namespace(&ns).await;
}

/// A Python program with one client, as a backend would keep it.
struct Sdk {
    child: Child,
    times: Lines<BufReader<ChildStdout>>,
}

impl Sdk {
    fn start(python: &str, ns: &Namespace) -> Self {
        let mut command = Command::new(python);
        command.arg(repository("sdk/python/tests/bench_start.py")).args([&ns.name, WARM]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        Self { times: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// Returns how many milliseconds it took, once the pool is full again.
    async fn use_workspace(&mut self, ns: &Namespace) -> f64 {
        let pooled = ns.list("Pod", ptyard_api::POOL_LABEL).await.remove(0);
        self.child.stdin.as_mut().unwrap().write_all(b"\n").await.unwrap();
        let time = within("the SDK", self.times.next_line()).await.unwrap().unwrap();

        // Only a workspace that has taken the pool's pod removes it.
        ns.gone("Pod", pooled["metadata"]["name"].as_str().unwrap()).await;
        await_full_pool(ns).await;
        time.parse().unwrap()
    }
}

async fn await_full_pool(ns: &Namespace) {
    ns.until_status("WorkspaceTemplate", WARM, |status| status["ready"] == 1).await;
}

/// The same image, with one init container that does nothing.
fn bare_pod(image: &Value) -> Value {
    let security = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let container =
        |name, command: &[&str]| json!({"name": name, "image": image, "command": command, "securityContext": security});

    json!({
        "initContainers": [container("init", &["true"])],
        "containers": [container("main", &["sh", "-c", "trap exit TERM; sleep 3600 & wait"])],
        "securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
        "automountServiceAccountToken": false,
    })
}

/// Times a pod's start, and removes it again.
async fn start_pod(ns: &Namespace, name: &str, spec: &Value, samples: &mut Samples) {
    let start = async {
        ns.create("Pod", name, spec.clone()).await;
        ns.running_pod(name).await;
    };
    samples.time(start).await;

    ns.delete("Pod", name).await;
    ns.gone("Pod", name).await;
}

/// Times a workspace's start, and removes it again. Returns the name that its pod had.
async fn start_workspace(ns: &Namespace, name: &str, template: &str, samples: &mut Samples) -> String {
    let request = &Run { command: "true".into(), ..Run::default() };
    let run = |shell: Shell| async move { shell.run(request).await };
    let start = async {
        ns.create("Workspace", name, json!({"template": template})).await;
        let answer = ns.client.with_shell(&name.parse().unwrap(), run).await.unwrap();
        assert_eq!(answer.exit_code, Some(0));
    };
    samples.time(start).await;

    let workspace = ns.when("Workspace", name, "Ready").await;
    let pod = workspace["status"]["pod"].as_str().unwrap();
    ns.delete("Workspace", name).await;
    ns.gone("Pod", pod).await;
    await_full_pool(ns).await;
    pod.into()
}
