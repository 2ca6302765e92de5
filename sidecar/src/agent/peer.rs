//! One running agent process, and JSON-RPC with it over its stdin and stdout.

use std::collections::HashMap;
use std::io;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use ptyard_acp::profile::opencode::{OwnConfig, is_opencode};
use ptyard_protocol::limits;
use ptyard_protocol::link::AgentSettings;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch};
use tokio::time::timeout;

use super::conversation::Conversation;
use super::opencode::Opencode;
use super::process::Process;
use super::requests;
use super::rpc::{self, Message, Outcome};
use crate::process::{Child, Tag};

/// What may wait for an agent that is not reading. Beyond it the agent is ended.
const OUTGOING: usize = 3 * limits::ACP_MESSAGE;
/// How long the last output of a dead agent is read for. A child of its own may hold the pipes open.
const LAST_WORDS: Duration = Duration::from_millis(300);
/// How long the agent gets to leave by itself once its stdin is closed.
const GOODBYE: Duration = Duration::from_secs(2);

/// Why a call to the agent has no result.
#[derive(Debug, Clone)]
pub struct Failure {
    pub message: String,
    /// The end of the agent's stderr, where it died.
    pub stderr: Option<String>,
    /// The agent's own error object, where it answered with one.
    pub error: Option<Value>,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, stderr: None, error: None }
    }
}

impl Failure {
    /// As an error object for an ACP client.
    pub fn to_rpc(&self) -> Value {
        let own =
            || rpc::with(rpc::error(rpc::INTERNAL, &self.message), "data", serde_json::json!({"stderr": self.stderr}));
        self.error.clone().unwrap_or_else(own)
    }
}

type Answered = Box<dyn FnOnce(Outcome) + Send>;

pub struct Peer {
    pub child: Child,
    pub settings: AgentSettings,
    /// The agent's answer to `initialize`.
    pub hello: OnceLock<Value>,
    /// How many turns are running.
    pub turns: watch::Sender<usize>,
    opencode: Opencode,
    room: Arc<Semaphore>,
    death: watch::Sender<Option<Failure>>,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    /// Dropping it closes the agent's stdin.
    outgoing: Option<mpsc::UnboundedSender<(String, OwnedSemaphorePermit)>>,
    next_id: u64,
    pending: HashMap<u64, Answered>,
    sessions: HashMap<String, Weak<Conversation>>,
    /// Why we are ending it.
    dismissed: Option<String>,
}

impl Peer {
    pub fn spawn(process: &Arc<Process>, settings: AgentSettings, own: OwnConfig, tag: Tag) -> io::Result<Arc<Self>> {
        let (program, arguments) = settings.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&process.host.paths.workspace);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.envs(process.host.environment());
        let opencode = Opencode::prepare(&mut command, &process.host, &settings, own)?;
        let (child, handle) = process.host.reaper.spawn(command, tag, false)?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (handle.stdin, handle.stdout, handle.stderr) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let mut stdin = pipe::Sender::from_owned_fd(stdin.into())?;
        let (stdout, stderr) =
            (pipe::Receiver::from_owned_fd(stdout.into())?, pipe::Receiver::from_owned_fd(stderr.into())?);

