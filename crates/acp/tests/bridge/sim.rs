//! Carries out the bridge's effects in memory, and keeps what they did for a test to look at.
//!
//! Conversations go by short names, and the agent calls the session of conversation `a` `session-a`. By default the
//! agent starts, opens sessions and exits at once, and never ends a turn by itself.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use ptyard_acp::profile::opencode::Verdict;
use ptyard_acp::{
    Admission, Bridge, Conversation, ConversationEffect, ConversationId, Effect, Exit, Failure, FileRequest, Message,
    Moment, Origin, Outcome, Prompt, Record, Refusal, Ticket, Time, Token, Workspace,
};
use ptyard_protocol::agent::{AgentState, Decision, Event, Turn, Usage};
use ptyard_protocol::link::{AgentSettings, Policy, Settings};
use serde_json::{Value, json};

pub const TURN_TIMEOUT: Duration = Duration::from_secs(600);

/// What a row of a table does.
pub type Action = fn(&mut Sim);

/// Something that a test can keep from happening at once.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    Initialize,
    OpenSession,
    Confirm,
    Flush,
    Check,
    Count,
    Checkpoint,
    Exit,
}

/// A request of the bridge's that the agent has not answered.
pub struct Call {
    id: Value,
    pub method: String,
    pub params: Value,
}

pub struct Sim {
    pub bridge: Bridge,
    pub now: Time,
    pub workspace: Workspace,

    /// The agent's answer to `initialize`.
    pub handshake: Value,
    pub delayed: Vec<Step>,
    /// Which history entries cannot be written.
    pub unwritable: fn(&Event) -> bool,
    pub launch_error: Option<&'static str>,
    pub missing_directory: bool,
    /// What opencode's next checks and counts give. After these it may proceed, and has no count.
    pub verdicts: VecDeque<Result<Verdict, String>>,
    pub totals: VecDeque<Usage>,
    /// What every checkpoint has to say.
    pub checkpoint_notice: Option<&'static str>,

    pub history: BTreeMap<String, Vec<Event>>,
    /// The record of each conversation as it was saved last.
    pub saved: BTreeMap<String, Record>,
    pub sent: Vec<Message>,
    pub calls: Vec<Call>,
    pub files: Vec<FileRequest>,
    /// The effects that start and end commands.
    pub commands: Vec<ConversationEffect>,
    pub checkpoints: Vec<(Moment, String)>,
    /// What was for attached clients only.
    pub live: Vec<(String, ConversationEffect)>,
    pub answers: BTreeMap<Ticket, Result<Value, Failure>>,
    pub launches: Vec<AgentSettings>,
    pub stops: Vec<AgentState>,
    pub erased: Vec<Conversation>,
    pub reports: usize,
    pub checks: usize,
    pub is_running: bool,
    pub is_ending: bool,
    waiting: Vec<(Step, ConversationId, Token)>,
}

pub fn id(name: &str) -> ConversationId {
    ConversationId::new(name)
}

pub fn session(name: &str) -> String {
    format!("session-{name}")
}

impl Sim {
    /// With the conversations `a` and `b`, under a policy that asks about everything.
    pub fn new() -> Self {
        let mut sim = Self {
            bridge: Bridge::new(0),
            now: Time::default(),
            workspace: Workspace { is_set_up: true, ..Workspace::default() },
            handshake: json!({"protocolVersion": 1}),
            delayed: Vec::new(),
            unwritable: |_| false,
            launch_error: None,
            missing_directory: false,
            verdicts: VecDeque::new(),
            totals: VecDeque::new(),
            checkpoint_notice: None,
            history: BTreeMap::new(),
            saved: BTreeMap::new(),
            sent: Vec::new(),
            calls: Vec::new(),
            files: Vec::new(),
            commands: Vec::new(),
            checkpoints: Vec::new(),
            live: Vec::new(),
            answers: BTreeMap::new(),
            launches: Vec::new(),
            stops: Vec::new(),
            erased: Vec::new(),
            reports: 0,
            checks: 0,
            is_running: false,
            is_ending: false,
            waiting: Vec::new(),
        };
        sim.configure(|settings| settings.turn_timeout_ms = TURN_TIMEOUT.as_millis() as u64);
        sim.add("a", Record::default());
        sim.add("b", Record::default());
        sim
    }

