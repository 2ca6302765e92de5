//! `prompt`: queues a turn, and shows it as it happens.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::TryStreamExt;
use ptyard_client::{Client, Conversation, Sourced, Target};
use ptyard_protocol::agent::{CancelTurn, Event, Permission, Prompt, Turn, TurnStatus, WaitTurn};
use ptyard_protocol::limits;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::permissions::{self, Choice};
use super::turn;
use crate::args::PromptArgs;
use crate::duration::millis;
use crate::exit::Exit;
use crate::input;
use crate::output::{Format, note, print};
use crate::transcript::Transcript;

pub async fn prompt(client: &Client, format: Format, args: PromptArgs) -> Result<Exit> {
    let request = Prompt { text: input::text_argument(&args.text)?, id: args.id };
    let conversation = client.ensure_conversation(&args.target, None).await?;
    let queued = conversation.prompt(&request).await?;

    if args.no_wait {
        return format.show(&queued, &format!("{}\n", queued.id));
    }
    if format == Format::Json {
        let result = wait(&conversation, &queued, args.timeout.unwrap_or(limits::TIMEOUT)).await?;
        return turn::report(format, result);
    }

    let mut view = TurnView::new(&conversation, &args.target, &queued);
    tokio::select! {
        shown = view.show() => shown?,
        () = tokio::time::sleep(args.timeout.unwrap_or_default()), if args.timeout.is_some() => {}
        _ = tokio::signal::ctrl_c() => {
            note("\n[cancelling the turn]");
            conversation.cancel(&CancelTurn { id: Some(queued.id.clone()) }).await?;
        }
    }
    print(view.transcript.finish())?;

    // The final message has been shown with the rest of the turn.
    let result = wait(&conversation, &queued, Duration::ZERO).await?;
    turn::report(format, result.map(|turn| Turn { message: None, ..turn }))
}

async fn wait(conversation: &Conversation, turn: &Turn, timeout: Duration) -> ptyard_client::Result<Sourced<Turn>> {
    let request = WaitTurn { id: Some(turn.id.clone()), timeout_ms: millis(Some(timeout)) };
    conversation.wait_sourced(&request).await
}

/// Prints one turn from the conversation's history. At a terminal it asks about permissions, unless someone else answers
/// first.
struct TurnView<'a> {
    conversation: &'a Conversation,
    target: &'a Target,
    turn: &'a Turn,
    transcript: Transcript,
    /// Until then, the history is that of the turns ahead in the queue.
    has_started: bool,
    /// Requests with no answer yet, oldest first. The user is asked about the first.
    pending: Vec<Permission>,
    is_interactive: bool,
}

impl<'a> TurnView<'a> {
    fn new(conversation: &'a Conversation, target: &'a Target, turn: &'a Turn) -> Self {
        Self {
            conversation,
            target,
            turn,
            transcript: Transcript::default(),
            has_started: false,
            pending: Vec::new(),
            is_interactive: std::io::stdin().is_terminal(),
        }
    }

    /// Returns when the turn has ended.
    async fn show(&mut self) -> Result<()> {
        let mut entries = self.conversation.follow(self.turn.seq);
        let mut replies = BufReader::new(tokio::io::stdin()).lines();

        loop {
            let asked_id = self.pending.first().map(|permission| permission.id.clone());

            tokio::select! {
                entry = entries.try_next() => {
                    let entry = entry?.context("the history ended")?;
                    if self.is_end(&entry.event) {
                        return Ok(());
                    }
                    self.show_event(&entry.event)?;

                    // The turn's end may be in a part of the history that is missing. A notice stands for that part.
                    if matches!(entry.event, Event::Notice { .. }) && self.has_ended_unseen(entry.seq).await? {
                        return Ok(());
                    }
                }
                reply = replies.next_line(), if self.is_interactive && asked_id.is_some() => match reply? {
                    Some(line) => self.answer_first(Choice::from_reply(&line)).await,
                    None => self.is_interactive = false,
                },
            }

            if let Some(first) = self.pending.first()
                && Some(&first.id) != asked_id.as_ref()
            {
                self.ask_about(&first.id).await;
            }
        }
    }

    async fn has_ended_unseen(&self, after: u64) -> Result<bool> {
        let turn = wait(self.conversation, self.turn, Duration::ZERO).await?;
        if turn.value.status != TurnStatus::Completed {
            return Ok(false);
        }

        let mut pages = self.conversation.pages(after);
        while let Some(page) = pages.try_next().await? {
            if page.value.iter().any(|entry| self.is_end(&entry.event)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_end(&self, event: &Event) -> bool {
        matches!(event, Event::TurnEnded { turn, .. } if *turn == self.turn.id)
    }

    fn show_event(&mut self, event: &Event) -> Result<()> {
        if matches!(event, Event::TurnStarted { turn } if *turn == self.turn.id) {
            self.has_started = true;
        }
        if !self.has_started {
            return Ok(());
        }

        match event {
            // Another caller's prompt can be queued, or cancelled, during this turn.
            Event::Prompt { .. } | Event::TurnEnded { .. } => return Ok(()),
            Event::PermissionRequested { permission } => self.pending.push(permission.clone()),
            Event::PermissionAnswered { id, .. } => self.pending.retain(|permission| permission.id != *id),
            _ => {}
        }
        print(self.transcript.render(event))?;
        Ok(())
    }

    async fn ask_about(&self, id: &str) {
        // The policy answers in the same instant, and a replayed request was answered long ago.
        if let Ok(state) = self.conversation.status().await
            && !state.pending_permissions.iter().any(|permission| permission.id == id)
        {
            return;
        }

        if self.is_interactive {
            note(format!("Allow {id}? [y/N]"));
        } else {
            note(format!("[waiting for `ptyard agent approve {} {id}`, or deny]", self.target));
        }
    }

    /// Someone else may have answered meanwhile, so a refusal does not end the command.
    async fn answer_first(&mut self, choice: Choice) {
        let permission = self.pending.remove(0);
        if let Err(error) = permissions::decide(self.conversation, &permission, choice).await {
            note(error.to_string());
        }
    }
}
