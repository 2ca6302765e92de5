//! The agent's updates: which go into history, which only to attached clients, and what a turn finally said.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_protocol::agent::{Event, Turn};
use ptyard_protocol::limits;
use serde_json::Value;

use super::conversation::Conversation;
use super::requests::Unanswered;

/// How many unfinished tool calls of one turn are tracked.
const TOOL_CALLS: usize = 1024;
/// `lastProgressAt` moves in steps of this, so that a stream of tokens is not a stream of reports.
const PROGRESS_STEP_MS: i64 = 1000;

/// For attached clients only.
pub enum Live {
    /// A tool call's output so far. It is out of date once history has gone past `after`.
    Snapshot {
        after: u64,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    /// The first client to take it answers it.
    Request {
        method: String,
        params: Value,
        request: Arc<Mutex<Option<Unanswered>>>,
    },
}

#[derive(Default)]
pub struct ToolCalls(HashMap<String, ToolCall>);

#[derive(Default)]
struct ToolCall {
    kind: Option<String>,
    /// The size of its last snapshot in history.
    recorded: usize,
}

impl ToolCalls {
    pub fn kind(&self, id: &Value) -> Option<&str> {
        self.0.get(id.as_str()?)?.kind.as_deref()
    }

    /// Whether an update belongs in history.
    ///
    /// A running command's output arrives as ever longer snapshots. Keeping one only when it has doubled makes
    /// their sum linear, and the last, which says that the call has ended, is always kept.
    fn keeps(&mut self, update: &Value) -> bool {
        let Some(id) = update["toolCallId"].as_str().filter(|id| id.len() <= 256) else { return true };
        if update["status"] == "completed" || update["status"] == "failed" {
            self.0.remove(id);
            return true;
        }
        if self.0.len() >= TOOL_CALLS && !self.0.contains_key(id) {
            return true;
        }
        let call = self.0.entry(id.into()).or_default();
        call.kind = update["kind"].as_str().filter(|kind| kind.len() <= 64).map(String::from).or(call.kind.take());
        let size: usize = ["content", "rawOutput"]
            .iter()
            .filter_map(|name| update.get(name))
            .map(|part| part.to_string().len())
            .sum();
        let keeps = size == 0 || size >= 2 * call.recorded;
        if keeps {
            call.recorded = call.recorded.max(size);
        }
        keeps
    }
}

impl Conversation {
    pub fn broadcast(&self, live: Live) {
        let _ = self.live.send(Arc::new(live));
    }

    pub fn count_cost(&self, update: &Value) {
        let state = &mut *self.lock();
        if !state.replaying
            && let Some(cost) = state.cost.read(update)
        {
            ptyard_acp::usage::add(&mut state.record.usage, cost);
            self.commit(state);
        }
    }

    pub fn update(&self, params: Value) {
        let (state, now) = (&mut *self.lock(), crate::now_ms());
        if state.replaying {
            return;
        }
        if state.record.last_progress_ms.is_none_or(|last| now - last >= PROGRESS_STEP_MS) {
            state.record.last_progress_ms = Some(now);
            self.host.announce();
        }
        if !state.tool_calls.keeps(&params["update"]) {
            return self.broadcast(Live::Snapshot { after: state.history.last(), params });
        }
        let Value::Object(mut extra) = params else { return };
        let update = extra.remove("update").unwrap_or_default();
        // The others share one JSON object with the entry's own fields.
        extra.retain(|key, _| !["sessionId", "type", "seq", "atMs"].contains(&key.as_str()));
        let _ = self.log(state, Event::Update { update, extra });
    }

    /// What the agent said after the turn's last tool call, late chunks included.
    pub async fn final_message(&self, turn: &Turn) -> std::io::Result<String> {
        let (mut reader, mut message, mut inside) = (self.reader(turn.seq), String::new(), None);
        loop {
            let entries = reader.read(limits::HISTORY_PAGE).await?;
            if entries.is_empty() {
                return Ok(message);
            }
            for entry in entries {
                match entry.event {
                    Event::TurnStarted { .. } if inside == Some(true) => return Ok(message),
                    Event::TurnStarted { turn: id } => inside = Some(id == turn.id),
                    Event::Update { update, .. } if inside == Some(true) => match update["sessionUpdate"].as_str() {
                        Some("tool_call") => message.clear(),
                        Some("agent_message_chunk") if message.len() < limits::ACP_MESSAGE => {
                            message.push_str(update["content"]["text"].as_str().unwrap_or_default());
                        }
                        _ => {}
                    },
                    _ => {}
                }
            }
        }
    }
}

#[test]
fn growing_snapshots_take_linear_room() {
    let (mut calls, mut kept) = (ToolCalls::default(), 0);
    for lines in 1..=1000 {
        let status = if lines == 1000 { "completed" } else { "in_progress" };
        if calls.keeps(&serde_json::json!({"toolCallId": "a", "status": status, "content": "x".repeat(lines * 10)})) {
            kept += lines;
        }
    }
    assert!((1000..3000).contains(&kept), "{kept}");
}
