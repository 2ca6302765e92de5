//! What each route takes and answers.

use ptyard_protocol::attach::{self, AttachQuery, CastQuery, ClientFrame, LogQuery, ServerFrame};
use ptyard_protocol::files::{FileQuery, Listing};
use ptyard_protocol::tunnel::TunnelFrame;
use ptyard_protocol::{agent, drive, files, header};
use serde_json::json;

use super::{Operation, text};
use crate::route::{Kind, Pattern, Style};

const TEXT: &str = "text/plain";
const BYTES: &str = "application/octet-stream";
const SESSION: (&str, &str) = (header::SESSION, "The session that printed it");
const NO_AGENT: &str = "The agent would not start";
const FULL: &str = "The volume is full";

/// A route that is missing here gets no summary, and fails the test.
pub fn describe(it: &mut Operation, pattern: &Pattern, method: &str) {
    match (pattern.style, pattern.kind) {
        (Style::Ticket, _) => {
            it.summary("Mint a ticket for this subresource, good for 60 seconds").answers::<attach::Ticket>();
        }
        (Style::File, _) => file(it, method),
        (_, Kind::Shell) => shell(it, pattern.tail),
        (_, Kind::AgentSession) => conversation(it, pattern.tail),
        (_, Kind::Workspace) => workspace(it, pattern.tail),
    }
}

fn shell(it: &mut Operation, tail: &str) {
    match tail {
        "attach" | "log/watch" => {
            let (server, client) = (it.schema::<ServerFrame>(), it.schema::<ClientFrame>());
            it.summary(if tail == "attach" { "Watch and type" } else { "Watch without typing" })
                .query::<AttachQuery>(&[])
                .upgrades(server, client)
        }
        "log" => it
            .summary("Read a session's output")
            .query::<LogQuery>(&[])
            .content(200, TEXT, text())
            .content(200, BYTES, text())
            .answer_headers(
                200,
                &[SESSION, (header::START, "The first offset covered"), (header::OFFSET, "The offset to ask for next")],
            ),
        "log/screen" => {
            it.summary("Read the visible screen").query::<LogQuery>(&["sessionId"]).answers::<attach::Screen>()
        }
        "log/cast" => it
            .summary("Download a session's recording, as asciicast v2")
            .query::<CastQuery>(&[])
            .content(200, attach::CAST_TYPE, text())
            .answer_headers(200, &[SESSION]),
        "exec/run" => it.summary("Run a command in the live shell").takes::<drive::Run>().fails(507, FULL),
        "exec/send" => it.summary("Type raw input").takes::<drive::Send>(),
        "exec/step" => it.summary("Type a line and wait for the program's answer").takes::<drive::Step>(),
        "exec/wait" => it.summary("Wait for a run, or for the Shell's own command").takes::<drive::Wait>(),
        "exec/cancel" => it.summary("Interrupt the foreground command").takes::<drive::Cancel>(),
        "exec/stop" => it.summary("End the session's process tree").takes::<drive::Stop>(),
        "exec/resize" => it.summary("Set the terminal's size").takes::<drive::Resize>(),
        _ => return,
    };
    if tail.starts_with("exec/") {
        it.answers::<drive::Answer>();
    }
}

fn conversation(it: &mut Operation, tail: &str) {
    let rpc = json!({"type": "object", "description": "One JSON-RPC message of the Agent Client Protocol"});
    match tail {
        "attach" => it.summary("Join the conversation as an ACP client").upgrades(rpc.clone(), rpc),
        "log" => it
            .summary("Read the history in pages, or follow it")
            .query::<agent::HistoryQuery>(&[])
            .header("Last-Event-ID", "Resume a followed history after this `seq`")
            .answers::<agent::HistoryPage>()
            .content(200, "text/event-stream", text()),
        "log/status" => it.summary("Read the live state").answers::<agent::ConversationState>(),
        "exec/prompt" => it.summary("Queue a turn").takes::<agent::Prompt>().answers::<agent::Turn>().fails(507, FULL),
        "exec/wait" => it.summary("Wait for a turn to end").takes::<agent::WaitTurn>().answers::<agent::Turn>(),
        "exec/cancel" => it.summary("Cancel turns").takes::<agent::CancelTurn>().answers::<agent::ConversationState>(),
        "exec/permission" => {
            it.summary("Answer a permission request").takes::<agent::Decision>().answers::<agent::ConversationState>()
        }
        _ => it,
    };
}

fn workspace(it: &mut Operation, tail: &str) {
    match tail {
        "exec/agent/start" => it.summary("Start the agent process").takes::<agent::StartAgent>().fails(422, NO_AGENT),
        "exec/agent/stop" => it.summary("Stop the agent process"),
        "exec/agent/restart" => it.summary("Stop the agent process and start it again").fails(422, NO_AGENT),
        "log/agent" => it.summary("Read the end of the agent's stderr").content(200, TEXT, text()),
        "log/setup" => it.summary("Read what cloning and setup printed").content(200, TEXT, text()),
        "proxy/ports/{port}" => {
            let frame = it.schema::<TunnelFrame>();
            it.summary("Open a TCP connection to the pod's loopback")
                .parameter("path", "port", "", json!({"type": "integer", "minimum": 1, "maximum": 65535}))
                .upgrades(frame.clone(), frame)
        }
        _ => return,
    };
    if tail.starts_with("exec/") {
        it.answers::<agent::AgentAnswer>();
    }
}

fn file(it: &mut Operation, method: &str) {
    let op = |values: &[&str]| json!({"type": "string", "enum": values});
    it.parameter("path", "path", "Relative to /workspace. Its slashes may be escaped or not.", text())
        .header("If-Match", "Act only on a file with this ETag")
        .fails(412, "The file is not as If-Match or If-None-Match asks");
    match method {
        "GET" | "HEAD" => {
            let described = json!({"anyOf": [it.schema::<Listing>(), it.schema::<files::Entry>()]});
            let headers = [("ETag", "For If-Match"), (header::MODE, "Permission bits in octal")];
            it.summary("Read a file, list a directory or describe a path")
                .parameter("query", "op", "Default: read a file, and list a directory", op(&["read", "list", "stat"]))
                .query::<FileQuery>(&["after"])
                .header("Range", "One range of bytes")
                .content(200, "application/json", described)
                .content(200, BYTES, text())
                .content(206, BYTES, text())
                .answer_headers(200, &headers)
                .answer_headers(206, &[&headers[..], &[("Content-Range", "The bytes that were sent")]].concat())
                .fails(416, "The range holds none of the file");
            return;
        }
        "PUT" => it
            .summary("Replace a file atomically")
            .query::<FileQuery>(&["mode"])
            .header("If-None-Match", "With `*`, write only a new file")
            .takes_bytes(),
        "POST" => it
            .summary("Make a directory or a link, or move")
            .parameter("query", "op", "", op(&["mkdir", "move", "symlink"]))
            .required()
            .query::<FileQuery>(&["to", "mode", "overwrite"]),
        _ => it.summary("Delete a file or a directory").query::<FileQuery>(&["recursive"]),
    };
    it.answers::<files::Entry>().fails(507, FULL);
}