        let (outgoing, mut queue) = mpsc::unbounded_channel();
        let peer = Arc::new(Self {
            child,
            settings,
            hello: OnceLock::new(),
            turns: watch::Sender::new(0),
            opencode,
            room: Arc::new(Semaphore::new(OUTGOING)),
            death: watch::Sender::new(None),
            inner: Mutex::new(Inner { outgoing: Some(outgoing), ..Inner::default() }),
        });
        tokio::spawn(async move {
            while let Some((line, _room)) = queue.recv().await
                && stdin.write_all(line.as_bytes()).await.is_ok()
            {}
        });
        tokio::spawn(peer.clone().live(process.clone(), stdout, stderr));
        Ok(peer)
    }

    async fn live(self: Arc<Self>, process: Arc<Process>, stdout: pipe::Receiver, stderr: pipe::Receiver) {
        let log_start = process.log.end();
        let reading = async {
            let messages = async {
                let _ = self.read(&process, stdout).await;
                if timeout(GOODBYE, self.child.exited()).await.is_err() {
                    self.dismiss("the agent closed its output");
                }
            };
            tokio::join!(process.log.collect(stderr), messages)
        };
        tokio::select! {
            _ = reading => {}
            () = async { self.child.exited().await; tokio::time::sleep(LAST_WORDS).await } => {}
        }
        let exit = self.child.exited().await;
        // Its running command has a session of its own, and would go on unseen.
        self.child.tree().end(Duration::ZERO).await;
        let (pending, dismissed) = {
            let mut inner = self.inner.lock();
            inner.outgoing = None;
            (std::mem::take(&mut inner.pending), inner.dismissed.clone())
        };
        process.ended(&self, &exit, dismissed.is_some());
        let message = dismissed.unwrap_or_else(|| format!("the agent {exit}"));
        self.death.send_replace(Some(Failure { message, stderr: process.last_words(log_start), error: None }));
        drop(pending);
    }

    async fn read(self: &Arc<Self>, process: &Process, stdout: pipe::Receiver) -> io::Result<()> {
        let mut stdout = BufReader::new(stdout);
        let mut oversized = false;
        loop {
            let mut line = Vec::new();
            if (&mut stdout).take(limits::ACP_MESSAGE as u64 + 1).read_until(b'\n', &mut line).await? == 0 {
                return Ok(());
            }
            let continues = line.len() > limits::ACP_MESSAGE && !line.ends_with(b"\n");
            match (std::mem::replace(&mut oversized, continues), continues) {
                (true, _) => {}
                (false, true) => requests::oversized(self, &line),
                (false, false) => match Message::from_line(&line) {
                    Some(message) => {
                        drop(line);
                        self.receive(process, message).await;
                    }
                    None => {
                        process.log.push(&[b"[stdout] ", line[..line.len().min(2048)].trim_ascii_end(), b"\n"].concat())
                    }
                },
            }
        }
    }

    async fn receive(self: &Arc<Self>, process: &Process, message: Message) {
        match message {
            Message::Request { id, method, params } => requests::request(process, self, id, method, params).await,
            Message::Notification { method, params } => requests::notification(self, method, params),
            Message::Response { id, outcome } => {
                let answered = id.as_u64().and_then(|id| self.inner.lock().pending.remove(&id));
                if let Some(answered) = answered {
                    answered(outcome);
                }
            }
        }
    }

    pub fn send(self: &Arc<Self>, message: &Value) {
        let line = format!("{message}\n");
        match self.room.clone().try_acquire_many_owned(line.len().min(OUTGOING) as u32) {
            Ok(room) => drop(self.inner.lock().outgoing.as_ref().map(|outgoing| outgoing.send((line, room)))),
            Err(_) => self.dismiss("the agent stopped reading its input"),
        }
    }

    /// Sends a request now. `first` sees the answer before any later message of the agent's is handled.
    pub fn call<F: FnOnce(&Outcome) + Send + 'static>(
        self: &Arc<Self>,
        method: &str,
        params: Value,
        first: F,
    ) -> impl Future<Output = Result<Value, Failure>> + use<F> {
        let (answer, answered) = oneshot::channel();
        let id = {
            let inner = &mut *self.inner.lock();
            inner.next_id += 1;
            if self.is_alive() {
                inner.pending.insert(
                    inner.next_id,
                    Box::new(move |outcome| {
                        first(&outcome);
                        let _ = answer.send(outcome);
                    }),
                );
            }
            inner.next_id
        };
        self.send(&rpc::request(id, method, params));
        let peer = self.clone();
        async move {
            match answered.await {
                Ok(outcome) => outcome.map_err(|error| Failure {
                    message: rpc::describe(&error),
                    stderr: None,
                    error: Some(error),
                }),
                Err(_) => Err(peer.dead().await),
            }
        }
    }

    /// Whether the agent has announced a session capability, such as `resume`.
    pub fn supports(&self, capability: &str) -> bool {
        self.hello.get().is_some_and(|hello| hello["agentCapabilities"]["sessionCapabilities"][capability].is_object())
    }

    /// Set if the agent has said that it is opencode.
    pub fn opencode(&self) -> Option<&Opencode> {
        self.hello.get().is_some_and(is_opencode).then_some(&self.opencode)
    }

    pub fn is_alive(&self) -> bool {
        self.death.borrow().is_none()
    }

    /// Whether it can be given new work.
    pub fn is_usable(&self) -> bool {
        self.child.is_running() && self.inner.lock().dismissed.is_none()
    }

    pub async fn dead(&self) -> Failure {
        let death = self.death.subscribe().wait_for(Option::is_some).await.ok().and_then(|death| death.clone());
        death.unwrap_or_else(|| String::from("the agent is gone").into())
    }

    /// Ends the agent: first by closing its stdin, which lets it save its state, then with signals.
    pub fn dismiss(self: &Arc<Self>, reason: &str) {
        let mut inner = self.inner.lock();
        if inner.dismissed.is_none() && self.child.is_running() {
            (inner.dismissed, inner.outgoing) = (Some(reason.into()), None);
            let child = self.child.clone();
            tokio::spawn(async move {
                if timeout(GOODBYE, child.exited()).await.is_err() {
                    child.tree().end(GOODBYE).await;
                }
            });
        }
    }

    pub fn register(&self, session_id: &str, conversation: &Arc<Conversation>) {
        let sessions = &mut self.inner.lock().sessions;
        sessions.retain(|_, known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(conversation));
        sessions.insert(session_id.into(), Arc::downgrade(conversation));
    }

    /// The conversation that a message's parameters name.
    pub fn conversation(&self, params: &Value) -> Option<Arc<Conversation>> {
        self.inner.lock().sessions.get(params["sessionId"].as_str()?)?.upgrade()
    }

    pub fn conversations(&self) -> Vec<(String, Arc<Conversation>)> {
        self.inner.lock().sessions.iter().filter_map(|(id, known)| Some((id.clone(), known.upgrade()?))).collect()
    }
}
