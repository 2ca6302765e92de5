//! Decides what can go on: the next turn, a restart, a new process. These are the rules that span conversations.
//!
//! The bridge calls this whenever every effect so far has been taken. It looks only at the state, and not at the event
//! that led there. Where it adds no effect, everything is waiting.

use crate::conversation::Conversation;
use crate::conversations::Conversations;
use crate::failure::Failure;
use crate::outbox::Outbox;
use crate::process::{Dismissal, Process};
use crate::time::Time;
use crate::workspace::Workspace;

pub(crate) fn advance(
    workspace: &Workspace,
    process: &mut Process,
    conversations: &mut Conversations,
    now: Time,
    out: &mut Outbox,
) {
    let settings = &workspace.settings.agent;
    let is_occupied = conversations.iter().any(Conversation::occupies_agent);

    for conversation in conversations.iter_mut() {
        if conversation.has_ignored_cancel() {
            process.ignored_cancel();
            if is_occupied {
                conversation.give_up_turn(out);
            } else {
                conversation.await_agents_end(out);
            }
        }
        conversation.advance(&workspace.settings, process, now, out);
    }
    if !out.is_empty() {
        return;
    }

    let turns_wait = !workspace.is_set_up || (is_occupied && process.has_other_policy(settings));
    for turn in conversations.iter_mut().filter_map(Conversation::running_turn) {
        if turns_wait {
            turn.hold();
        } else {
            turn.release();
        }
    }

    let is_needed = process.has_waiters() || conversations.iter().any(Conversation::needs_agent);
    if !is_occupied {
        if process.has_ignored_a_cancel() {
            process.dismiss(Dismissal::IgnoredCancel, out);
        } else if is_needed && process.is_outdated(settings) {
            process.dismiss(Dismissal::NewSettings, out);
        } else {
            restart_for_own_rules(process, conversations, out);
        }
    }
    if is_needed {
        provide_agent(workspace, process, conversations, now, out);
    }
}

/// Conversations in different directories may each need another start of opencode. Those that this one may suit go
/// first, so that every start serves at least one.
fn restart_for_own_rules(process: &mut Process, conversations: &mut Conversations, out: &mut Outbox) {
    if !process.is_usable() || conversations.iter().any(Conversation::is_being_prepared) {
        return;
    }
    if let Some(own) = conversations.iter_mut().find_map(Conversation::take_restart) {
        process.restart_with(own, out);
    }
}

/// Hands the agent to all who need it, or starts one.
fn provide_agent(
    workspace: &Workspace,
    process: &mut Process,
    conversations: &mut Conversations,
    now: Time,
    out: &mut Outbox,
) {
    process.answer_waiters(out);

    if let Some(handshake) = process.ready() {
        for conversation in conversations.iter_mut().filter(|conversation| conversation.needs_agent()) {
            conversation.agent_ready(handshake, now, out);
        }
        return;
    }
    // One that is starting or ending is waited for.
    if process.exists() {
        return;
    }

    if workspace.is_stopping {
        let failure = Failure::new("the pod is stopping");
        process.fail_waiters(&failure, out);
        for conversation in conversations.iter_mut() {
            conversation.fail_waiters(&failure, out);
        }
    } else {
        process.launch(&workspace.settings.agent, out);
    }
}
