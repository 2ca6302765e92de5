//! A pod with the conversation `talk`, and the calls that these tests make on it.

use std::fs;

use http::Request;
use ptyard_protocol::agent::{Event, HistoryPage, stop_reason};
use ptyard_protocol::checkpoint::CheckpointList;
use ptyard_protocol::command::CommandResult;
use ptyard_protocol::link::Order;
use ptyard_protocol::routes::{Operation, Target};
use serde_json::{Value, json};
use tokio::net::unix::pipe;

use crate::conversations;
use crate::support::orders::{self, WORKSPACE};
use crate::support::{Link, Pod, Response, within};

/// For scripts: `commit DIRECTORY` makes it a repository with all its files, and `state DIRECTORY` prints every name,
/// kind, mode, link and byte in it.
const FUNCTIONS: &str = r#"
commit() { (cd "$1"; git init -q; git add -A 2>/dev/null; git -c user.name=t -c user.email=t@example.com commit -qm all); }
state() { (cd "$1"; find . -name .git -prune -o ! -type d -printf '%p %y %m %l\0' | sort -z | cat -v | sed 's/\^@/\n/g'
  find . -name .git -prune -o -type f -print0 | sort -z | xargs -0r cksum | cat -v); }
"#;

pub struct Workspace {
    pub pod: Pod,
    pub link: Link,
}

impl Workspace {
    /// `script` makes its first files.
    pub async fn with_files(script: &str) -> Self {
        let pod = Pod::start();
        let link = pod.configured_link().await;
        let mut workspace = Self { pod, link };
        workspace.link.send(orders::conversation("talk")).await;
        workspace.shell(script).await;
        workspace
    }

    pub async fn set_variable(&mut self, name: &str, value: &str) {
        let mut settings = self.pod.settings();
        settings.env.push((name.into(), value.into()));
        self.link.send(Order::Configure(settings)).await;
        self.link.sync().await;
    }

    /// Runs a script as a person would, and returns what it printed.
    pub async fn shell(&self, script: &str) -> String {
        let command = json!({"command": ["sh", "-ec", format!("umask 022; {FUNCTIONS}{script}")]});
        let result: CommandResult = self.pod.client().post(Operation::Command, WORKSPACE, command).await.json();
        assert_eq!(result.exit.exit_code, Some(0), "{result:?}");
        result.stdout.unwrap()
    }

    /// A whole turn, in which the agent runs each line of the script.
    pub async fn turn(&self, script: &str) {
        let id = fastrand::u64(..).to_string();
        let directives: Vec<String> = script.lines().map(|line| format!("sh {line}")).collect();
        let turn = conversations::turn(&self.pod.client(), &id, &directives.join("\n")).await;
        assert_eq!(turn.stop_reason.as_deref(), Some(stop_reason::END_TURN), "{turn:?}");
    }

    /// Begins a turn, and returns once the agent has run the script. It goes on until [`Self::end_turn`].
    pub async fn begin_turn(&self, script: &str) {
        let started = self.pod.home().join("started");
        let gate = self.pod.home().join("gate");
        let _ = fs::remove_file(&gate);
        self.shell(r#"rm -f "$HOME/started"; mkfifo "$HOME/started""#).await;

        let text = format!("sh {script}\nappend {} now\ngate {}", started.display(), gate.display());
        conversations::prompt(&self.pod.client(), &fastrand::u64(..).to_string(), &text).await;
        let signal = pipe::OpenOptions::new().read_write(true).open_receiver(started).unwrap();
        within("the agent's script", signal.readable()).await.unwrap();
    }

    pub async fn end_turn(&self) {
        fs::write(self.pod.home().join("gate"), "").unwrap();
        self.pod.client().post(Operation::ConversationWait, "talk", json!({})).await.text();
    }

    pub async fn list(&self) -> CheckpointList {
        self.pod.client().get(Operation::ConversationCheckpoints, "talk").await.json()
    }

    /// The notices of the latest turn or undo.
    pub async fn notices(&self) -> Vec<String> {
        self.list().await.turns.pop().unwrap().notices
    }

    pub async fn history_notices(&self) -> Vec<String> {
        let history: HistoryPage = self.pod.client().get(Operation::ConversationHistory, "talk").await.json();
        let text = |event| if let Event::Notice { text } = event { Some(text) } else { None };
        history.entries.into_iter().filter_map(|entry| text(entry.event)).collect()
    }

    pub async fn diff(&self, query: &str) -> Response {
        let path = Target::from(Operation::ConversationDiff).sidecar_path("talk");
        self.pod.client().send(Request::get(format!("{path}?{query}")), "").await
    }

    /// The paths that a diff names, if they need no quotes.
    pub async fn changed(&self, query: &str) -> Vec<String> {
        let patch = self.diff(query).await;
        let paths = patch.text().lines().filter_map(|line| line.strip_prefix("diff --git a/")?.split_once(" b/"));
        paths.map(|(_, path)| path.into()).collect()
    }

    pub async fn undo(&self, request: Value) -> Response {
        self.pod.client().post(Operation::ConversationUndo, "talk", request).await
    }
}
