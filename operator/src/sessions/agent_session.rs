//! An AgentSession: the conversation as its sidecar reports it, and the one sending of `spec.prompt`.

use kube::ResourceExt;
use ptyard_api::{
    AgentSession, AgentSessionPhase as Phase, AgentSessionStatus, PendingPermission, PromptStatus, RESTARTED_AT,
    Reason, TokenUsage, annotation, is_requested,
};
use ptyard_protocol::agent::{ConversationPhase, ConversationState, Permission, TurnStatus, Usage};
use ptyard_protocol::limits;
use ptyard_protocol::link::{ConversationReport, Converse, FirstPrompt, Order};

use super::child_plan::ChildPlan;
use super::workspace_view::{Availability, WorkspaceView};
use crate::clock;
use crate::stop_reason::StopReason;
use crate::verdict::{Health, Verdict};

/// How far `spec.prompt` has come.
#[derive(Debug, Clone, PartialEq)]
enum Prompt {
    NotGiven,
    Unsent,
    Sent(FirstPrompt),
    Ended(Verdict),
}

struct Summary {
    phase: Phase,
    verdict: Verdict,
}

/// Whether its prompt waits to be sent, which is worth waking the workspace for.
pub fn has_work(session: &AgentSession) -> bool {
    let was_sent = session.status.as_ref().is_some_and(|status| status.prompt.is_some());
    session.spec.prompt.is_some() && (!was_sent || is_restart_requested(session))
}

fn is_restart_requested(session: &AgentSession) -> bool {
    let echoed = session.status.as_ref().and_then(|status| status.restarted_at.clone());
    is_requested(session, RESTARTED_AT, &echoed)
}

/// `older` is how many AgentSessions of the workspace were created before this one.
pub fn plan(session: &AgentSession, view: &WorkspaceView<'_>, older: usize) -> ChildPlan<AgentSessionStatus> {
    let before = session.status.clone().unwrap_or_default();
    let generation = session.metadata.generation;
    let uid = session.uid().unwrap_or_default();
    let report = view.sidecar.and_then(|sidecar| sidecar.conversations.get(&uid)).map(AsRef::as_ref);
    let over_limit = older >= limits::CONVERSATIONS && report.is_none();

    let mut status = before.clone();
    status.observed_generation = generation;
    status.turns.get_or_insert(0);
    match report {
        Some(report) if view.pod_uid.is_some() => note_conversation(&mut status, &report.state),
        // Behind a broken link, the requests may well be waiting still.
        None if view.pod_uid.is_some() && !view.connected => {}
        _ => status.pending_permissions.clear(),
    }
    note_end_of_prompt(&mut status, report, view);

    let is_under_way = status.prompt.as_ref().is_some_and(|prompt| prompt.stop_reason.is_none());
    if is_restart_requested(session) && !is_under_way {
        status.prompt = None;
        status.restarted_at = annotation(session, RESTARTED_AT).map(String::from);
    }
    if progress_of(session, &status) == Prompt::Unsent && !over_limit {
        status.prompt = assign_prompt(&uid, view);
    }
    let prompt = progress_of(session, &status);

    let summary = if over_limit { too_many() } else { summarize(&status, &prompt, report, view) };
    let Summary { phase, verdict } = prefer_failed_prompt(summary, &status, &prompt, view);
    let finished = match &prompt {
        Prompt::Ended(outcome) => Some(outcome.finished()),
        _ => None,
    };
    status.phase = Some(phase);
    status.conditions = verdict.conditions(&before.conditions, finished, generation, &view.now.stored());

    let events = new_permission_requests(&before, &status);
    let order = if over_limit { None } else { Some(converse(session, prompt)) };
    ChildPlan { status, verdict, order, events, retry: None }
}

