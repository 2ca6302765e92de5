//! A conversation's history as a person reads it: text, tool calls and diffs.
//!
//! The agent's updates are stored as it sent them, so they are read leniently: a field that is missing or has the wrong
//! type shows as nothing, and never hides the rest.

mod queue;

use std::collections::HashMap;

use ptyard_protocol::agent::{Event, Permission, stop_reason};
use serde_json::{Value, json};

use self::queue::Queue;
use crate::output::sanitize;

/// How much of a tool's output is shown. The JSON has all of it.
const OUTPUT_LINES: usize = 20;
/// Likewise for a diff.
const DIFF_LINES: usize = 200;
const ALL_LINES: usize = usize::MAX;

#[derive(Default)]
pub struct Transcript {
    /// Unfinished tool calls by id, each with its updates merged.
    tool_calls: HashMap<String, Value>,
    /// Whether the agent's text has left the cursor in the middle of a line.
    is_mid_line: bool,
    queue: Queue,
}

impl Transcript {
    /// What to print for an event, sanitized.
    pub fn render(&mut self, event: &Event) -> String {
        let block = match event {
            Event::Update { update, .. } => match update["sessionUpdate"].as_str() {
                Some("agent_message_chunk") => return self.message_chunk(&update["content"]),
                Some("plan") => plan(update),
                _ => self.tool_call_update(update),
            },
            Event::Prompt { turn, by, prompt } => self.queue.queued(turn, quoted_prompt(by, prompt)),
            Event::TurnStarted { turn } => self.queue.started(turn),
            Event::PermissionRequested { permission } => permission_request(permission),
            Event::PermissionAnswered { id, option_id: None, .. } => format!("? {id} withdrawn\n"),
            Event::PermissionAnswered { id, allowed: true, by, .. } => format!("? {id} approved by {by}\n"),
            Event::PermissionAnswered { id, allowed: false, by, .. } => format!("? {id} denied by {by}\n"),
            Event::TurnEnded { turn, stop_reason, error, stderr } => {
                return self.turn_end(turn, stop_reason, error.as_deref(), stderr.as_deref());
            }
            // A turn's start may be among the missing entries.
            Event::Notice { text } if event.marks_gap() => self.queue.release("") + &notice(text),
            Event::Notice { text } => notice(text),
            Event::Unknown => String::new(),
        };

        if block.is_empty() {
            return block;
        }
        self.on_new_line(&block)
    }

    /// What to print after the last event: the prompts that have not started, and the end of the line.
    pub fn finish(&mut self) -> String {
        let held = self.queue.release("[queued]\n");
        self.on_new_line(&held)
    }

    fn on_new_line(&mut self, block: &str) -> String {
        let line_end = if self.is_mid_line { "\n" } else { "" };
        self.is_mid_line = false;
        format!("{line_end}{}", sanitize(block))
    }

    fn turn_end(&mut self, turn: &str, reason: &str, error: Option<&str>, stderr: Option<&str>) -> String {
        let never_started = self.queue.is_waiting(turn);
        let ending = match reason {
            stop_reason::END_TURN => String::new(),
            stop_reason::CANCELLED if never_started => "[cancelled; it never ran]\n".into(),
            _ => early_stop(reason, error, stderr),
        };

        let block = self.queue.ended(turn, ending);
        if never_started && block.is_empty() {
            return block;
        }
        self.on_new_line(&block)
    }

    fn message_chunk(&mut self, block: &Value) -> String {
        let text = sanitize(&content_block(block));
        if !text.is_empty() {
            self.is_mid_line = !text.ends_with('\n');
        }
        text
    }

