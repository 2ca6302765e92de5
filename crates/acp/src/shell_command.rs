//! Finds the conversation of a command that opencode has handed to the sidecar as its shell.
//!
//! opencode tells its shell nothing of the session. A plugin could, but with any plugin opencode first waits for a
//! download. So where several conversations are at work, the command is matched with their open tool calls. The update
//! that announces a call takes another way than the command, and may come after it.

use std::path::Path;

use crate::conversation::Conversation;
use crate::conversations::Conversations;
use crate::ids::ConversationId;

pub struct ShellCommand<'a> {
    pub line: &'a str,
    pub directory: &'a Path,
    /// What `workingDir` is relative to.
    pub workspace: &'a Path,
    /// Whether it has waited for its tool call long enough.
    pub is_overdue: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Owner {
    /// `turn` is given where the match is certain. A cancel of that turn then ends the command.
    Conversation {
        id: ConversationId,
        turn: Option<String>,
    },
    /// Ask again.
    NotYetKnown,
    Nobody,
}

/// A tool call is the owner of one command only.
pub(crate) fn claim(conversations: &mut Conversations, command: &ShellCommand<'_>) -> Owner {
    let mut working = Vec::from_iter(conversations.iter_mut().filter(|it| it.working_turn().is_some()));
    // A call that waits for permission has been announced, but does not run.
    working.sort_by_key(|conversation| conversation.permissions().has_pending());

    let has_exact_call = |conversation: &Conversation| {
        let base = command.workspace.join(conversation.record().working_dir.as_deref().unwrap_or_default());
        conversation.tool_calls().directories_of(command.line).any(|named| base.join(named) == command.directory)
    };
    let is_certain = working.len() == 1 || working.iter().filter(|it| has_exact_call(it)).count() == 1;
    let found = match working.iter().position(|conversation| has_exact_call(conversation)) {
        Some(index) => Some(index),
        None if working.len() <= 1 => Some(0),
        None if command.is_overdue => likeliest(&working, command.line),
        None => return Owner::NotYetKnown,
    };

    let Some(conversation) = found.and_then(|index| working.get_mut(index)) else { return Owner::Nobody };
    conversation.command_claimed(command.line);
    let turn = conversation.working_turn().filter(|_| is_certain).map(String::from);
    Owner::Conversation { id: conversation.id().clone(), turn }
}

/// A directory may have two names, and a subagent's calls are never announced.
fn likeliest(working: &[&mut Conversation], line: &str) -> Option<usize> {
    let only = |check: &dyn Fn(&Conversation) -> bool| {
        let mut found = (0..working.len()).filter(|index| check(working[*index]));
        found.next().filter(|_| found.next().is_none())
    };
    only(&|it| it.tool_calls().directories_of(line).next().is_some())
        .or_else(|| only(&|it| it.tool_calls().has_subagent()))
}
