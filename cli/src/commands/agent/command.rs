//! Runs a subcommand of `agent`. Those that are one call and one line of output are here in full.

use std::time::Instant;

use anyhow::Result;
use ptyard_client::{Client, Target};
use ptyard_protocol::agent::{AgentAnswer, CancelTurn, InterruptCommand, WaitTurn};
use serde_json::json;

use super::permissions::{self, Choice};
use super::{history, status, turn, watch};
use crate::args::AgentCommand;
use crate::duration::millis;
use crate::exit::Exit;
use crate::output::Format;
use crate::source;

pub async fn run(client: &Client, format: Format, command: AgentCommand) -> Result<Exit> {
    match command {
        AgentCommand::Status { target } => status::run(client, format, &target).await,
        AgentCommand::History(args) => history::run(client, format, args).await,
        AgentCommand::Watch { target, no_follow } => watch::run(client, format, &target, !no_follow).await,
        AgentCommand::Interrupt { target, id } => {
            let ended = client.conversation(&target.name).interrupt(&InterruptCommand { id }).await?;
            format.confirm(&ended, format!("interrupted: {}", ended.command))
        }
        AgentCommand::Wait { target, id, timeout } => {
            wait(client, format, &target, WaitTurn { id, timeout_ms: millis(timeout) }).await
        }
        AgentCommand::Cancel { target, id } => cancel(client, format, &target, id).await,
        AgentCommand::Approve(args) => permissions::run(client, format, args, Choice::Approve).await,
        AgentCommand::Deny(args) => permissions::run(client, format, args, Choice::Deny).await,
        AgentCommand::Start { target } => {
            let if_needed = false;
            let answer = client.agent(&target.workspace).start(if_needed).await?;
            report_process(format, &answer)
        }
        AgentCommand::Stop { target } => {
            let answer = client.agent(&target.workspace).stop().await?;
            report_process(format, &answer)
        }
        AgentCommand::Restart { target } => {
            let answer = client.agent(&target.workspace).restart().await?;
            report_process(format, &answer)
        }
        AgentCommand::Logs { target } => {
            let output = client.agent(&target.workspace).log_sourced().await?;
            source::show(format, output.with(json!({"output": output.value})), &output.value)
        }
    }
}

async fn wait(client: &Client, format: Format, target: &Target, request: WaitTurn) -> Result<Exit> {
    let started = Instant::now();

    let turn = match client.conversation(&target.name).wait_sourced(&request).await {
        // The view role may not call `exec`, and can read the same from the history.
        Err(error) if error.code() == Some(403) => {
            let spent_ms = started.elapsed().as_millis() as u64;
            let timeout_ms = request.timeout_ms.map(|timeout_ms| timeout_ms.saturating_sub(spent_ms));
            client.wait_for_turn_in_history(&target.name, &WaitTurn { timeout_ms, ..request }).await?
        }
        answer => answer?,
    };
    turn::report(format, turn)
}

async fn cancel(client: &Client, format: Format, target: &Target, id: Option<String>) -> Result<Exit> {
    let state = client.conversation(&target.name).cancel(&CancelTurn { id }).await?;

    let stop_reason = state.last_stop_reason.as_deref().unwrap_or("nothing");
    format.confirm(&state, format!("{target} is {:?}; its last turn ended with {stop_reason}", state.phase))
}

fn report_process(format: Format, answer: &AgentAnswer) -> Result<Exit> {
    let phase = format!("{:?}", answer.state.phase).to_lowercase();
    let pid = answer.state.pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default();
    format.confirm(answer, format!("the agent is {phase}{pid}"))
}
