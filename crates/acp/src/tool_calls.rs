//! The unfinished tool calls of one turn: the kind, file and command of each, and which snapshots of its output are
//! worth recording.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;

use agent_client_protocol_schema::v1::{ToolCallStatus, ToolKind};
use serde_json::Value;

use crate::json;

/// How many calls are tracked. Every update of the others is recorded.
const TRACKED_CALLS: usize = 1024;
/// The longest id of a tracked call.
const ID_BYTES: usize = 256;
/// The longest path that is remembered for a call.
const PATH_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct ToolCalls(BTreeMap<String, ToolCall>);

#[derive(Default)]
struct ToolCall {
    kind: ToolKind,
    path: Option<String>,
    /// The hash of its command line.
    command: Option<u64>,
    /// Where that runs, if not in the conversation's directory.
    directory: String,
    /// Whether the sidecar has been handed that command.
    is_claimed: bool,
    is_subagent: bool,
    /// The size of its last snapshot in history.
    recorded_bytes: usize,
}

impl ToolCalls {
    /// The kind that the call's updates gave.
    pub fn kind(&self, id: &str) -> Option<ToolKind> {
        self.0.get(id).map(|call| call.kind)
    }

    /// The first file that the call's updates named.
    pub fn path(&self, id: &str) -> Option<&str> {
        self.0.get(id)?.path.as_deref()
    }

    /// The directory of each call that is yet to run this command line.
    pub fn directories_of(&self, line: &str) -> impl Iterator<Item = &str> {
        let command = Some(hash(line));
        self.0.values().filter(move |call| call.command == command && !call.is_claimed).map(|call| &*call.directory)
    }

    pub fn claim(&mut self, line: &str) {
        let command = Some(hash(line));
        if let Some(call) = self.0.values_mut().find(|call| call.command == command && !call.is_claimed) {
            call.is_claimed = true;
        }
    }

    pub fn has_subagent(&self) -> bool {
        self.0.values().any(|call| call.is_subagent)
    }

    /// Takes note of any update, and returns whether it belongs in history.
    ///
    /// A running command's output arrives as ever longer snapshots. Keeping one only when it has doubled makes
    /// their sum linear, and the last, which says that the call has ended, is always kept.
    pub fn updated(&mut self, update: &Value) -> bool {
        let Some(id) = update["toolCallId"].as_str() else { return true };
        if let Some(ToolCallStatus::Completed | ToolCallStatus::Failed) = json::read(&update["status"]) {
            self.0.remove(id);
            return true;
        }
        let has_room = self.0.len() < TRACKED_CALLS || self.0.contains_key(id);
        if !has_room || id.len() > ID_BYTES {
            return true;
        }

        let call = self.0.entry(id.into()).or_default();
        if let Some(kind) = read_kind(&update["kind"]) {
            call.kind = kind;
        }
        if let Some(path) = update["locations"][0]["path"].as_str().filter(|path| path.len() <= PATH_BYTES) {
            call.path = Some(path.into());
        }

        // These are the parameters of opencode's tools `bash` and `task`.
        let input = &update["rawInput"];
        if let Some(line) = input["command"].as_str() {
            call.command = Some(hash(line));
            call.directory = input["workdir"].as_str().filter(|path| path.len() <= PATH_BYTES).unwrap_or("").into();
        }
        call.is_subagent |= input["subagent_type"].is_string();

        let size = serialized_size(update.get("content")) + serialized_size(update.get("rawOutput"));
        if size > 0 && size < 2 * call.recorded_bytes {
            return false;
        }
        call.recorded_bytes = call.recorded_bytes.max(size);
        true
    }
}

/// A name that ACP does not know counts as `other`. Nothing where the value is no name at all.
pub(crate) fn read_kind(value: &Value) -> Option<ToolKind> {
    if value.is_string() { json::read(value) } else { None }
}

/// The name that policies and history use.
pub(crate) fn kind_name(kind: ToolKind) -> String {
    json::write(&kind).as_str().unwrap_or("other").to_owned()
}

fn hash(line: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    line.hash(&mut hasher);
    hasher.finish()
}

/// Counts the bytes without making a copy of them.
fn serialized_size(value: Option<&Value>) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    if let Some(value) = value {
        // Neither a JSON value nor the counter can fail.
        let _ = serde_json::to_writer(&mut counter, value);
    }
    counter.0
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn growing_snapshots_take_linear_room() {
        let mut calls = ToolCalls::default();
        let mut kept = 0;
        for lines in 1..=1000 {
            let status = if lines == 1000 { "completed" } else { "in_progress" };
            if calls.updated(&json!({"toolCallId": "a", "status": status, "content": "x".repeat(lines * 10)})) {
                kept += lines;
            }
        }
        assert!((1000..3000).contains(&kept), "{kept}");
    }

    #[test]
    fn calls_beyond_the_limit_are_recorded_but_not_tracked() {
        let mut calls = ToolCalls::default();
        for number in 0..=TRACKED_CALLS {
            assert!(calls.updated(&json!({"toolCallId": number.to_string(), "kind": "edit", "status": "odd"})));
        }
        assert_eq!(calls.kind("0"), Some(ToolKind::Edit));
        assert_eq!(calls.kind(&TRACKED_CALLS.to_string()), None);
    }
}
