//! One conversation: its record, its queue of turns and what callers can ask of it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, MutexGuard};
use ptyard_acp::usage::CostMeter;
use ptyard_protocol::agent::{ConversationPhase, ConversationState, Event, Permission, Turn, TurnStatus, stop_reason};
use ptyard_protocol::link::{ConversationReport, FirstPrompt};
use ptyard_protocol::{ApiError, limits};
pub use ptyard_records::ConversationRecord as Record;
use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};

use super::history::{Reader, Writer};
use super::peer::{Failure, Peer};
use super::permissions::Pending;
use super::process::Process;
use super::updates::{Live, ToolCalls};
use crate::Host;
use crate::store::Saved;

/// Messages that a slow client may miss without harm, because history has all that matters.
const LIVE_QUEUE: usize = 32;
/// How much of an error is kept.
const ERROR_BYTES: usize = 2048;

pub struct Conversation {
    pub host: Arc<Host>,
    pub process: Arc<Process>,
    folder: PathBuf,
    saved: Saved<Record>,
    /// Held while the agent opens the session.
    pub opening: tokio::sync::Mutex<()>,
    pub live: broadcast::Sender<Arc<Live>>,
    changed: watch::Sender<()>,
    state: Mutex<State>,
}

pub struct State {
    pub record: Record,
    pub history: Writer,
    pub queue: VecDeque<Queued>,
    /// Whether a task is working through the queue.
    pub working: bool,
    pub running: Option<Running>,
    pub pending: Vec<Pending>,
    pub tool_calls: ToolCalls,
    pub cost: CostMeter,
    /// The process in which the session is open, and what the agent answered when it opened it.
    pub opened: Option<(Weak<Peer>, Value)>,
    /// A process that never ended this conversation's last turn.
    pub wedged: Weak<Peer>,
    /// Set while the agent replays a session that history already has.
    pub replaying: bool,
    /// The tool kinds that have been allowed in the running turn.
    pub approved: Vec<String>,
    pub expect_prompt: bool,
    pub erased: bool,
}

pub struct Queued {
    pub id: String,
    /// The parameters of `session/prompt`.
    pub params: Value,
    /// Gets the agent's own response, for an ACP client.
    pub response: Arc<OnceLock<Value>>,
}

pub struct Running {
    pub id: String,
    /// Set once the turn must stop, to how it will be recorded whatever the agent answers.
    pub abort: Option<Ending>,
}

#[derive(Clone)]
pub struct Ending {
    pub stop_reason: String,
    pub error: Option<String>,
    pub stderr: Option<String>,
}

impl Ending {
    pub fn new(stop_reason: &str, error: Option<String>) -> Self {
        Self { stop_reason: stop_reason.into(), error, stderr: None }
    }
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        Self { stderr: failure.stderr, ..Self::new(stop_reason::ERROR, Some(failure.message)) }
    }
}

pub fn text_prompt(text: &str) -> Value {
    json!({"prompt": [{"type": "text", "text": text}]})
}

