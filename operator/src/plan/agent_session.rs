//! An AgentSession: the conversation as its sidecar reports it, and the one sending of `spec.prompt`.

use kube::ResourceExt;
use ptyard_api::{
    AgentSession, AgentSessionPhase as Phase, AgentSessionStatus, PendingPermission, PromptStatus, RESTARTED_AT,
    TokenUsage, annotation, is_requested,
};
use ptyard_protocol::agent::{ConversationPhase, ConversationState, TurnStatus, stop_reason};
use ptyard_protocol::limits;
use ptyard_protocol::link::{ConversationReport, Converse, FirstPrompt, Order};

use super::{Plan, Site, new_id};
use crate::verdict::{Health, Verdict, reported_time};

/// Whether its prompt waits to be sent, which is worth waking the workspace for.
pub fn has_work(session: &AgentSession) -> bool {
    let status = session.status.clone().unwrap_or_default();
    session.spec.prompt.is_some()
        && (status.prompt.is_none() || is_requested(session, RESTARTED_AT, &status.restarted_at))
}

pub fn plan(session: &AgentSession, site: &Site<'_>, over_limit: bool) -> Plan<AgentSessionStatus> {
    let (before, uid) = (session.status.clone().unwrap_or_default(), session.uid().unwrap_or_default());
    let mut status = AgentSessionStatus {
        observed_generation: session.metadata.generation,
        turns: before.turns.or(Some(0)),
        ..before.clone()
    };
    let report = site.sidecar.and_then(|sidecar| sidecar.conversations.get(&uid));
    match report.filter(|_| site.pod_uid.is_some()) {
        Some(report) => absorb(&mut status, &report.state),
        None if site.pod_uid.is_none() || site.connected => status.pending_permissions.clear(),
        None => {}
    }
    follow_prompt(&mut status, report.map(|report| &**report), site);

    if status.prompt.as_ref().is_none_or(|prompt| prompt.stop_reason.is_some())
        && is_requested(session, RESTARTED_AT, &before.restarted_at)
    {
        (status.prompt, status.restarted_at) = (None, annotation(session, RESTARTED_AT).map(String::from));
    }
    let over_limit = over_limit && report.is_none();
    let unsent = session.spec.prompt.is_some() && status.prompt.is_none();
    let opening = site.opening(unsent);
    if let (true, false, Ok((pod_uid, boot_id))) = (unsent, over_limit || site.paused, opening.clone()) {
        status.prompt =
            Some(PromptStatus { id: format!("spec-{}", new_id()), boot_id, pod_uid, ..PromptStatus::default() });
    }

    let outcome = status.prompt.as_ref().and_then(outcome);
    let is_open = status.prompt.is_some() && outcome.is_none();
    let state = report.map(|report| &report.state);
    let (phase, verdict) = match (opening, state.map(|state| state.phase)) {
        _ if over_limit => {
            let message =
                format!("the workspace has {} older agent sessions, which is the limit", limits::CONVERSATIONS);
            (Phase::Pending, Verdict::stalled("TooManySessions", message))
        }
        (Err(resting), _) if site.resting => (Phase::Suspended, resting),
        (Err(obstacle), _) if obstacle.health == Health::Unknown => (before.phase.unwrap_or_default(), obstacle),
        (Err(obstacle), _) => (Phase::Pending, obstacle),
        (Ok(_), phase) if phase.is_none() || (unsent && !is_open) => {
            (Phase::Pending, Verdict::progressing("Starting", "opening the conversation"))
        }
        (Ok(_), Some(ConversationPhase::AwaitingPermission)) => (
            Phase::AwaitingPermission,
            Verdict::ready("AwaitingPermission", "a tool call waits for `ptyard agent approve` or `deny`"),
        ),
        (Ok(_), Some(phase)) if phase == ConversationPhase::Working || is_open => {
            (Phase::Working, Verdict::ready("Working", "a turn is running"))
        }
        (Ok(_), _) => match (status.last_stop_reason.as_deref(), state.and_then(|state| state.last_error.as_deref())) {
            (Some(reason), Some(error)) => (
                Phase::Idle,
                Verdict {
                    warning: true,
                    ..Verdict::ready("TurnFailed", format!("the last turn ended with {reason}: {error}"))
                },
            ),
            (Some(reason), None) => (Phase::Idle, Verdict::ready("Idle", format!("the last turn ended with {reason}"))),
            (None, _) => (Phase::Idle, Verdict::ready("Idle", "waiting for a prompt")),
        },
    };
    // A prompt that failed stays the last word until another turn has succeeded.
    let superseded = matches!(phase, Phase::Working | Phase::AwaitingPermission)
        || status.last_stop_reason.as_deref() == Some(stop_reason::END_TURN);
    let (phase, verdict) = match outcome.clone().filter(|outcome| outcome.health == Health::Stalled && !superseded) {
        Some(failed) => (if site.resting { phase } else { Phase::Failed }, failed),
        None => (phase, verdict),
    };
    status.phase = Some(phase);
    status.conditions = verdict.conditions(
        &before.conditions,
        outcome.as_ref().map(Verdict::finished),
        session.metadata.generation,
        site.now,
    );

    let asked = status.pending_permissions.iter().filter(|pending| !before.pending_permissions.contains(pending));
    let events = asked
        .map(|it| {
            Verdict::ready(
                "PermissionRequested",
                format!("the agent asks for permission {} of kind {}", it.id, it.kind),
            )
        })
        .collect();
    let prompt = status.prompt.clone().zip(session.spec.prompt.clone()).filter(|_| is_open);
    let prompt = prompt.map(|(PromptStatus { id, boot_id, .. }, text)| FirstPrompt { id, boot_id, text });
    let converse = Converse {
        uid,
        name: session.name_any(),
        working_dir: session.spec.working_dir.clone(),
        prompt,
        expect_prompt: unsent && !is_open,
    };
    Plan { status, verdict, order: (!over_limit).then_some(Order::Converse(converse)), events, again: None }
}

