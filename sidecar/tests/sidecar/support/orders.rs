//! The usual orders, with the fields that no test cares about filled in.

use ptyard_protocol::link::{Converse, FirstPrompt, Order, Start};

/// The UID of the workspace in a pod's settings.
pub const WORKSPACE: &str = "workspace-uid";
/// The id of every session, unless a test gives another.
pub const SESSION: &str = "session-1";

/// An interactive shell.
pub fn shell(uid: &str) -> Start {
    Start { uid: uid.into(), name: uid.into(), session_id: SESSION.into(), ..Start::default() }
}

/// A Shell with a command.
pub fn script(uid: &str, script: &str) -> Start {
    Start { command: vec!["sh".into(), "-c".into(), script.into()], ..shell(uid) }
}

/// An AgentSession with no prompt.
pub fn conversation(uid: &str) -> Order {
    Order::Converse(Converse { uid: uid.into(), name: uid.into(), ..Converse::default() })
}

/// An AgentSession whose `spec.prompt` holds directives for the scripted agent.
pub fn first_prompt(uid: &str, boot_id: &str, text: &str) -> Order {
    let prompt = FirstPrompt { id: "first".into(), boot_id: boot_id.into(), text: text.into() };
    Order::Converse(Converse { uid: uid.into(), name: uid.into(), prompt: Some(prompt), ..Converse::default() })
}