fn note_conversation(status: &mut AgentSessionStatus, state: &ConversationState) {
    status.acp_session_id = state.acp_session_id.clone();
    status.turns = Some(state.turns);
    status.usage = Some(token_usage(&state.usage));
    status.pending_permissions = state.pending_permissions.iter().map(pending_permission).collect();
    if let Some(milliseconds) = state.last_progress_ms {
        status.last_progress_at = Some(clock::reported(milliseconds));
    }
    if state.last_stop_reason.is_some() {
        status.last_stop_reason = state.last_stop_reason.clone();
    }
}

fn token_usage(usage: &Usage) -> TokenUsage {
    let count = |tokens: u64| i64::try_from(tokens).unwrap_or(i64::MAX);
    TokenUsage {
        input_tokens: count(usage.input_tokens),
        output_tokens: count(usage.output_tokens),
        total_tokens: count(usage.total_tokens),
        cost: usage.cost.map(|cost| cost.to_string()),
        partial: usage.partial.then_some(true),
    }
}

fn pending_permission(permission: &Permission) -> PendingPermission {
    PendingPermission {
        id: permission.id.clone(),
        kind: permission.kind.clone(),
        since: clock::reported(permission.since_ms),
    }
}

/// A volume's record can turn a loss into the result that the operator missed. Any other result is final.
fn note_end_of_prompt(status: &mut AgentSessionStatus, report: Option<&ConversationReport>, view: &WorkspaceView<'_>) {
    let Some(prompt) = &mut status.prompt else { return };
    let known = StopReason::read(&prompt.stop_reason);
    if known.is_some_and(|reason| reason != StopReason::Lost) {
        return;
    }

    let reported = report.and_then(|report| report.first_turn.as_ref());
    let ended = reported.filter(|turn| turn.id == prompt.id && turn.status == TurnStatus::Completed);
    let has_lost = view.has_lost(Some(&prompt.pod_uid), Some(&prompt.boot_id));
    // A sidecar knows that it was stopped, and only the operator knows why.
    let went_with_sidecar = ended.is_some_and(|turn| StopReason::read(&turn.stop_reason) == Some(StopReason::Lost))
        && (has_lost || view.is_stopping);

    if let Some(turn) = ended
        && !went_with_sidecar
    {
        prompt.stop_reason = turn.stop_reason.clone();
        prompt.error = turn.error.clone();
    } else if known.is_none() && (has_lost || went_with_sidecar) {
        prompt.stop_reason = Some(StopReason::Lost.to_string());
        prompt.error = Some(format!("{}; the prompt was not sent again", view.loss.message));
        status.last_stop_reason = prompt.stop_reason.clone();
    }
}

/// Names the turn and the one boot that may run it, if there is such a boot.
fn assign_prompt(uid: &str, view: &WorkspaceView<'_>) -> Option<PromptStatus> {
    if view.availability == Availability::AskedToSleep {
        return None;
    }
    let destination = view.destination_for_prompt().ok()?;
    Some(PromptStatus {
        id: format!("spec-{}", view.seed.id(uid)),
        boot_id: destination.boot_id,
        pod_uid: destination.pod_uid,
        ..PromptStatus::default()
    })
}

fn progress_of(session: &AgentSession, status: &AgentSessionStatus) -> Prompt {
    let Some(text) = &session.spec.prompt else { return Prompt::NotGiven };
    let Some(prompt) = &status.prompt else { return Prompt::Unsent };
    let Some(stop_reason) = &prompt.stop_reason else {
        return Prompt::Sent(FirstPrompt {
            id: prompt.id.clone(),
            boot_id: prompt.boot_id.clone(),
            text: text.clone(),
        });
    };

    if StopReason::read(&prompt.stop_reason) == Some(StopReason::EndTurn) {
        return Prompt::Ended(Verdict::ready(Reason::EndTurn, "the agent finished spec.prompt"));
    }
    let detail = prompt.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    Prompt::Ended(Verdict::stalled(Reason::PromptFailed, format!("spec.prompt ended with {stop_reason}{detail}")))
}