    /// With the turn `one` of conversation `a` in the agent.
    pub fn in_turn() -> Self {
        let mut sim = Self::new();
        sim.prompt("a", "one");
        sim
    }

    pub fn event<T>(&mut self, event: impl FnOnce(&mut Bridge, Time) -> T) -> T {
        self.bridge.workspace_changed(self.workspace.clone());
        let result = event(&mut self.bridge, self.now);
        self.run();
        result
    }

    /// Carries out effects until there are none.
    pub fn run(&mut self) {
        self.bridge.workspace_changed(self.workspace.clone());
        while let Some(effect) = self.bridge.poll_effect(self.now) {
            self.carry_out(effect);
        }

        if self.is_ending && !self.delayed.contains(&Step::Exit) {
            self.exit(0);
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Conversation(id, effect) => self.carry_out_for(id, effect),
            Effect::Launch { settings, .. } => {
                assert!(!self.is_running, "two agents at once");
                self.launches.push(settings);
                match self.launch_error {
                    Some(error) => self.bridge.agent_launch_failed(Failure::new(error)),
                    None => {
                        self.is_running = true;
                        self.bridge.agent_spawned(100, self.now);
                    }
                }
            }
            Effect::Send(message) => self.deliver(message),
            Effect::ServeFile(request) => self.files.push(request),
            Effect::EndAgent => self.is_ending = true,
            Effect::AgentStopped(state) => self.stops.push(state),
            Effect::Answer(ticket, answer) => assert_eq!(self.answers.insert(ticket, answer), None, "answered twice"),
            Effect::Report => self.reports += 1,
        }
    }

    fn carry_out_for(&mut self, id: ConversationId, effect: ConversationEffect) {
        let name = id.as_str().to_owned();
        match effect {
            ConversationEffect::Append(entry) if (self.unwritable)(&entry) => {
                self.bridge.history_failed(&id, "the volume is full".into(), self.now);
            }
            ConversationEffect::Append(entry) => self.history.entry(name).or_default().push(entry),
            ConversationEffect::Save => {
                self.saved.insert(name, self.bridge.conversation(&id).unwrap().record().clone());
            }
            ConversationEffect::ResolveDirectory(_) if self.missing_directory => {
                self.bridge.directory_resolved(&id, Err("no such directory".into()));
            }
            ConversationEffect::ResolveDirectory(_) => self.bridge.directory_resolved(&id, Ok(name)),
            ConversationEffect::Confirm(token) => self.begin(Step::Confirm, id, token),
            ConversationEffect::Flush(token) => self.begin(Step::Flush, id, token),
            ConversationEffect::CheckOpencode { token, .. } => self.begin(Step::Check, id, token),
            ConversationEffect::CountUsage { token, .. } => self.begin(Step::Count, id, token),
            ConversationEffect::Checkpoint { token, turn, moment } => {
                self.checkpoints.push((moment, turn));
                self.begin(Step::Checkpoint, id, token);
            }
            ConversationEffect::StartCommand { .. }
            | ConversationEffect::EndCommand { .. }
            | ConversationEffect::EndCommandsOf { .. } => self.commands.push(effect),
            ConversationEffect::Changed => {}
            ConversationEffect::Erase => self.erased.extend(self.bridge.remove(&id)),
            live => self.live.push((name, live)),
        }
    }

    fn begin(&mut self, step: Step, id: ConversationId, token: Token) {
        if self.delayed.contains(&step) {
            self.waiting.push((step, id, token));
        } else {
            self.complete(step, &id, token);
        }
    }

    fn complete(&mut self, step: Step, id: &ConversationId, token: Token) {
        match step {
            Step::Confirm => self.bridge.history_confirmed(id, token, self.now),
            Step::Flush => self.bridge.record_flushed(id, token, Ok(())),
            Step::Count => self.bridge.usage_counted(id, token, self.totals.pop_front()),
            Step::Checkpoint => self.bridge.checkpointed(id, token, self.checkpoint_notice.map(String::from)),
            Step::Check => {
                self.checks += 1;
                let verdict = self.verdicts.pop_front().unwrap_or(Ok(Verdict::Proceed));
                self.bridge.opencode_checked(id, token, verdict);
            }
            Step::Initialize | Step::OpenSession | Step::Exit => unreachable!("these have no token"),
        }
    }

