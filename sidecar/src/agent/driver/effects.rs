//! Carries out the state machine's effects, under the driver's lock. One that takes time becomes a task.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_acp::profile::opencode::OwnConfig;
use ptyard_acp::{ConversationEffect, ConversationId, Effect, Failure, Time};
use ptyard_protocol::agent::AgentCommand;
use ptyard_protocol::link::AgentSettings;

use super::{Driver, Machine, Schedule, State};
use crate::agent::commands::ShellServer;
use crate::agent::commands::terminal::Terminal;
use crate::agent::live::{AgentRequest, Live};
use crate::agent::process;
use crate::disk;

impl Driver {
    pub(super) fn carry_out_effects(self: &Arc<Self>, state: &mut State, now: Time) {
        while let Some(effect) = state.machine.poll_effect(now) {
            self.carry_out(effect, state);
        }
        state.release_prompts();
        state.terminal_memory.resize(state.machine.terminal_memory());

        let is_working = state.machine.is_working();
        if !is_working {
            state.awake = None;
        } else if state.awake.is_none() {
            state.awake = Some(self.host.hold());
        }

        let next = Schedule { deadline: state.machine.next_deadline(), follows_host: is_working };
        self.schedule.send_if_modified(|schedule| std::mem::replace(schedule, next) != next);
    }

    fn carry_out(self: &Arc<Self>, effect: Effect, state: &mut State) {
        state.requests.release(&effect);
        match (effect, &state.process) {
            (Effect::Conversation(id, effect), _) => self.carry_out_for(id, effect, state),
            (Effect::Launch { settings, own }, _) => {
                state.is_launching = true;
                tokio::spawn(self.clone().launch(settings, own));
            }
            (Effect::Send(message), Some(process)) => process.input().send(message),
            (Effect::ServeFile(request), Some(process)) => process.serve_file(request),
            (Effect::EndAgent, Some(process)) => process.end(),
            (Effect::EndAgent, None) => state.is_launching = false,
            (Effect::Send(_) | Effect::ServeFile(_), None) => {}
            (Effect::AgentStopped(agent), _) => {
                for stopper in state.stoppers.drain(..) {
                    let _ = stopper.send(agent.clone());
                }
            }
            (Effect::Answer(ticket, answer), _) => {
                if let Some(sender) = state.tickets.remove(&ticket) {
                    let _ = sender.send(answer);
                }
            }
            (Effect::Report, _) => self.host.announce(),
        }
    }

    async fn launch(self: Arc<Self>, mut settings: AgentSettings, own: OwnConfig) {
        let driver = self.clone();
        let admit = move |command: &AgentCommand, is_overdue| driver.admit_command(command, is_overdue);
        let server = ShellServer::start(&self.host, &mut settings, admit).await.unwrap_or_else(|error| {
            eprintln!("opencode runs its commands itself, so they cannot be watched: {error}");
            None
        });
        let variables = server.as_ref().map(|server| server.variables.clone()).unwrap_or_default();

        let prepared = process::prepare_files(&self.host, &settings).await;
        let driver = self.clone();

        self.change(|state, now| {
            let launched = match prepared {
                Ok(()) if state.is_launching => {
                    state.launcher.launch(&settings, variables, own, move |event| driver.agent_event(event))
                }
                Ok(()) => Err(Failure::new("the agent was stopped")),
                Err(failure) => Err(failure),
            };
            match launched {
                Ok(process) => {
                    state.machine.agent_spawned(process.pid().as_raw_nonzero().get(), now);
                    state.process = Some(process);
                    state.shell_server = server;
                }
                Err(failure) => state.machine.agent_launch_failed(failure),
            }
        });
    }

    fn carry_out_for(self: &Arc<Self>, id: ConversationId, effect: ConversationEffect, state: &mut State) {
        let Some(resources) = state.conversations.get_mut(&id) else { return };
        let journal = &resources.storage.journal;
        let driver = self.clone();

        match effect {
            ConversationEffect::Append(entry) => journal.append(entry),
            ConversationEffect::Confirm(token) => {
                journal.then(move |_| driver.update(|machine, now| machine.history_confirmed(&id, token, now)));
            }
            ConversationEffect::Save => state.save(&id),
            ConversationEffect::Flush(token) => {
                let flushed = resources.storage.flushed();
                tokio::spawn(async move {
                    let result = flushed.await.map_err(|error| error.to_string());
                    driver.update(|machine, _| machine.record_flushed(&id, token, result));
                });
            }
            ConversationEffect::ResolveDirectory(working_dir) => {
                let host = self.host.clone();
                tokio::spawn(async move {
                    let directory = disk::run(move || host.directory(working_dir.as_deref())).await;
                    let directory = directory.map(|path| path.display().to_string());
                    driver.update(|machine, _| machine.directory_resolved(&id, directory));
                });
            }
            ConversationEffect::CheckOpencode { token, directory } => {
                let Some(process) = &state.process else { return };
                let opencode = process.opencode();
                let pid = process.pid();
                tokio::spawn(async move {
                    let verdict = opencode.check(pid, Path::new(&directory)).await.map_err(|error| error.to_string());
                    driver.update(|machine, _| machine.opencode_checked(&id, token, verdict));
                });
            }
            ConversationEffect::CountUsage { token, directory, session } => {
                let Some(process) = &state.process else { return };
                let opencode = process.opencode();
                tokio::spawn(async move {
                    let total = opencode.usage(Path::new(&directory), &session).await;
                    driver.update(|machine, _| machine.usage_counted(&id, token, total));
                });
            }
            ConversationEffect::Checkpoint { token, turn, moment } => {
                let done = move |notice| driver.update(|machine, _| machine.checkpointed(&id, token, notice));
                resources.checkpoints.take(turn, moment, resources.commands.stops_done(), done);
            }
            ConversationEffect::StartCommand { id: name, turn, command } => {
                let tell = Box::new(move |event: &dyn Fn(&mut Machine)| driver.update(|machine, _| event(machine)));
                Terminal { conversation: id, id: name, tell }.start(&self.runner, &resources.commands, turn, command);
            }
            ConversationEffect::EndCommand { id } => resources.commands.cancel(&id),
            ConversationEffect::EndCommandsOf { turn } => resources.commands.cancel_turn(&turn),
            ConversationEffect::Changed => resources.feed.announce(),
            ConversationEffect::Snapshot(params) => {
                resources.broadcast(params, |params, after| Live::Snapshot { after, params });
            }
            ConversationEffect::Notification { method, params } => {
                resources.broadcast(params, |params, _| Live::Notification { method, params });
            }
            ConversationEffect::Request { id, method, params } => {
                let Some(process) = &state.process else { return };
                let request = Mutex::new(Some(AgentRequest::new(process.input().clone(), id, method.clone())));
                resources.broadcast(params, |params, _| Live::Request { method, params, request });
            }
            ConversationEffect::Erase => {
                state.erase(&id, &self.host);
                self.host.announce();
            }
        }
    }
}
