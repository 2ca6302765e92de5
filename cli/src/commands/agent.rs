//! `prompt` and `agent …`.

use std::io::IsTerminal;

use anyhow::{Context, bail};
use futures::TryStreamExt;
use ptyard_api::Workspace;
use ptyard_client::{Conversation, Error, Target};
use ptyard_protocol::agent::{
    self, AgentAnswer, CancelTurn, Decision, Entry, Event, Permission, Turn, TurnStatus, WaitTurn, stop_reason,
};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{Done, Session};
use crate::args::{Agent, Decide, Prompt};
use crate::output::{self, CANCELLED, FAILED, TIMED_OUT, ago, millis, note, print};
use crate::transcript::{self, Transcript};

fn exit_code(turn: &Turn) -> u8 {
    match turn.stop_reason.as_deref() {
        Some(stop_reason::END_TURN) => 0,
        Some(stop_reason::CANCELLED) => CANCELLED,
        Some(stop_reason::TIMEOUT) | None => TIMED_OUT,
        Some(stop_reason::LOST) => FAILED,
        Some(_) => 1,
    }
}

async fn decide(
    conversation: &Conversation,
    permission: &Permission,
    allow: bool,
) -> anyhow::Result<agent::ConversationState> {
    let option =
        permission.option(allow).context("the agent offers no such answer; `ptyard agent cancel` ends the turn")?;
    Ok(conversation.decide(&Decision { id: permission.id.clone(), option_id: option.option_id.clone() }).await?)
}

/// Prints a turn as it happens. At a terminal, it asks about permissions, unless someone else answers first.
async fn show_turn(
    conversation: &Conversation,
    turn: &Turn,
    target: &Target,
    transcript: &mut Transcript,
) -> anyhow::Result<()> {
    let (mut entries, mut keys) = (conversation.follow(turn.seq), BufReader::new(tokio::io::stdin()).lines());
    let (mut inside, mut asking, mut interactive) = (false, Vec::<Permission>::new(), std::io::stdin().is_terminal());
    loop {
        let asked = asking.first().map(|permission| permission.id.clone());
        tokio::select! {
            entry = entries.try_next() => {
                let event = entry?.context("the history ended")?.event;
                let is_own_end = matches!(&event, Event::TurnEnded { turn: id, .. } if *id == turn.id);
                inside |= matches!(&event, Event::TurnStarted { turn: id } if *id == turn.id);
                match &event {
                    _ if is_own_end => return Ok(()),
                    // Another caller's prompt can be queued, or cancelled, during this turn.
                    Event::Prompt { .. } | Event::TurnEnded { .. } => continue,
                    _ if !inside => continue,
                    Event::PermissionRequested { permission } => asking.push(permission.clone()),
                    Event::PermissionAnswered { id, .. } => asking.retain(|permission| permission.id != *id),
                    _ => {}
                }
                print(transcript.render(&event))?;
            }
            line = keys.next_line(), if interactive && asked.is_some() => match line? {
                Some(line) => {
                    let allow = ["y", "yes"].contains(&line.trim().to_lowercase().as_str());
                    decide(conversation, &asking.remove(0), allow).await.map_or_else(|error| note(error.to_string()), drop);
                }
                None => interactive = false,
            },
        }
        let Some(next) = asking.first().filter(|next| Some(&next.id) != asked.as_ref()) else { continue };
        // The policy answers in the same instant, and a replayed request was answered long ago.
        if !conversation
            .status()
            .await
            .is_ok_and(|state| state.pending_permissions.iter().all(|pending| pending.id != next.id))
        {
            note(if interactive {
                format!("Allow {}? [y/N]", next.id)
            } else {
                format!("[waiting for `ptyard agent approve {target} {}`, or deny]", next.id)
            });
        }
    }
}

impl Session {
    pub(super) async fn prompt(&self, Prompt { target, text, id, no_wait, timeout }: Prompt) -> Done {
        let request = agent::Prompt { text: output::text_argument(text)?, id };
        let conversation = self.client.ensure_conversation(&target, None).await?;
        let turn = conversation.prompt(&request).await?;
        if no_wait {
            return self.present(&turn, &format!("{}\n", turn.id));
        }
        let mut wait = WaitTurn {
            id: Some(turn.id.clone()),
            timeout_ms: millis(timeout.or(Some(ptyard_protocol::limits::TIMEOUT))),
        };
        if self.json {
            return self.conclude_turn(conversation.wait(&wait).await?);
        }
        let mut transcript = Transcript::default();
        tokio::select! {
            shown = show_turn(&conversation, &turn, &target, &mut transcript) => shown?,
            () = tokio::time::sleep(timeout.unwrap_or_default()), if timeout.is_some() => {}
            _ = tokio::signal::ctrl_c() => {
                note("\n[cancelling the turn]");
                conversation.cancel(&CancelTurn { id: wait.id.clone() }).await?;
            }
        }
        print(transcript.end_line())?;
        wait.timeout_ms = Some(0);
        self.conclude_turn(Turn { message: None, ..conversation.wait(&wait).await? })
    }

    fn conclude_turn(&self, turn: Turn) -> Done {
        let message = turn
            .message
            .as_ref()
            .filter(|message| !message.is_empty())
            .map(|message| format!("{}\n", message.trim_end()));
        self.present(&turn, &message.unwrap_or_default())?;
        if !self.json {
            let state = turn.stop_reason.as_deref().unwrap_or(if turn.status == TurnStatus::Queued {
                "still queued"
            } else {
                "still running"
            });
            note(format!(
                "[turn {} | {state}{}]",
                turn.id,
                turn.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default()
            ));
            turn.stderr.iter().for_each(|stderr| note(format!("the agent's stderr ends:\n{stderr}")));
        }
        Ok(exit_code(&turn))
    }