    /// Lets the oldest delayed confirmation, flush, check, count or checkpoint end. Returns whether there was one.
    pub fn complete_oldest(&mut self) -> bool {
        if self.waiting.is_empty() {
            return false;
        }
        let (step, id, token) = self.waiting.remove(0);
        self.complete(step, &id, token);
        self.run();
        true
    }

    pub fn fail_flush(&mut self, cause: &str) {
        let (_, id, token) = self.waiting.remove(0);
        self.event(|bridge, _| bridge.record_flushed(&id, token, Err(cause.into())));
    }

    fn deliver(&mut self, message: Message) {
        if !self.is_running || self.is_ending {
            return;
        }
        self.sent.push(message.clone());
        let Message::Request { id, method, params } = message else { return };

        let call = Call { id, method, params };
        match self.usual_result(&call) {
            Some((step, result)) if !self.delayed.contains(&step) => {
                self.bridge.agent_sent(Message::Response { id: call.id, outcome: Ok(result) }, self.now);
            }
            _ => self.calls.push(call),
        }
    }

    pub fn usual_result(&self, call: &Call) -> Option<(Step, Value)> {
        match call.method.as_str() {
            "initialize" => Some((Step::Initialize, self.handshake.clone())),
            "session/new" => {
                Some((Step::OpenSession, json!({"sessionId": session(call.params["cwd"].as_str()?), "xOdd": true})))
            }
            "session/load" | "session/resume" => Some((Step::OpenSession, Value::Null)),
            _ => None,
        }
    }
}

/// What the operator and callers do.
impl Sim {
    pub fn add(&mut self, name: &str, record: Record) {
        self.event(|bridge, now| bridge.add(id(name), record, now));
    }

    pub fn configure(&mut self, change: impl FnOnce(&mut AgentSettings)) {
        let mut settings = Settings::clone(&self.workspace.settings);
        change(&mut settings.agent);
        self.workspace.settings = Arc::new(settings);
        self.run();
    }

    pub fn set_policy(&mut self, kind: &str, policy: Policy) {
        self.configure(|settings| {
            settings.permissions.insert(kind.into(), policy);
        });
    }

    /// The prompt's text is the turn's id.
    pub fn try_prompt(&mut self, name: &str, turn: &str, origin: Origin) -> Result<Turn, Refusal> {
        let prompt = Prompt::text(turn.into(), turn, "ada".into(), origin);
        match self.bridge.conversation(&id(name)).ok_or(Refusal::Deleted)?.admit(&prompt)? {
            Admission::Known(turn) => Ok(turn),
            Admission::New(entry) => {
                let history = self.history.entry(name.into()).or_default();
                history.push(entry);
                let seq = history.len() as u64;
                self.event(|bridge, now| bridge.prompt_recorded(&id(name), prompt, seq, now))
            }
        }
    }

    pub fn prompt(&mut self, name: &str, turn: &str) -> Turn {
        self.try_prompt(name, turn, Origin::Route).unwrap()
    }

    pub fn cancel(&mut self, name: &str, turn: Option<&str>) -> Option<String> {
        self.event(|bridge, now| bridge.cancel(&id(name), turn, now))
    }

    pub fn decide(&mut self, name: &str, permission: &str, option: &str) -> Result<(), Refusal> {
        let decision = Decision { id: permission.into(), option_id: option.into() };
        self.event(|bridge, now| bridge.decide(&id(name), &decision, "ada", now))
    }

    /// Moves the clock, and stops at each deadline on the way as the sidecar's timer would.
    pub fn pass(&mut self, time: Duration) {
        let end = self.now.uptime + time;
        while let Some(deadline) = self.bridge.next_deadline().filter(|deadline| *deadline <= end) {
            self.set_clock(deadline.max(self.now.uptime));
            self.event(Bridge::time_passed);
            assert!(self.bridge.next_deadline().is_none_or(|next| next > deadline), "the timer would spin");
        }
        self.set_clock(end);
    }

    fn set_clock(&mut self, uptime: Duration) {
        self.now = Time { uptime, unix_ms: uptime.as_millis() as i64 };
    }
}

/// What the agent does.
impl Sim {
    pub fn answer_call(&mut self, index: usize, outcome: Outcome) {
        let id = self.calls.remove(index).id;
        self.event(|bridge, now| bridge.agent_sent(Message::Response { id, outcome }, now));
    }

