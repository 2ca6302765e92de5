//! Runs a subcommand of `agent`. Those that are one call and one line of output are here in full.

use anyhow::Result;
use ptyard_client::{Client, Target};
use ptyard_protocol::agent::{AgentAnswer, CancelTurn, WaitTurn};
use serde_json::json;

use super::permissions::{self, Choice};
use super::{history, status, turn};
use crate::args::AgentCommand;
use crate::duration::millis;
use crate::exit::Exit;
use crate::output::Format;

pub async fn run(client: &Client, format: Format, command: AgentCommand) -> Result<Exit> {
    match command {
        AgentCommand::Status { target } => status::run(client, format, &target).await,
        AgentCommand::History(args) => history::run(client, format, args).await,
        AgentCommand::Wait { target, id, timeout } => {
            let request = WaitTurn { id, timeout_ms: millis(timeout) };
            let turn = client.conversation(&target.name).wait(&request).await?;
            turn::report(format, &turn)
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
            let output = client.agent(&target.workspace).log().await?;
            format.show(&json!({"output": output}), &output)
        }
    }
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