    /// An agent fills a call in as the model writes it, so its first mention says little. The heading is shown once the
    /// call runs, and the output once it has ended.
    fn tool_call_update(&mut self, update: &Value) -> String {
        let Some(id) = update["toolCallId"].as_str() else { return String::new() };
        let Some(fields) = update.as_object() else { return String::new() };

        let call = self.tool_calls.entry(id.into()).or_insert_with(|| json!({}));
        let heading_was_shown = ToolStatus::of(call) == ToolStatus::InProgress;
        for (key, value) in fields {
            if !value.is_null() {
                call[key] = value.clone();
            }
        }

        let status = ToolStatus::of(call);
        let mut text = String::new();
        if status != ToolStatus::Pending && !heading_was_shown {
            text += &format!("* {}\n", tool_heading(call));
        }
        if matches!(status, ToolStatus::Completed | ToolStatus::Failed) {
            text += &tool_content(call);
            text += &tool_failure(call);
            self.tool_calls.remove(id);
        }
        text
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ToolStatus {
    Pending,
    InProgress,
    Completed,
    Failed,
}

impl ToolStatus {
    fn of(call: &Value) -> Self {
        match call["status"].as_str() {
            Some("in_progress") => Self::InProgress,
            Some("completed") => Self::Completed,
            Some("failed") => Self::Failed,
            _ => Self::Pending,
        }
    }
}

/// A permission request with what it is about. The caller sanitizes it.
pub fn permission_request(permission: &Permission) -> String {
    let call = &permission.tool_call;
    format!("? {} asks permission to {}\n{}", permission.id, tool_heading(call), tool_content(call))
}

fn quoted_prompt(author: &str, blocks: &[Value]) -> String {
    let parts: Vec<String> = blocks.iter().map(content_block).collect();
    let quoted = indent(&parts.join("\n"), "> ", ALL_LINES);
    format!("\n{author}:\n{quoted}\n")
}

fn notice(text: &str) -> String {
    format!("[ptyard: {text}]\n")
}

fn early_stop(stop_reason: &str, error: Option<&str>, stderr: Option<&str>) -> String {
    let cause = error.map(|error| format!(": {error}")).unwrap_or_default();
    let stderr = indent(stderr.unwrap_or_default(), "  ", ALL_LINES);
    format!("[{stop_reason}{cause}]\n{stderr}")
}

fn plan(update: &Value) -> String {
    let mut text = String::new();
    for entry in items(&update["entries"]) {
        let mark = if entry["status"] == "completed" { 'x' } else { ' ' };
        text += &format!("  [{mark}] {}\n", string(&entry["content"]));
    }
    text
}

fn tool_heading(call: &Value) -> String {
    let kind = call["kind"].as_str().unwrap_or("other");
    let title = string(&call["title"]);
    let command = call["rawInput"]["command"].as_str();
    let path = call["locations"][0]["path"].as_str();

    match command.or(path) {
        Some(subject) if !title.contains(subject) => format!("{kind}: {title} ({subject})"),
        _ => format!("{kind}: {title}"),
    }
}

fn tool_content(call: &Value) -> String {
    let mut text = String::new();
    for part in items(&call["content"]) {
        if part["type"] == "diff" {
            text += &indent(&unified_diff(part), "  ", DIFF_LINES);
        } else {
            text += &indent(&content_block(&part["content"]), "  ", OUTPUT_LINES);
        }
    }
    text
}

/// opencode reports a command as completed whatever its exit code.
fn tool_failure(call: &Value) -> String {
    let output = &call["rawOutput"];
    let exit_code = output["metadata"]["exit"].as_i64().or(output["exit_code"].as_i64());

    match exit_code {
        Some(code) if code != 0 => format!("  (failed with exit code {code})\n"),
        _ if ToolStatus::of(call) == ToolStatus::Failed => "  (failed)\n".into(),
        _ => String::new(),
    }
}

fn unified_diff(part: &Value) -> String {
    let path = string(&part["path"]);
    let diff = similar::TextDiff::from_lines(string(&part["oldText"]), string(&part["newText"]));
    diff.unified_diff().missing_newline_hint(false).header(path, path).to_string()
}

/// A block's text, or for an image or a resource a placeholder that names it.
fn content_block(block: &Value) -> String {
    if let Some(text) = block["text"].as_str() {
        return text.into();
    }
    let Some(kind) = block["type"].as_str() else { return String::new() };

    let names = [&block["uri"], &block["resource"]["uri"], &block["mimeType"]];
    let name = names.into_iter().find_map(Value::as_str).unwrap_or_default();
    format!("[{kind} {name}]")
}

/// The first `limit` lines, each behind `prefix`, and how many were left out.
fn indent(text: &str, prefix: &str, limit: usize) -> String {
    let mut indented = String::new();
    for line in text.lines().take(limit) {
        indented += &format!("{prefix}{line}\n");
    }

    let omitted = text.lines().count().saturating_sub(limit);
    if omitted > 0 {
        indented += &format!("{prefix}… {omitted} more lines; -o json has them\n");
    }
    indented
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::agent::GAP;

    use super::*;

    #[test]
    fn text_tool_calls_and_diffs_read_in_order_and_cannot_act_on_the_terminal() {
        let diff = json!({"type": "diff", "path": "a.txt", "oldText": "1\n", "newText": "2\n"});
        let updates = [
            json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "On it\u{1b}[2J"}}),
            json!({"sessionUpdate": "tool_call", "toolCallId": "1", "kind": "edit", "title": "edit", "status": "pending"}),
            json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "title": "a.txt", "status": "in_progress"}),
            json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "completed", "content": [diff]}),
        ];

        let mut transcript = Transcript::default();
        let mut text = String::new();
        for update in updates {
            text += &transcript.render(&Event::Update { update, extra: Default::default() });
        }

        assert_eq!(text, "On it\u{fffd}[2J\n* edit: a.txt\n  --- a.txt\n  +++ a.txt\n  @@ -1 +1 @@\n  -1\n  +2\n");
    }

    #[test]
    fn a_command_that_failed_says_so_though_its_call_completed() {
        let ending = |status, output| tool_failure(&json!({"status": status, "rawOutput": output}));

        assert_eq!(ending("completed", json!({"metadata": {"exit": 0}})), "");
        assert_eq!(ending("completed", json!({"metadata": {"exit": 1}})), "  (failed with exit code 1)\n");
        assert_eq!(ending("failed", json!({"exit_code": 2})), "  (failed with exit code 2)\n");
        assert_eq!(ending("failed", json!(null)), "  (failed)\n");
    }

    /// Each step is a sign and a turn: `?` queues, `>` starts, `=` speaks, `.` ends, `x` cancels, and `!` is a gap.
    fn lines_of(steps: &str) -> Vec<String> {
        let end = |turn, reason: &str| Event::TurnEnded { turn, stop_reason: reason.into(), error: None, stderr: None };
        let mut transcript = Transcript::default();
        let mut text = String::new();

        for step in steps.split(' ') {
            let (sign, turn) = step.split_at(1);
            let turn = turn.to_owned();
            let event = match sign {
                "?" => Event::Prompt { prompt: vec![json!({"text": turn})], by: "user".into(), turn },
                ">" => Event::TurnStarted { turn },
                "." => end(turn, stop_reason::END_TURN),
                "x" => end(turn, stop_reason::CANCELLED),
                "!" => Event::Notice { text: GAP.into() },
                _ => {
                    let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"text": turn}});
                    Event::Update { update, extra: Default::default() }
                }
            };
            text += &transcript.render(&event);
        }

        text += &transcript.finish();
        text.lines().filter(|line| !["", "user:"].contains(line)).map(String::from).collect()
    }

    #[test]
    fn each_prompt_is_followed_by_its_own_work() {
        assert_eq!(lines_of("?a >a =a ?b ?c =a .a >b =b .b >c =c .c"), ["> a", "aa", "> b", "b", "> c", "c"]);
        assert_eq!(lines_of("?a >a ?b =a"), ["> a", "a", "> b", "[queued]"]);
    }

    #[test]
    fn a_prompt_that_never_ran_says_so_and_takes_no_other_turns_work() {
        let never_ran = "[cancelled; it never ran]";

        assert_eq!(lines_of("?a >a =a ?b xb =a xa"), ["> a", "aa", "[cancelled]", "> b", never_ran]);
        assert_eq!(lines_of("?a xa ?b >b =b .b"), ["> a", never_ran, "> b", "b"]);
    }

    #[test]
    fn nothing_is_claimed_of_a_turn_whose_start_may_be_missing() {
        assert_eq!(lines_of("?a ! =a xa"), ["> a", &format!("[ptyard: {GAP}]"), "a", "[cancelled]"]);
    }
}