impl Conversation {
    pub fn open(host: Arc<Host>, process: Arc<Process>, folder: PathBuf, record: Record) -> Arc<Self> {
        let state = State {
            cost: CostMeter::resumed(record.usage.cost),
            record,
            history: Writer::new(folder.clone()),
            queue: VecDeque::new(),
            working: false,
            running: None,
            pending: Vec::new(),
            tool_calls: ToolCalls::default(),
            opened: None,
            wedged: Weak::new(),
            replaying: false,
            approved: Vec::new(),
            expect_prompt: false,
            erased: false,
        };
        let conversation = Arc::new(Self {
            host,
            process,
            saved: Saved::new(folder.clone()),
            folder,
            opening: tokio::sync::Mutex::new(()),
            live: broadcast::Sender::new(LIVE_QUEUE),
            changed: watch::Sender::new(()),
            state: Mutex::new(state),
        });
        conversation.lose_turns();
        conversation
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub async fn until<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> T {
        crate::host::until(self.subscribe(), || check(&mut self.lock())).await
    }

    pub fn reader(&self, after: u64) -> Reader {
        Reader::new(self.folder.clone(), after)
    }

    /// Appends to the history. A turn that cannot be recorded must not go on.
    pub fn log(&self, state: &mut State, event: Event) -> Result<u64, ApiError> {
        self.changed.send_replace(());
        if state.erased {
            return Err(ApiError::not_found("the agent session was deleted"));
        }
        state.history.append(event).map_err(|error| {
            let message = format!("cannot write the conversation's history to the volume: {error}");
            if let Some(running) = &mut state.running {
                running.abort.get_or_insert(Ending::new(stop_reason::ERROR, Some(message.clone())));
            }
            ApiError::new(507, "InsufficientStorage", message)
        })
    }

    /// Saves the record, and tells the operator and all who wait.
    pub fn commit(&self, state: &mut State) {
        let record = &mut state.record;
        if let Some(first) = &mut record.first_turn
            && let Some(latest) = record.turns.iter().find(|turn| turn.id == first.id)
        {
            first.clone_from(latest);
        }
        self.saved.save(record);
        state.history.sync();
        self.announce();
    }

    pub fn announce(&self) {
        self.changed.send_replace(());
        self.host.announce();
    }

    pub async fn flushed(&self) -> std::io::Result<()> {
        self.saved.flushed().await
    }

    pub fn status(&self) -> ConversationState {
        let State { record, pending, queue, running, .. } = &*self.lock();
        ConversationState {
            phase: match running {
                _ if !pending.is_empty() => ConversationPhase::AwaitingPermission,
                None if queue.is_empty() => ConversationPhase::Idle,
                _ => ConversationPhase::Working,
            },
            acp_session_id: record.acp_session_id.clone(),
            turns: record.ended_turns,
            queued: queue.len() as u32,
            usage: record.usage,
            last_progress_ms: record.last_progress_ms,
            last_stop_reason: record.last_stop_reason.clone(),
            last_error: record.last_error.clone(),
            pending_permissions: pending.iter().map(|pending| pending.permission.clone()).collect(),
        }
    }

    /// For the operator, without what the agent said or wants to do.
    pub fn report(&self, uid: &str) -> ConversationReport {
        let mut state = self.status();
        for permission in &mut state.pending_permissions {
            *permission = Permission { tool_call: Value::Null, options: Vec::new(), ..std::mem::take(permission) };
        }
        let Record { name, workspace_uid, first_turn, .. } = &self.lock().record;
        let first_turn = first_turn.clone().map(|turn| Turn { stderr: None, ..turn });
        ConversationReport {
            uid: uid.into(),
            name: name.clone(),
            workspace_uid: workspace_uid.clone(),
            state,
            first_turn,
        }
    }

    /// A turn by id, by default the latest.
    pub fn turn(&self, id: Option<&str>) -> Option<Turn> {
        self.lock().turn(id).cloned()
    }

    /// Queues a turn. A known id answers that turn and queues nothing.
    pub fn prompt(self: &Arc<Self>, turn: Queued, by: &str) -> Result<Turn, ApiError> {
        let state = &mut *self.lock();
        if let Some(known) = state.turn(Some(&turn.id)) {
            return Ok(known.clone());
        }
        self.host.admit()?;
        if state.queue.len() >= limits::QUEUED_PROMPTS {
            return Err(ApiError::too_many(format!(
                "{} prompts are queued, which is the limit",
                limits::QUEUED_PROMPTS
            )));
        }
        let prompt =
            turn.params["prompt"].as_array().cloned().ok_or_else(|| ApiError::bad_request("prompt must be a list"))?;
        let seq = self.log(state, Event::Prompt { turn: turn.id.clone(), by: by.into(), prompt })?;
        let queued = Turn { id: turn.id.clone(), seq, ..Turn::default() };
        let turns = &mut state.record.turns;
        if turns.len() >= limits::TURN_IDS {
            turns.iter().position(|turn| turn.status == TurnStatus::Completed).map(|oldest| turns.remove(oldest));
        }
        turns.push_back(queued.clone());
        state.queue.push_back(turn);
        self.commit(state);
        if !std::mem::replace(&mut state.working, true) {
            tokio::spawn(self.clone().work());
        }
        Ok(queued)
    }

    pub fn first_prompt(self: &Arc<Self>, FirstPrompt { id, text, .. }: FirstPrompt) {
        if self.turn(Some(&id)).is_some() {
            return;
        }
        let queued =
            self.prompt(Queued { id: id.clone(), params: text_prompt(&text), response: Arc::default() }, "spec.prompt");
        let state = &mut *self.lock();
        state.record.first_turn = Some(queued.unwrap_or_else(|error| {
            let (stop_reason, error) = (Some(stop_reason::ERROR.into()), Some(error.message));
            Turn { id, status: TurnStatus::Completed, stop_reason, error, ..Turn::default() }
        }));
        self.commit(state);
    }

    /// Makes the running turn stop, and end like this.
    pub fn abort(&self, stop_reason: &str, error: Option<String>) {
        if let Some(running) = &mut self.lock().running {
            running.abort.get_or_insert(Ending::new(stop_reason, error));
        }
        self.announce();
    }

    /// Cancels one turn, or all that have not ended. Returns the turn to wait for.
    pub fn cancel(&self, id: Option<&str>) -> Option<String> {
        let running = {
            let state = &mut *self.lock();
            let (cancelled, kept): (VecDeque<_>, _) =
                state.queue.drain(..).partition(|turn| id.is_none_or(|id| turn.id == id));
            state.queue = kept;
            cancelled.iter().for_each(|turn| self.end(state, &turn.id, Ending::new(stop_reason::CANCELLED, None)));
            state.running.as_ref().map(|running| running.id.clone()).filter(|running| id.is_none_or(|id| running == id))
        };
        running.inspect(|_| self.abort(stop_reason::CANCELLED, None))
    }

    /// Records a turn's end, once.
    pub fn end(&self, state: &mut State, id: &str, Ending { stop_reason, mut error, stderr }: Ending) {
        if state.running.take_if(|running| running.id == id).is_some() {
            self.withdraw_permissions(state);
            (state.tool_calls, state.approved) = Default::default();
        }
        error.iter_mut().for_each(|error| error.truncate(error.floor_char_boundary(ERROR_BYTES)));
        let record = &mut state.record;
        let Some(turn) = record.turns.iter_mut().find(|turn| turn.id == id && turn.status != TurnStatus::Completed)
        else {
            return;
        };
        (turn.status, turn.stop_reason) = (TurnStatus::Completed, Some(stop_reason.clone()));
        (turn.error, turn.stderr) = (error.clone(), stderr.clone());
        (record.last_stop_reason, record.last_error) = (Some(stop_reason.clone()), error.clone());
        (record.ended_turns, record.last_progress_ms) = (record.ended_turns + 1, Some(crate::now_ms()));
        let _ = self.log(state, Event::TurnEnded { turn: id.into(), stop_reason, error, stderr });
        self.commit(state);
    }

    /// Ends every open turn as lost. None is sent again: the agent may have acted on it.
    pub fn lose_turns(&self) {
        let state = &mut *self.lock();
        state.queue.clear();
        for turn in state.record.turns.clone().iter().filter(|turn| turn.status != TurnStatus::Completed) {
            state.record.usage.partial |= turn.status == TurnStatus::Running;
            let error = "the workspace's pod or sidecar stopped before the turn ended; the prompt was not sent again";
            self.end(state, &turn.id, Ending::new(stop_reason::LOST, Some(error.into())));
        }
    }

    /// Ends its turns, and removes it from the volume.
    pub async fn erase(&self) {
        self.cancel(None);
        self.until(|state| state.running.is_none().then(|| state.erased = true)).await;
        let state = self.lock();
        let peer = state.opened.as_ref().and_then(|(peer, _)| peer.upgrade());
        if let (Some(peer), Some(id)) = (peer.filter(|peer| peer.supports("close")), &state.record.acp_session_id) {
            drop(peer.call("session/close", json!({"sessionId": id}), |_| {}));
        }
        self.saved.remove();
        self.announce();
    }
}

impl State {
    pub fn turn(&self, id: Option<&str>) -> Option<&Turn> {
        self.record.first_turn.iter().chain(&self.record.turns).rfind(|turn| id.is_none_or(|id| turn.id == id))
    }
}