    pub fn answer(&mut self, method: &str, outcome: Outcome) {
        let index = self.calls.iter().position(|call| call.method == method);
        self.answer_call(index.unwrap_or_else(|| panic!("{method} was not called")), outcome);
    }

    pub fn answer_prompt(&mut self, name: &str, outcome: Outcome) {
        let is_prompt = |call: &Call| call.method == "session/prompt" && call.params["sessionId"] == session(name);
        self.answer_call(self.calls.iter().position(is_prompt).expect("a prompt is open"), outcome);
    }

    pub fn end_turn(&mut self, name: &str) {
        let usage = json!({"inputTokens": 3, "outputTokens": 2, "totalTokens": 5});
        self.answer_prompt(name, Ok(json!({"stopReason": "end_turn", "usage": usage})));
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.event(|bridge, now| bridge.agent_sent(Message::Notification { method: method.into(), params }, now));
    }

    pub fn update(&mut self, name: &str, update: Value) {
        self.notify("session/update", json!({"sessionId": session(name), "update": update}));
    }

    pub fn say(&mut self, name: &str, text: &str) {
        self.update(name, json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}));
    }

    pub fn request(&mut self, name: &str, id: u64, method: &str, mut params: Value) {
        params["sessionId"] = session(name).into();
        let request = Message::Request { id: id.into(), method: method.into(), params };
        self.event(|bridge, now| bridge.agent_sent(request, now));
    }

    /// Asks permission for this tool call, with the options `once`, `always` and `no`.
    pub fn ask(&mut self, name: &str, id: u64, tool_call: Value) {
        let options = json!([
            {"optionId": "once", "name": "Allow once", "kind": "allow_once"},
            {"optionId": "always", "name": "Always allow", "kind": "allow_always"},
            {"optionId": "no", "name": "Reject", "kind": "reject_once"},
        ]);
        self.request(name, id, "session/request_permission", json!({"toolCall": tool_call, "options": options}));
    }

    pub fn exit(&mut self, code: i32) {
        self.is_running = false;
        self.is_ending = false;
        self.calls.clear();
        let exit = Exit { code, signal: None, stderr: Some("last words".into()) };
        self.event(|bridge, _| bridge.agent_gone(exit));
    }
}

/// What came of it.
impl Sim {
    pub fn conversation(&self, name: &str) -> &Conversation {
        self.bridge.conversation(&id(name)).unwrap()
    }

    pub fn turn(&self, name: &str, turn: &str) -> &Turn {
        self.conversation(name).turn(Some(turn)).unwrap()
    }

    /// Its stop reason and error, or an empty text while it is open.
    pub fn ending(&self, name: &str, turn: &str) -> String {
        let Turn { stop_reason, error, .. } = self.turn(name, turn);
        Vec::from_iter(stop_reason.iter().chain(error).cloned()).join(": ")
    }

    pub fn pending(&self, name: &str) -> Vec<String> {
        self.conversation(name).status().pending_permissions.into_iter().map(|permission| permission.id).collect()
    }

    /// The methods of what the agent was sent.
    pub fn methods(&self) -> Vec<&str> {
        let mut methods = Vec::new();
        for message in &self.sent {
            if let Message::Request { method, .. } | Message::Notification { method, .. } = message {
                methods.push(method.as_str());
            }
        }
        methods
    }

    /// The turns that the agent was sent.
    pub fn prompted(&self) -> Vec<&str> {
        let mut turns = Vec::new();
        for message in &self.sent {
            if let Message::Request { params, .. } = message {
                turns.extend(params["prompt"][0]["text"].as_str());
            }
        }
        turns
    }

    /// Each response that the agent's request got: the option, `cancelled`, or the error's message.
    pub fn responses(&self, request: u64) -> Vec<&str> {
        let mut responses = Vec::new();
        for message in &self.sent {
            match message {
                Message::Response { id, outcome: Ok(result) } if *id == request => {
                    responses.extend(result["outcome"]["optionId"].as_str().or(result["outcome"]["outcome"].as_str()));
                }
                Message::Response { id, outcome: Err(error) } if *id == request => {
                    responses.extend(error["message"].as_str());
                }
                _ => {}
            }
        }
        responses
    }

    pub fn notices(&self, name: &str) -> Vec<&str> {
        let mut notices = Vec::new();
        for entry in &self.history[name] {
            if let Event::Notice { text } = entry {
                notices.push(text.as_str());
            }
        }
        notices
    }
}