    pub(super) async fn agent(&self, command: Agent) -> Done {
        let conversation = |target: &Target| self.client.conversation(&target.name);
        let process = |target: &Target| self.client.agent(&target.workspace);
        let report = |answer: AgentAnswer| {
            let pid = answer.state.pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default();
            self.conclude(&answer, format!("the agent is {}{pid}", format!("{:?}", answer.state.phase).to_lowercase()))
        };
        match command {
            Agent::Status { target } => self.agent_status(&target).await,
            Agent::History { target, follow, after } => self.history(&conversation(&target), follow, after).await,
            Agent::Wait { target, id, timeout } => {
                self.conclude_turn(conversation(&target).wait(&WaitTurn { id, timeout_ms: millis(timeout) }).await?)
            }
            Agent::Cancel { target, id } => {
                let state = conversation(&target).cancel(&CancelTurn { id }).await?;
                self.conclude(
                    &state,
                    format!(
                        "{target} is {:?}; its last turn ended with {}",
                        state.phase,
                        state.last_stop_reason.as_deref().unwrap_or("nothing")
                    ),
                )
            }
            Agent::Approve(request) => self.answer(request, true).await,
            Agent::Deny(request) => self.answer(request, false).await,
            Agent::Start { target } => report(process(&target).start(false).await?),
            Agent::Stop { target } => report(process(&target).stop().await?),
            Agent::Restart { target } => report(process(&target).restart().await?),
            Agent::Logs { target } => {
                let output = process(&target).log().await?;
                self.present(&json!({"output": output}), &output)
            }
        }
    }

    async fn answer(&self, Decide { target, id }: Decide, allow: bool) -> Done {
        let conversation = self.client.conversation(&target.name);
        let mut pending = conversation.status().await?.pending_permissions;
        pending.retain(|permission| id.as_ref().is_none_or(|id| permission.id == *id));
        match &pending[..] {
            [] => bail!(
                "no such permission request is pending in {target}; `ptyard agent history {target}` says who answered"
            ),
            [only] => self.conclude(
                &decide(&conversation, only, allow).await?,
                format!("{} {} ({})", if allow { "approved" } else { "denied" }, only.id, only.kind),
            ),
            several => bail!(
                "several requests are pending; name one:\n{}",
                several.iter().map(transcript::request).collect::<String>().trim_end()
            ),
        }
    }

    async fn agent_status(&self, target: &Target) -> Done {
        let state = match self.client.conversation(&target.name).status().await {
            Err(error) if error.code() == Some(404) && !target.is_nested() => None,
            state => Some(state?),
        };
        let workspace = async { Ok::<_, Error>(self.client.api::<Workspace>()?.get(&target.workspace).await?) }.await;
        let process = match workspace {
            Err(error) if state.is_none() => return Err(error.into()),
            workspace => workspace.ok().and_then(|workspace| workspace.status?.agent),
        };
        let mut text = process.as_ref().map_or("agent: no pod\n".into(), |it| {
            let details = [it.pid.map(|pid| format!(", pid {pid}")), it.exit_code.map(|code| format!(", exit {code}"))];
            format!(
                "agent: {}{}, {} restarts\n",
                it.phase,
                details.into_iter().flatten().collect::<String>(),
                it.restarts
            )
        });
        if let Some(state) = &state {
            let at_least = if state.usage.partial { "at least " } else { "" };
            let cost = state.usage.cost.map(|cost| format!(", ${cost}")).unwrap_or_default();
            text += &format!(
                "conversation: {:?}, {} turns, {} queued, {at_least}{} tokens{cost}\n",
                state.phase, state.turns, state.queued, state.usage.total_tokens
            );
            text.extend(state.last_progress_ms.map(|at| format!("last progress: {} ago\n", ago(at))));
            text.extend(
                state
                    .last_stop_reason
                    .iter()
                    .map(|reason| format!("last stop: {reason} {}\n", state.last_error.as_deref().unwrap_or_default())),
            );
            text.extend(state.pending_permissions.iter().map(transcript::request));
        }
        let mut answer = state.map_or_else(|| json!({}), |state| json!(state));
        answer["agent"] = json!(process);
        self.present(&answer, &text)
    }

    /// As JSON, it is one document, or with `follow` one entry a line.
    async fn history(&self, conversation: &Conversation, follow: bool, mut after: u64) -> Done {
        let (mut transcript, mut all, mut position, mut more) = (Transcript::default(), Vec::new(), after, true);
        let mut show = |entry: Entry| {
            if entry.seq > after + 1 {
                note(format!("[entries {} to {} are no longer kept]", after + 1, entry.seq - 1));
            }
            after = entry.seq;
            match (self.json, follow) {
                (true, true) => print(json!(entry).to_string() + "\n")?,
                (true, false) => all.push(entry),
                (false, _) => print(transcript.render(&entry.event))?,
            }
            anyhow::Ok(after)
        };
        while more {
            let page = conversation.history(position, None).await?;
            more = page.more;
            position = page.entries.into_iter().try_fold(position, |_, entry| show(entry))?;
        }
        let mut entries = conversation.follow(position);
        while follow && let Some(entry) = entries.try_next().await? {
            show(entry)?;
        }
        self.present(&json!({"entries": all}), transcript.end_line())
    }
}
