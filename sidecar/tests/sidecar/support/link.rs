//! The operator's end of a link: it gives orders, and keeps what the sidecar has reported.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use ptyard_protocol::agent::Turn;
use ptyard_protocol::link::{
    self, ConversationReport, Hello, Order, Report, Session, SessionPhase, SetupPhase, SetupReport, ShellReport, Start,
    TaskReport, UsageReport, VolumeReport,
};
use tokio_tungstenite::tungstenite::Message;

use super::client::{Client, Socket};
use super::deadline::within;

/// The latest report on each subject.
#[derive(Default)]
pub struct Reports {
    pub shells: BTreeMap<String, ShellReport>,
    pub conversations: BTreeMap<String, ConversationReport>,
    pub setup: SetupReport,
    pub usage: UsageReport,
    pub volume: VolumeReport,
    pub task: Option<Box<TaskReport>>,
}

impl Reports {
    fn apply(&mut self, report: Report) {
        match report {
            Report::Hello(hello) => {
                self.shells.extend(hello.shells.into_iter().map(|shell| (shell.uid.clone(), shell)));
                self.conversations.extend(hello.conversations.into_iter().map(|it| (it.uid.clone(), it)));
                self.setup = hello.setup;
                self.usage = hello.usage;
                self.volume = hello.volume;
                self.task = hello.task;
            }
            Report::Shell(shell) => {
                self.shells.insert(shell.uid.clone(), shell);
            }
            Report::Conversation(conversation) => {
                self.conversations.insert(conversation.uid.clone(), conversation);
            }
            Report::Gone { uid } => {
                self.shells.remove(&uid);
                self.conversations.remove(&uid);
            }
            Report::Volume(volume) => self.volume = volume,
            Report::Setup(setup) => self.setup = setup,
            Report::Usage(usage) => self.usage = usage,
            Report::Task(task) => self.task = Some(task),
            Report::Agent(_) | Report::Broker(_) | Report::Unknown => {}
        }
    }
}

pub struct Link {
    pub hello: Hello,
    pub reports: Reports,
    socket: Socket,
}

impl Link {
    pub async fn open(client: &Client) -> Self {
        let mut socket = client.open_socket(link::PATH).await;
        let first = within("the hello", socket.next()).await.unwrap().unwrap();
        let Ok(Report::Hello(hello)) = serde_json::from_slice(&first.into_data()) else {
            panic!("the link did not begin with a hello");
        };

        let mut reports = Reports::default();
        reports.apply(Report::Hello(hello.clone()));
        Self { hello, reports, socket }
    }

    pub async fn send(&mut self, order: Order) {
        self.send_text(&serde_json::to_string(&order).unwrap()).await;
    }

    pub async fn send_text(&mut self, text: &str) {
        self.socket.send(Message::text(text)).await.unwrap();
    }

    /// Orders a session for this boot.
    pub async fn start(&mut self, start: Start) {
        let boot_id = self.hello.boot_id.clone();
        self.send(Order::Start(Start { boot_id, ..start })).await;
    }

    /// Returns once the sidecar has dealt with all that was sent. It reads frames in order, so a pong proves that.
    pub async fn sync(&mut self) {
        self.socket.send(Message::Ping(Bytes::new())).await.unwrap();
        while !self.receive("a pong").await.expect("the sidecar hung up").is_pong() {}
    }

    /// Reads reports until `check` finds something in them.
    pub async fn until<T>(&mut self, what: &str, check: impl Fn(&Reports) -> Option<T>) -> T {
        loop {
            if let Some(found) = check(&self.reports) {
                return found;
            }
            assert!(self.receive(what).await.is_some(), "the sidecar hung up before {what}");
        }
    }

    /// Waits for a Shell's session to be in this phase.
    pub async fn session(&mut self, uid: &str, phase: SessionPhase) -> Session {
        let find = |reports: &Reports| {
            let session = &reports.shells.get(uid)?.session;
            (session.phase == phase).then(|| session.clone())
        };
        self.until(&format!("the shell {uid} to be {phase:?}"), find).await
    }

    /// Waits for the turn of a conversation's `spec.prompt` to end.
    pub async fn first_turn(&mut self, uid: &str) -> Turn {
        let find = |reports: &Reports| {
            let turn = reports.conversations.get(uid)?.first_turn.clone();
            turn.filter(|turn| turn.stop_reason.is_some())
        };
        self.until("the first turn to end", find).await
    }

    pub async fn setup_done(&mut self) {
        self.until("the setup", |reports| (reports.setup.phase == SetupPhase::Done).then_some(())).await;
    }

    /// Waits for the sidecar to hang up.
    pub async fn closed(&mut self) {
        while self.receive("the link to close").await.is_some() {}
    }

    /// The next frame, or nothing once the link has ended.
    async fn receive(&mut self, what: &str) -> Option<Message> {
        let message = within(what, self.socket.next()).await?.ok()?;
        if let Message::Text(text) = &message {
            self.reports.apply(serde_json::from_str(text).unwrap());
        }
        Some(message)
    }
}