fn too_many() -> Summary {
    let message = format!("the workspace has {} older agent sessions, which is the limit", limits::CONVERSATIONS);
    Summary { phase: Phase::Pending, verdict: Verdict::stalled(Reason::TooManySessions, message) }
}

fn summarize(
    status: &AgentSessionStatus,
    prompt: &Prompt,
    report: Option<&ConversationReport>,
    view: &WorkspaceView<'_>,
) -> Summary {
    let destination = if *prompt == Prompt::Unsent { view.destination_for_prompt() } else { view.destination() };
    if let Err(verdict) = destination {
        let phase = match verdict.health {
            _ if view.is_inactive() => Phase::Suspended,
            Health::Unknown => status.phase.unwrap_or_default(),
            _ => Phase::Pending,
        };
        return Summary { phase, verdict };
    }

    let state = match report {
        Some(report) if *prompt != Prompt::Unsent => &report.state,
        _ => {
            let verdict = Verdict::progressing(Reason::Starting, "opening the conversation");
            return Summary { phase: Phase::Pending, verdict };
        }
    };
    if state.phase == ConversationPhase::AwaitingPermission {
        let message = "a tool call waits for `ptyard agent approve` or `deny`";
        Summary { phase: Phase::AwaitingPermission, verdict: Verdict::ready(Reason::AwaitingPermission, message) }
    } else if state.phase == ConversationPhase::Working || matches!(prompt, Prompt::Sent(_)) {
        Summary { phase: Phase::Working, verdict: Verdict::ready(Reason::Working, "a turn is running") }
    } else {
        Summary { phase: Phase::Idle, verdict: last_turn(status, state) }
    }
}

fn last_turn(status: &AgentSessionStatus, state: &ConversationState) -> Verdict {
    match (&status.last_stop_reason, &state.last_error) {
        (Some(reason), Some(error)) => {
            let failed = Verdict::ready(Reason::TurnFailed, format!("the last turn ended with {reason}: {error}"));
            Verdict { warning: true, ..failed }
        }
        (Some(reason), None) => Verdict::ready(Reason::Idle, format!("the last turn ended with {reason}")),
        (None, _) => Verdict::ready(Reason::Idle, "waiting for a prompt"),
    }
}

/// A prompt that failed stays the verdict until another turn is running or has succeeded.
fn prefer_failed_prompt(
    summary: Summary,
    status: &AgentSessionStatus,
    prompt: &Prompt,
    view: &WorkspaceView<'_>,
) -> Summary {
    let is_superseded = matches!(summary.phase, Phase::Working | Phase::AwaitingPermission)
        || StopReason::read(&status.last_stop_reason) == Some(StopReason::EndTurn);
    match prompt {
        Prompt::Ended(failed) if failed.health == Health::Stalled && !is_superseded => {
            let phase = if view.is_inactive() { summary.phase } else { Phase::Failed };
            Summary { phase, verdict: failed.clone() }
        }
        _ => summary,
    }
}

fn new_permission_requests(before: &AgentSessionStatus, status: &AgentSessionStatus) -> Vec<Verdict> {
    let mut events = Vec::new();
    for request in &status.pending_permissions {
        if !before.pending_permissions.contains(request) {
            let message = format!("the agent asks for permission {} of kind {}", request.id, request.kind);
            events.push(Verdict::ready(Reason::PermissionRequested, message));
        }
    }
    events
}

/// Has a sidecar open the conversation's records, and start nothing.
pub fn recall(session: &AgentSession) -> Order {
    converse(session, Prompt::NotGiven)
}

fn converse(session: &AgentSession, prompt: Prompt) -> Order {
    Order::Converse(Converse {
        uid: session.uid().unwrap_or_default(),
        name: session.name_any(),
        working_dir: session.spec.working_dir.clone(),
        expect_prompt: prompt == Prompt::Unsent,
        prompt: match prompt {
            Prompt::Sent(prompt) => Some(prompt),
            _ => None,
        },
    })
}