fn absorb(status: &mut AgentSessionStatus, state: &ConversationState) {
    let count = |tokens: u64| i64::try_from(tokens).unwrap_or(i64::MAX);
    let usage = state.usage;
    status.usage = Some(TokenUsage {
        input_tokens: count(usage.input_tokens),
        output_tokens: count(usage.output_tokens),
        total_tokens: count(usage.total_tokens),
        cost: usage.cost.map(|cost| cost.to_string()),
        partial: usage.partial.then_some(true),
    });
    (status.acp_session_id, status.turns) = (state.acp_session_id.clone(), Some(state.turns));
    status.last_progress_at = state.last_progress_ms.map(reported_time).or(status.last_progress_at.take());
    status.last_stop_reason = state.last_stop_reason.clone().or(status.last_stop_reason.take());
    let pending = state.pending_permissions.iter();
    status.pending_permissions = pending
        .map(|it| PendingPermission { id: it.id.clone(), kind: it.kind.clone(), since: reported_time(it.since_ms) })
        .collect();
}

/// Notes how the turn of `spec.prompt` ended. A volume's record can turn a loss into the result that the operator missed.
fn follow_prompt(status: &mut AgentSessionStatus, report: Option<&ConversationReport>, site: &Site<'_>) {
    let Some(prompt) = status
        .prompt
        .as_mut()
        .filter(|prompt| prompt.stop_reason.as_deref().is_none_or(|reason| reason == stop_reason::LOST))
    else {
        return;
    };
    match report
        .and_then(|report| report.first_turn.as_ref())
        .filter(|turn| turn.id == prompt.id && turn.status == TurnStatus::Completed)
    {
        Some(turn) => (prompt.stop_reason, prompt.error) = (turn.stop_reason.clone(), turn.error.clone()),
        None if prompt.stop_reason.is_none() && site.has_lost(Some(&prompt.pod_uid), Some(&prompt.boot_id)) => {
            prompt.error = Some(format!("{}; the prompt was not sent again", site.loss.1));
            prompt.stop_reason = Some(stop_reason::LOST.into());
            status.last_stop_reason.clone_from(&prompt.stop_reason);
        }
        None => {}
    }
}

fn outcome(prompt: &PromptStatus) -> Option<Verdict> {
    let error = prompt.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    Some(match prompt.stop_reason.as_deref()? {
        stop_reason::END_TURN => Verdict::ready("EndTurn", "the agent finished spec.prompt"),
        reason => Verdict::stalled("PromptFailed", format!("spec.prompt ended with {reason}{error}")),
    })
}
