//! What must hold whatever an agent writes, and whatever is in a conversation's folder.

use std::io;
use std::sync::Arc;

use ptyard_acp::{
    ConversationEffect, ConversationId, Decoder, Effect, Line, Message, Origin, Prompt, Record, Time, Workspace,
};
use ptyard_protocol::agent::{self, Entry, Event, FinalMessage};
use ptyard_protocol::link::Converse;
use ptyard_records::{history, layout};
use serde_json::{Value, json};

use super::bridge::Bridge;
use super::driver::Machine;
use super::history::Reader;
use crate::files::Root;
use crate::host::Host;

const SESSION: &str = "s";
const TURN: &str = "t";

/// Feeds `data` to the bridge as the output of an agent that is in the middle of a turn.
pub async fn lines(host: Arc<Host>, mut data: &[u8]) {
    let folder = host.paths.state.join("conversation");
    let mut turn = Turn::begin(history::Writer::new(folder.clone(), 0));

    let mut decoder = Decoder::default();
    while !data.is_empty() {
        turn.receive(decoder.decode(&mut data));
    }
    turn.receive(decoder.finish());

    let mut reader = history::Reader::new(folder, 0);
    let mut entries = Vec::new();
    while reader.after() < turn.history.last() {
        let page = reader.read(100, usize::MAX).expect("the history was just written");
        assert!(!page.entries.is_empty() && page.damage.is_empty(), "an entry cannot be read back");
        entries.extend(page.entries);
    }
    let written = Vec::from_iter(1..=turn.history.last());
    assert_eq!(Vec::from_iter(entries.iter().map(|entry| entry.seq)), written, "an entry cannot be read back");

    let mut message = FinalMessage::of(&agent::Turn { id: TURN.into(), ..agent::Turn::default() });
    for entry in &entries {
        message.read(entry);
    }
}

/// Opens the volume, and appends to each conversation's history.
pub async fn stored(host: Arc<Host>) {
    let root = Root::open(&host.paths.state).expect("the folder exists");
    let bridge = Bridge::open(host.clone(), Arc::new(root));

    for uid in layout::uids(&layout::conversations(&host.paths.state)) {
        bridge.converse(Converse { uid: uid.clone(), ..Converse::default() });
        let conversation = host.until(|| bridge.conversation(&uid)).await;
        let prompt = Prompt::text(crate::ids::new_id(), "text", "fuzz".into(), Origin::Route);
        if let Ok(turn) = conversation.prompt(prompt, conversation.memory().keep_nothing()).await
            && let Ok(entries) = read_all(conversation.reader(0)).await
        {
            let is_its_prompt =
                |entry: &Entry| matches!(&entry.event, Event::Prompt { turn: id, .. } if *id == turn.id);
            assert!(entries.iter().any(is_its_prompt), "a new entry is hidden from readers");
        }
        conversation.status();
    }
}

async fn read_all(mut reader: Reader) -> io::Result<Vec<Entry>> {
    let mut all = Vec::new();
    loop {
        let entries = reader.read(100).await?;
        if entries.is_empty() {
            return Ok(all);
        }
        all.extend(entries);
    }
}

/// The state machine with a real history, and with no process behind it.
struct Turn {
    machine: Machine,
    history: history::Writer,
}

impl Turn {
    fn begin(history: history::Writer) -> Self {
        let id = ConversationId::new("a");
        let mut machine = Machine::new(0);
        machine.workspace_changed(Workspace { is_set_up: true, ..Workspace::default() });
        machine.add(id.clone(), Record::default(), Time::default());
        let prompt = Prompt::text(TURN.into(), "text", "fuzz".into(), Origin::Route);
        machine.prompt_recorded(&id, prompt, 0, Time::default()).expect("it was just added");

        let mut turn = Self { machine, history };
        turn.carry_out_effects();
        // Our requests are numbered from 1: `initialize`, `session/new`, and then the prompt.
        for (id, result) in [(1, json!({"protocolVersion": 1})), (2, json!({"sessionId": SESSION}))] {
            turn.receive(Some(Line::Message(Message::Response { id: id.into(), outcome: Ok(result) })));
        }
        assert!(turn.machine.conversation(&id).is_some_and(|conversation| conversation.record().prompted));
        turn
    }

    fn receive(&mut self, line: Option<Line>) {
        let line = match line {
            Some(Line::Long(line)) => Some(Line::parse_long(line, usize::MAX)),
            line => line,
        };
        let Some(Line::Message(mut message)) = line else { return };
        // So that an input reaches the conversation without having to find its name.
        if let Message::Request { params: Value::Object(params), .. }
        | Message::Notification { params: Value::Object(params), .. } = &mut message
        {
            params.entry("sessionId").or_insert(SESSION.into());
        }
        self.machine.agent_sent(message, Time::default());
        self.carry_out_effects();
    }

    fn carry_out_effects(&mut self) {
        let now = Time::default();
        while let Some(effect) = self.machine.poll_effect(now) {
            match effect {
                Effect::Launch { .. } => self.machine.agent_spawned(1, now),
                Effect::Conversation(id, ConversationEffect::ResolveDirectory(_)) => {
                    self.machine.directory_resolved(&id, Ok("/".into()));
                }
                Effect::Conversation(id, ConversationEffect::Flush(token)) => {
                    self.machine.record_flushed(&id, token, Ok(()));
                }
                Effect::Conversation(id, ConversationEffect::Confirm(token)) => {
                    self.machine.history_confirmed(&id, token, now);
                }
                Effect::Conversation(_, ConversationEffect::Append(event)) => {
                    self.history.append(0, event).expect("the folder can be written");
                }
                _ => {}
            }
        }
    }
}
