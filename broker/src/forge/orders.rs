//! Keeps one worker for each order that has no final outcome.
//!
//! A server gets one try at a time, and a try that has begun is finished even if its order is taken back. So two
//! orders for one branch cannot both find nothing and both create. GitHub also asks for calls in series.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_protocol::broker::PullRequestOutcome;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::client::Client;
use super::failure::{Failure, Kind};
use super::pull_request;
use crate::broker::Broker;
use crate::ledger::OpenOrder;
use crate::limits;

type Turn = Arc<tokio::sync::Mutex<()>>;

/// By origin.
#[derive(Default)]
struct Turns(Mutex<HashMap<String, Turn>>);

impl Turns {
    fn at(&self, origin: String) -> Turn {
        let mut turns = self.0.lock();
        turns.retain(|_, turn| Arc::strong_count(turn) > 1);
        turns.entry(origin).or_default().clone()
    }
}

struct Worker {
    broker: Arc<Broker>,
    turns: Arc<Turns>,
    open: OpenOrder,
    taken_back: CancellationToken,
}

/// It never returns. Dropping it takes every order back.
pub async fn serve(broker: Arc<Broker>) {
    let turns = Arc::new(Turns::default());
    let mut workers: HashMap<(String, String), (JoinHandle<()>, DropGuard)> = HashMap::new();

    loop {
        broker.updated.notified().await;
        // Before the orders are read, or one that ends in between would be begun again.
        workers.retain(|_, (task, _)| !task.is_finished());

        let mut earlier = std::mem::take(&mut workers);
        for open in broker.open_orders() {
            let key = (open.uid.clone(), open.order.id.clone());
            let worker = earlier.remove(&key).unwrap_or_else(|| {
                let token = CancellationToken::new();
                let worker = Worker { broker: broker.clone(), turns: turns.clone(), open, taken_back: token.clone() };
                (tokio::spawn(worker.run()), token.drop_guard())
            });
            workers.insert(key, worker);
        }
    }
}

impl Worker {
    async fn run(self) {
        let mut pause = limits::FORGE_FIRST_PAUSE;

        while let Some(result) = self.try_once().await.transpose() {
            let least_wait = match result.as_ref().map_err(|failure| failure.kind) {
                Ok(_) | Err(Kind::Final) => None,
                Err(Kind::Transient(wait)) => Some(wait.min(limits::FORGE_LONGEST_WAIT)),
                // The forge's list does not have it yet.
                Err(Kind::AlreadyExists) => Some(pause),
            };
            self.report(result, least_wait.is_none());

            let Some(least_wait) = least_wait else { return };
            if self.taken_back.run_until_cancelled(sleep(pause.max(least_wait))).await.is_none() {
                return;
            }
            pause = (pause * 2).min(limits::FORGE_LONGEST_PAUSE);
        }
    }

    /// Nothing if the order is taken back before its turn.
    async fn try_once(&self) -> Result<Option<String>, Failure> {
        let order = &self.open.order;
        let reference = format!("refs/heads/{}", order.head);
        let server = self.broker.rules().delivery(&order.url, &reference).map(|it| it.repository.server().origin());
        let turn = self.turns.at(server.map_err(Failure::lasting)?);
        let Some(_turn) = self.taken_back.run_until_cancelled(turn.lock()).await else { return Ok(None) };

        // The rules may have changed during the wait.
        let rules = self.broker.rules();
        let delivery = rules.delivery(&order.url, &reference).map_err(Failure::lasting)?;
        let forge = delivery.forge().map_err(Failure::lasting)?;
        let client = Client {
            broker: &self.broker,
            workspace: &self.open.workspace,
            forge,
            repository: &delivery.repository,
            credentials: self.broker.secrets.for_forge(delivery.rule, forge).map_err(Failure::lasting)?,
        };
        pull_request::ensure(&client, order).await.map(Some)
    }

    fn report(&self, result: Result<String, Failure>, is_final: bool) {
        let (url, error) = match result {
            Ok(url) => (Some(url), None),
            Err(failure) => (None, Some(failure.message)),
        };
        tracing::info!(workspace = self.open.workspace, url, error, is_final, "pull request");

        let id = self.open.order.id.clone();
        self.broker.order_tried(&self.open.uid, PullRequestOutcome { id, url, error, is_final });
    }
}
