//! Taking turns: opening the session in the current agent process, prompting it, and stopping it when it must.

use std::sync::Arc;
use std::time::Duration;

use ptyard_acp::usage::{self, CostMeter};
use ptyard_protocol::agent::{Event, TurnStatus, Usage, stop_reason};
use ptyard_protocol::link::SetupPhase;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::conversation::{Conversation, Ending, Queued, Running};
use super::peer::{Failure, Peer};
use super::process::START_TIMEOUT;
use super::rpc;

/// How long an agent gets to act on a cancel before its process is replaced.
const CANCEL_GRACE: Duration = Duration::from_secs(5);

impl Conversation {
    /// Works through the queue, one turn at a time: opencode would merge a second prompt into the first.
    pub async fn work(self: Arc<Self>) {
        let _awake = self.host.hold();
        while let Some(turn) = self.next_turn() {
            let id = turn.id.clone();
            let ending = self.take(turn).await.unwrap_or_else(Ending::from);
            let state = &mut *self.lock();
            // An agent may answer a cancel with `end_turn`, so our own reason wins.
            let abort = state.running.as_ref().and_then(|running| running.abort.clone());
            self.end(state, &id, abort.unwrap_or(ending));
        }
    }

    fn next_turn(&self) -> Option<Queued> {
        let state = &mut *self.lock();
        let turn = state.queue.pop_front();
        state.working = turn.is_some();
        let id = turn.as_ref()?.id.clone();
        state.record.turns.iter_mut().filter(|turn| turn.id == id).for_each(|turn| turn.status = TurnStatus::Running);
        state.record.last_progress_ms = Some(crate::now_ms());
        state.running = Some(Running { id: id.clone(), abort: None });
        let _ = self.log(state, Event::TurnStarted { turn: id });
        self.commit(state);
        turn
    }

    async fn take(self: &Arc<Self>, turn: Queued) -> Result<Ending, Failure> {
        let prepare = async {
            self.host.until(|| (self.host.setup().phase == SetupPhase::Done).then_some(())).await;
            self.process.outgrown().await;
            let (peer, session_id) = self.session().await?;
            let before = self.running_total(&peer, &session_id).await;
            {
                let state = &mut *self.lock();
                state.record.prompted = true;
                self.commit(state);
            }
            // The turn's id is on the volume before the agent can act, so a retry after a crash sends nothing.
            self.flushed().await.map_err(|error| format!("cannot record the turn on the volume: {error}"))?;
            Ok::<_, Failure>((peer, session_id, before))
        };
        let must_stop = self.must_stop();
        tokio::pin!(must_stop);
        let (peer, session_id, before) = tokio::select! {
            biased;
            ending = &mut must_stop => return Ok(ending),
            opened = prepare => opened?,
        };

        peer.turns.send_modify(|turns| *turns += 1);
        let response = peer.call("session/prompt", rpc::with(turn.params, "sessionId", session_id.as_str()), |_| {});
        tokio::pin!(response);
        let mut interrupted = false;
        let answered = tokio::select! {
            response = &mut response => Some(response),
            _ = must_stop => {
                interrupted = true;
                peer.send(&rpc::notification("session/cancel", json!({"sessionId": session_id})));
                self.withdraw_permissions(&mut self.lock());
                timeout(CANCEL_GRACE, response).await.ok()
            }
        };
        let after = self.running_total(&peer, &session_id).await;
        let mut used = match (before, after, &answered) {
            (Some(before), Some(after), _) => usage::between(before, after),
            (_, _, Some(Ok(response))) if peer.opencode().is_none() => usage::of_response(response),
            // opencode's answer counts only the turn's last model call.
            (_, _, Some(Ok(response))) => Usage { partial: true, ..usage::of_response(response) },
            _ => usage::UNKNOWN,
        };
        // A provider reports usage at the end of its answer, which a cancel cuts off.
        used.partial |= interrupted;
        usage::add(&mut self.lock().record.usage, used);
        peer.turns.send_modify(|turns| *turns -= 1);
        let Some(response) = answered.transpose()? else {
            self.replace(&peer).await;
            return Ok(Ending::new(stop_reason::CANCELLED, None));
        };

        let reason = response["stopReason"].as_str().filter(|reason| reason.len() <= 64).map(String::from);
        let _ = turn.response.set(response);
        Ok(Ending::new(&reason.ok_or_else(|| String::from("the agent ended the turn without a stop reason"))?, None))
    }

    /// What opencode has counted for the session so far.
    async fn running_total(&self, peer: &Peer, session_id: &str) -> Option<Usage> {
        let working_dir = self.lock().record.working_dir.clone();
        let directory = self.host.directory(working_dir.as_deref()).ok()?;
        peer.opencode()?.usage(&directory, session_id).await
    }

