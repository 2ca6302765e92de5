//! `agent status`: the agent process from the Workspace's status, and a conversation's state from the sidecar
//! or the archive.
//!
//! Either is enough. A workspace may have no conversation yet, and a user of the gateway endpoint no kubeconfig.

use anyhow::Result;
use ptyard_api::{AgentStatus, Workspace};
use ptyard_client::{Client, Sourced, Target};
use ptyard_protocol::agent::{ConversationState, Usage};
use serde_json::json;

use crate::exit::Exit;
use crate::output::Format;
use crate::{duration, source, transcript};

pub async fn run(client: &Client, format: Format, target: &Target) -> Result<Exit> {
    let conversation = match client.conversation(&target.name).status_sourced().await {
        Ok(state) => Some(state),
        Err(error) if error.code() == Some(404) && !target.is_nested() => None,
        Err(error) => return Err(error.into()),
    };
    let process = match read_process(client, &target.workspace).await {
        Ok(process) => process,
        Err(_) if conversation.is_some() => None,
        Err(error) => return Err(error.into()),
    };

    let mut text = describe_process(process.as_ref());
    let mut answer = Sourced::<()>::default().with(json!({}));
    if let Some(state) = &conversation {
        text += &describe_conversation(&state.value);
        answer = state.with(json!(state.value));
    }
    answer.value["agent"] = json!(process);

    source::show(format, answer, &text)
}

async fn read_process(client: &Client, workspace: &str) -> ptyard_client::Result<Option<AgentStatus>> {
    let workspace = client.api::<Workspace>()?.get(workspace).await?;
    Ok(workspace.status.and_then(|status| status.agent))
}

fn describe_process(process: Option<&AgentStatus>) -> String {
    let Some(process) = process else { return "agent: no pod\n".into() };

    let pid = process.pid.map(|pid| format!(", pid {pid}")).unwrap_or_default();
    let exit = process.exit_code.map(|code| format!(", exit {code}")).unwrap_or_default();
    format!("agent: {}{pid}{exit}, {} restarts\n", process.phase, process.restarts)
}

fn describe_conversation(state: &ConversationState) -> String {
    let usage = describe_usage(&state.usage);
    let mut text =
        format!("conversation: {:?}, {} turns, {} queued, {usage}\n", state.phase, state.turns, state.queued);

    if let Some(moment) = state.last_progress_ms {
        text += &format!("last progress: {} ago\n", duration::since(moment));
    }
    if let Some(stop_reason) = &state.last_stop_reason {
        let error = state.last_error.as_deref().unwrap_or_default();
        text += &format!("last stop: {stop_reason} {error}\n");
    }
    for permission in &state.pending_permissions {
        text += &transcript::permission_request(permission);
    }
    text
}

fn describe_usage(usage: &Usage) -> String {
    let at_least = if usage.partial { "at least " } else { "" };
    let cost = usage.cost.map(|cost| format!(", ${cost}")).unwrap_or_default();
    format!("{at_least}{} tokens{cost}", usage.total_tokens)
}
