//! A real sidecar on a thread of its own, with the operator's end of its link.

use std::fs;
use std::sync::{Arc, LazyLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::body::Body;
use futures::{SinkExt, StreamExt};
use ptyard_cluster::sidecars::{Address, Sidecars};
use ptyard_protocol::layout;
use ptyard_protocol::link::{
    self, AgentSettings, AttemptOrder, Converse, Order, Provision, Report, Session, SessionPhase, Settings, SetupPhase,
    Start, TaskOrder, TaskStep,
};
use ptyard_sidecar::{Paths, Reaper};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{self, Runtime};
use tokio::time::timeout;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::sync::CancellationToken;

use super::answer::{Answer, Call};
use super::network::{AUTHORITY, POD_UID, listen_as_pod};
use super::site::key;

const SCRIPTED_AGENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/agent/agent.py");
/// No test that passes comes near this.
const DEADLINE: Duration = Duration::from_secs(120);

/// A reaper waits for any child of the process, so all sidecars share one.
static REAPER: LazyLock<Reaper> = LazyLock::new(|| {
    let (sender, started) = mpsc::channel();
    thread::spawn(move || {
        new_runtime().block_on(async {
            sender.send(Reaper::start().unwrap()).unwrap();
            std::future::pending::<()>().await;
        });
    });
    started.recv().unwrap()
});

fn new_runtime() -> Runtime {
    runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

pub struct Pod {
    pub address: Address,
    sidecars: Arc<Sidecars>,
    link: WebSocketStream<TlsStream<TcpStream>>,
    boot_id: String,
    _process: Process,
}

/// Dropping it stops the sidecar, and then removes its volume.
struct Process {
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
    folder: TempDir,
}

impl Pod {
    /// On a new volume. It returns once a setup script that prints "set up" has run.
    pub async fn start() -> Self {
        let listener = listen_as_pod();
        let process = Process::start(listener.listener);
        let home = process.folder.path().display().to_string();

        let sidecars = Sidecars::new(AUTHORITY.clone()).unwrap();
        let stream = sidecars.dial_link(&listener.address).await.unwrap();
        let (link, _) = tokio_tungstenite::client_async(format!("wss://sidecar{}", link::PATH), stream).await.unwrap();

        let mut pod = Self { address: listener.address, sidecars, link, boot_id: String::new(), _process: process };
        pod.boot_id =
            pod.until(|report| if let Report::Hello(hello) = report { Some(hello.boot_id) } else { None }).await;

        pod.order(Order::Configure(settings(&home))).await;
        pod.until(|report| matches!(report, Report::Setup(setup) if setup.phase == SetupPhase::Done).then_some(()))
            .await;
        pod
    }

    /// Starts the session `one` of the Shell `job`, with a recording. With no command it is an interactive shell.
    pub async fn start_session(&mut self, command: &[&str]) {
        let start = Start {
            uid: "job".into(),
            name: "nightly".into(),
            session_id: "one".into(),
            boot_id: self.boot_id.clone(),
            command: command.iter().map(|word| word.to_string()).collect(),
            record: true,
            ..Start::default()
        };
        self.order(Order::Start(start)).await;
    }

    pub async fn session(&mut self, phase: SessionPhase) -> Session {
        self.until(|report| match report {
            Report::Shell(shell) if shell.session.phase == phase => Some(shell.session),
            _ => None,
        })
        .await
    }

    /// Opens the conversation `talk`.
    pub async fn converse(&mut self) {
        self.order(Order::Converse(Converse { uid: "talk".into(), name: "fix".into(), ..Converse::default() })).await;
    }

    /// Has the conversation `talk` make a task's first attempt in `app`, and waits for its end.
    pub async fn attempt(&mut self, prompt: &str, verify: &str) {
        let attempt = AttemptOrder {
            number: 1,
            working_dir: Some("app".into()),
            boot_id: self.boot_id.clone(),
            conversation_uid: "talk".into(),
            prompt: prompt.into(),
            verify: Some(verify.into()),
            ..AttemptOrder::default()
        };
        let order = TaskOrder { run: 1, repository: "app".into(), step: TaskStep::Attempt(attempt) };
        self.order(Order::Task(Box::new(order))).await;

        self.until(|report| match report {
            Report::Task(task) if task.attempt.state.has_ended() => Some(()),
            _ => None,
        })
        .await;
    }

    pub async fn forget(&mut self, uid: &str) {
        self.order(Order::Forget { uid: uid.into() }).await;
    }

    pub async fn wind_down(&mut self) {
        self.order(Order::WindDown).await;
        self.until(|report| matches!(report, Report::Usage(usage) if usage.wound_down).then_some(())).await;
    }

    pub async fn call(&self, call: &Call) -> Answer {
        let mut connection = self.sidecars.connection(&self.address).await.unwrap();
        let response = timeout(DEADLINE, connection.send_request(call.request().map(Body::from))).await;
        Answer::read(response.unwrap().unwrap()).await
    }

    async fn order(&mut self, order: Order) {
        self.link.send(Message::text(serde_json::to_string(&order).unwrap())).await.unwrap();
    }

    async fn until<T>(&mut self, find: impl Fn(Report) -> Option<T>) -> T {
        loop {
            if let Message::Text(text) = timeout(DEADLINE, self.link.next()).await.unwrap().unwrap().unwrap()
                && let Some(found) = find(serde_json::from_str(&text).unwrap())
            {
                return found;
            }
        }
    }
}

/// Its shells read none of the start-up files of whoever runs the tests.
fn settings(home: &str) -> Settings {
    let env = [("HOME", home), ("SHELL", "/bin/sh"), ("ENV", "")];
    let command = vec!["python3".into(), SCRIPTED_AGENT.into()];

    Settings {
        workspace: "demo".into(),
        workspace_uid: key().uid,
        env: env.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
        agent: AgentSettings { command, turn_timeout_ms: 600_000, ..AgentSettings::default() },
        provision: Provision { revision: "first".into(), script: Some("echo set up".into()), ..Provision::default() },
        ..Settings::default()
    }
}

impl Process {
    fn start(listener: std::net::TcpListener) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let make_folder = |name: &str| {
            let path = folder.path().canonicalize().unwrap().join(name);
            fs::create_dir(&path).unwrap();
            path
        };
        let paths = Paths {
            workspace: make_folder("workspace"),
            home: make_folder("home"),
            state: make_folder("state"),
            run: make_folder("run"),
            tls: make_folder("tls"),
        };
        fs::write(paths.tls.join(layout::CA_FILE), AUTHORITY.certificate()).unwrap();
        fs::write(paths.tls.join(layout::IDENTITY_FILE), AUTHORITY.for_pod(POD_UID).unwrap()).unwrap();

        let stop = CancellationToken::new();
        let stopped = stop.clone().cancelled_owned();
        let thread = thread::spawn(move || {
            new_runtime().block_on(async {
                let listener = TcpListener::from_std(listener).unwrap();
                ptyard_sidecar::run(paths, REAPER.clone(), listener, stopped).await.unwrap();
            });
        });
        Self { stop, thread: Some(thread), folder }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop.cancel();
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
            && !thread::panicking()
        {
            panic!("the sidecar failed");
        }
    }
}
