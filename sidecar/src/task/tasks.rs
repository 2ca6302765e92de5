//! Takes the operator's steps, and carries out each one once and after the one before it.

use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_protocol::link::{DeliveryError, TaskOrder, TaskReport, TaskStep};
use tokio_util::sync::CancellationToken;

use super::attempt::Attempter;
use super::delivery::{self, Undelivered};
use super::git::Git;
use super::records::Records;
use super::repository::Repository;
use crate::agent::Bridge;
use crate::host::Host;

pub struct Tasks {
    host: Arc<Host>,
    agent: Arc<Bridge>,
    pub(super) records: Records,
    latest: Mutex<Option<Begun>>,
    /// Held for the whole of a step.
    working: tokio::sync::Mutex<()>,
    abandoned: CancellationToken,
}

struct Begun {
    position: Position,
    stop: CancellationToken,
}

/// Steps only go forward, so an order that is repeated or late starts nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    run: u32,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Attempt(u32),
    Commit,
    Push,
    Stop,
}

impl Tasks {
    /// It blocks, to read what earlier boots left.
    pub fn open(host: Arc<Host>, agent: Arc<Bridge>) -> Arc<Self> {
        Arc::new(Self {
            records: Records::open(host.clone()),
            host,
            agent,
            latest: Mutex::default(),
            working: tokio::sync::Mutex::default(),
            abandoned: CancellationToken::new(),
        })
    }

    pub fn report(&self) -> Option<Box<TaskReport>> {
        self.records.report().map(Box::new)
    }

    pub fn obey(self: &Arc<Self>, order: TaskOrder) {
        let stage = match &order.step {
            TaskStep::Attempt(attempt) if attempt.boot_id != self.host.boot_id => return,
            TaskStep::Attempt(attempt) => Stage::Attempt(attempt.number),
            TaskStep::Commit(_) => Stage::Commit,
            TaskStep::Push { .. } => Stage::Push,
            TaskStep::Stop => Stage::Stop,
        };
        let position = Position { run: order.run, stage };

        let mut latest = self.latest.lock();
        if latest.as_ref().is_some_and(|latest| latest.position >= position) {
            return;
        }
        let stop = self.abandoned.child_token();
        if let Some(earlier) = latest.replace(Begun { position, stop: stop.clone() }) {
            earlier.stop.cancel();
        }
        tokio::spawn(self.clone().carry_out(order, stop));
    }

    /// Returns once the step that is under way has ended, and is on record as lost. The sidecar must be stopping.
    pub async fn abandon(&self) {
        self.abandoned.cancel();
        let _idle = self.working.lock().await;
    }

    async fn carry_out(self: Arc<Self>, order: TaskOrder, stop: CancellationToken) {
        let _awake = self.host.hold();
        let _protected = self.host.count_long_command();
        let _working = self.working.lock().await;

        let git = Git { host: self.host.clone(), directory: self.host.paths.workspace.join(&order.repository), stop };
        match &order.step {
            TaskStep::Attempt(attempt) => {
                let Self { host, agent, records, abandoned, .. } = &*self;
                Attempter { host, agent, records, git, abandoned, run: order.run, order: attempt }.run().await;
            }
            TaskStep::Commit(commit) => {
                let committed = async {
                    let passed = self.records.read(|record| record.passed.clone()).ok_or(Undelivered::NoTree)?;
                    delivery::commit(&Repository::find(git.clone()).await?, commit, passed).await
                };
                if let Some(result) = self.outcome(committed.await, &git).await {
                    self.records.change(|record| record.commit = Some(result)).await;
                }
            }
            TaskStep::Push { destination, commit } => {
                let pushed = async { delivery::push(&Repository::find(git.clone()).await?, destination, commit).await };
                if let Some(result) = self.outcome(pushed.await, &git).await {
                    self.records.change(|record| record.push = Some(result.map(|()| commit.clone()))).await;
                }
            }
            TaskStep::Stop => {}
        }
    }

    /// Nothing for a step that was cut short, which a later boot then takes up again.
    async fn outcome<T>(&self, result: Result<T, Undelivered>, git: &Git) -> Option<Result<T, DeliveryError>> {
        let error = match result {
            Ok(value) => return Some(Ok(value)),
            Err(_) if git.stop.is_cancelled() || self.host.is_stopping() => return None,
            Err(error) => error,
        };

        let report = error.report();
        if let Some(attempt) = self.records.read(|record| record.latest().cloned()) {
            let text = format!("{}[ptyard] not delivered: {}\n", error.transcript(), report.message);
            self.records.append_to_log(&attempt, &text).await;
        }
        Some(Err(report))
    }
}