    /// Returns when the turn is aborted or its time is up. Time spent waiting for a permission does not count.
    async fn must_stop(&self) -> Ending {
        let allowed = Duration::from_millis(self.host.settings().agent.turn_timeout_ms);
        let deadline = async {
            let mut left = allowed;
            loop {
                let since = Instant::now();
                if timeout(left, self.until(|state| (!state.pending.is_empty()).then_some(()))).await.is_err() {
                    self.abort(
                        stop_reason::TIMEOUT,
                        Some(format!("the turn took longer than turnTimeout ({allowed:?})")),
                    );
                    return std::future::pending().await;
                }
                left = left.saturating_sub(since.elapsed());
                self.until(|state| state.pending.is_empty().then_some(())).await;
            }
        };
        let lost = || Some(Ending::new(stop_reason::LOST, None));
        tokio::select! {
            ending = self.until(|state| state.running.as_ref().map_or_else(lost, |running| running.abort.clone())) => ending,
            never = deadline => never,
        }
    }

    /// Ends an agent that ignored a cancel, as soon as that interrupts no other conversation.
    async fn replace(&self, peer: &Arc<Peer>) {
        let (stuck, alone) = (peer.clone(), *peer.turns.borrow() == 0);
        {
            let state = &mut *self.lock();
            state.wedged = Arc::downgrade(peer);
            let when = if alone { "now" } else { "when its other conversations are idle" };
            let _ = self.log(
                state,
                Event::Notice { text: format!("The agent ignored the cancel, so its process is ended {when}.") },
            );
        }
        tokio::spawn(async move {
            let _ = stuck.turns.subscribe().wait_for(|turns| *turns == 0).await;
            stuck.dismiss("the agent was restarted because it ignored a cancel");
        });
        if alone {
            peer.dead().await;
        }
    }

    /// The agent process with this conversation open in it, and the agent's id for it. It goes on if the caller gives up.
    pub async fn session(self: &Arc<Self>) -> Result<(Arc<Peer>, String), Failure> {
        let conversation = self.clone();
        tokio::spawn(async move { conversation.open_session().await }).await.map_err(|error| error.to_string())?
    }

    async fn open_session(self: &Arc<Self>) -> Result<(Arc<Peer>, String), Failure> {
        let _opening = self.opening.lock().await;
        let wedged = self.lock().wedged.upgrade();
        if let Some(wedged) = wedged {
            wedged.dead().await;
        }
        let working_dir = self.lock().record.working_dir.clone();
        let directory = self.host.directory(working_dir.as_deref())?;
        let peer = self.process.checked(&directory).await?;
        let (known, prompted) = {
            let state = self.lock();
            let known = state.record.acp_session_id.clone();
            if let (Some(id), Some((opened, _))) = (&known, &state.opened)
                && opened.as_ptr() == Arc::as_ptr(&peer)
            {
                return Ok((peer, id.clone()));
            }
            (known, state.record.prompted)
        };
        let params = json!({"cwd": directory, "mcpServers": []});
        let loads = peer.hello.get().is_some_and(|hello| hello["agentCapabilities"]["loadSession"] == true);
        let method = if peer.supports("resume") { Some("session/resume") } else { loads.then_some("session/load") };

        let mut obstacle = String::from("it has no way to");
        if let (Some(id), Some(method)) = (&known, method) {
            peer.register(id, self);
            self.lock().replaying = true;
            match self
                .open_with(&peer, method, rpc::with(params.clone(), "sessionId", id.as_str()), Some(id.clone()))
                .await
            {
                Ok(id) => return Ok((peer, id)),
                Err(failure) if failure.error.is_some() => obstacle = failure.message,
                Err(failure) => return Err(failure),
            }
        }
        let id = self.open_with(&peer, "session/new", params, None).await?;
        let state = &mut *self.lock();
        if prompted {
            let text = format!(
                "The agent could not resume this conversation ({obstacle}). It starts afresh and does not remember the earlier turns."
            );
            let _ = self.log(state, Event::Notice { text });
        }
        state.record.prompted = false;
        state.cost = CostMeter::default();
        self.commit(state);
        Ok((peer, id))
    }

    async fn open_with(
        self: &Arc<Self>,
        peer: &Arc<Peer>,
        method: &str,
        params: Value,
        id: Option<String>,
    ) -> Result<String, Failure> {
        let (conversation, process) = (self.clone(), peer.clone());
        let session_id = move |result: &Value| {
            id.clone().or_else(|| result["sessionId"].as_str().filter(|id| id.len() <= 256).map(String::from))
        };
        let named = session_id.clone();
        // Updates may follow the answer at once, and must find the conversation.
        let opened = peer.call(method, params, move |outcome| {
            conversation.lock().replaying = false;
            if let Some((result, id)) = outcome.as_ref().ok().and_then(|result| Some((result, named(result)?))) {
                process.register(&id, &conversation);
                let mut state = conversation.lock();
                (state.record.acp_session_id, state.opened) =
                    (Some(id), Some((Arc::downgrade(&process), result.clone())));
            }
        });
        let result = timeout(START_TIMEOUT, opened)
            .await
            .map_err(|_| format!("the agent did not answer {method} in time"))??;
        Ok(session_id(&result).ok_or_else(|| format!("the agent answered {method} without a session id"))?)
    }
}
