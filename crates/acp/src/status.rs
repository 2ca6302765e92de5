//! A conversation's state as routes and the operator are told it.

use ptyard_protocol::agent::{ConversationPhase, ConversationState, Permission, Turn};
use ptyard_protocol::link::ConversationReport;
use ptyard_protocol::records::ConversationRecords;

use crate::ids::ConversationId;
use crate::permission_request::PermissionRequest;
use crate::permissions::Permissions;
use crate::record::Record;
use crate::turns::Turns;

pub(crate) fn status(record: &Record, turns: &Turns, permissions: &Permissions) -> ConversationState {
    state(record, turns, permissions.pending().map(|request| request.permission().clone()).collect())
}

/// For the operator, without what the agent said or wants to do.
pub(crate) fn report(
    id: &ConversationId,
    record: &Record,
    turns: &Turns,
    permissions: &Permissions,
) -> ConversationReport {
    let summary = |request: &PermissionRequest| {
        let Permission { id, kind, since_ms, .. } = request.permission();
        Permission { id: id.clone(), kind: kind.clone(), since_ms: *since_ms, ..Permission::default() }
    };
    ConversationReport {
        uid: id.as_str().into(),
        name: record.name.clone(),
        workspace_uid: record.workspace_uid.clone(),
        state: state(record, turns, permissions.pending().map(summary).collect()),
        first_turn: record.first_turn.clone().map(|turn| Turn { stderr: None, ..turn }),
    }
}

/// For the archive. The turn of `spec.prompt` is among the turns, however old it is.
pub(crate) fn records(record: &Record, turns: &Turns, permissions: &Permissions) -> ConversationRecords {
    let first = record.first_turn.iter().filter(|first| record.turns.iter().all(|turn| turn.id != first.id));
    ConversationRecords {
        state: status(record, turns, permissions),
        turns: first.chain(&record.turns).cloned().collect(),
    }
}

fn state(record: &Record, turns: &Turns, pending_permissions: Vec<Permission>) -> ConversationState {
    let phase = if !pending_permissions.is_empty() {
        ConversationPhase::AwaitingPermission
    } else if turns.is_idle() {
        ConversationPhase::Idle
    } else {
        ConversationPhase::Working
    };
    ConversationState {
        phase,
        acp_session_id: record.acp_session_id.clone(),
        turns: record.ended_turns,
        queued: turns.queued() as u32,
        usage: record.usage,
        last_progress_ms: record.last_progress_ms,
        last_stop_reason: record.last_stop_reason.clone(),
        last_error: record.last_error.clone(),
        pending_permissions,
    }
}
