//! What all calls share: the rules, the pods that may call, the ledger, and the means to reach a server.
//!
//! The link changes it and reports from it. Until the first update it knows no pod, and so refuses every call.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use ptyard_protocol::broker::{EgressRefusal, PullRequestOutcome, Report, Role, Rules, Update, Usage};
use ring::aead::LessSafeKey;
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::ledger::{Ledger, OpenOrder, Outcome, Spent};
use crate::limits;
use crate::metrics::Metrics;
use crate::pod::Pod;
use crate::refusal::{Ground, Refusal};
use crate::secrets::Secrets;
use crate::upstream::Upstream;

/// Refusals that wait for the next report.
const UNREPORTED_REFUSALS: usize = 256;

pub struct Broker {
    pub secrets: Secrets,
    pub upstream: Upstream,
    pub metrics: Metrics,
    /// Seals LFS transfers. It lasts as long as the process.
    pub sealing_key: LessSafeKey,
    pub held_bytes: Arc<Semaphore>,
    /// What a shutdown waits for.
    pub tasks: TaskTracker,
    /// Ends every call, as if each grant had been taken back.
    pub cut_off: CancellationToken,
    /// Notified when there is something to report.
    pub news: Notify,
    /// Notified after each update, which may have changed the orders.
    pub updated: Notify,
    rules: watch::Sender<Option<Arc<Rules>>>,
    /// By token.
    pods: watch::Sender<HashMap<String, Arc<Pod>>>,
    ledger: Mutex<Ledger>,
    refusals: Mutex<Vec<EgressRefusal>>,
}

/// Whether an update is the first on its link.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    Changes,
}

/// In seconds since the Unix epoch.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// The link's side.
impl Broker {
    pub fn new(secrets: Secrets, sealing_key: LessSafeKey) -> Self {
        Self {
            secrets,
            sealing_key,
            upstream: Upstream::default(),
            metrics: Metrics::new(),
            held_bytes: Arc::new(Semaphore::new(limits::HELD_BYTES)),
            tasks: TaskTracker::new(),
            cut_off: CancellationToken::new(),
            news: Notify::new(),
            updated: Notify::new(),
            rules: watch::Sender::default(),
            pods: watch::Sender::default(),
            ledger: Mutex::default(),
            refusals: Mutex::default(),
        }
    }

    /// The counts are restored before any pod is let in.
    pub fn apply(&self, update: Update, extent: Extent) {
        let mut ledger = self.ledger.lock();
        if let Some(window) = update.window {
            ledger.window_restored(window);
        }
        for grant in update.grants.values().flatten().filter(|grant| grant.role != Role::WarmPod) {
            ledger.granted(grant);
        }
        if let Some(rules) = update.rules {
            ledger.budget_changed(rules.budget, rules.budget_period_seconds);
            self.rules.send_replace(Some(Arc::new(rules)));
        }
        if extent == Extent::Whole {
            ledger.report_all();
        }

        self.pods.send_modify(|pods| {
            let is_revoked = |token: &String, _: &mut Arc<Pod>| match update.grants.get(token) {
                Some(grant) => grant.is_none(),
                None => extent == Extent::Whole,
            };
            for (_, pod) in pods.extract_if(is_revoked) {
                pod.revoked.cancel();
            }

            for (token, grant) in update.grants {
                let Some(grant) = grant else { continue };
                pods.entry(token)
                    .and_modify(|pod| pod.granted(&grant))
                    .or_insert_with(|| Arc::new(Pod::new(&grant, self.cut_off.child_token())));
            }
            let uids: HashSet<_> = pods.values().map(|pod| pod.uid.as_str()).collect();
            ledger.pods_are(&uids, now());
        });

        self.updated.notify_one();
        if ledger.is_awaited() {
            self.news.notify_one();
        }
    }

    /// Whether a task is waiting for the next report.
    pub fn is_report_awaited(&self) -> bool {
        self.ledger.lock().is_awaited()
    }

    /// What has happened since the last one.
    pub fn report(&self) -> Report {
        let rules = self.rules();
        let secret_problems = self.secrets.problems(&rules);
        let refusals = std::mem::take(&mut *self.refusals.lock());

        let mut ledger = self.ledger.lock();
        let window = ledger.window(now());
        Report { generation: rules.generation, window, secret_problems, accounts: ledger.take_unreported(), refusals }
    }

    pub fn is_configured(&self) -> bool {
        self.rules.borrow().is_some()
    }
}

/// The forges' side.
impl Broker {
    pub fn open_orders(&self) -> Vec<OpenOrder> {
        self.ledger.lock().open_orders()
    }

    pub fn order_tried(&self, uid: &str, outcome: PullRequestOutcome) {
        self.ledger.lock().order_tried(uid, outcome);
        self.news.notify_one();
    }
}

/// The calls' side.
impl Broker {
    pub fn rules(&self) -> Arc<Rules> {
        self.rules.borrow().clone().unwrap_or_default()
    }

    /// Returns once the rules are such that `holds` does not.
    pub async fn until_not(&self, holds: impl Fn(&Rules) -> bool) {
        let _ = self.rules.subscribe().wait_for(|rules| !rules.as_deref().is_some_and(&holds)).await;
    }

    pub async fn identify(&self, token: &str) -> Result<Arc<Pod>, Refusal> {
        let mut pods = self.pods.subscribe();
        let granted = timeout(limits::GRANT_WAIT, pods.wait_for(|pods| pods.contains_key(token))).await;
        match granted {
            Ok(Ok(pods)) => Ok(pods[token].clone()),
            _ => {
                Err(Ground::Identity.because("the broker does not know this pod; its Workspace may have been deleted"))
            }
        }
    }

    pub fn check_budgets(&self, pod: &Pod) -> Result<(), Refusal> {
        let spent = self.ledger.lock().check(&pod.uid, now());
        let (limit, owner) = match spent {
            Ok(()) => return Ok(()),
            // The operator would put an edit of its Workspace back.
            Err(Spent::Workspace(limit)) if pod.rights().role == Role::Task => {
                (limit, format!("the AgentTask {}", pod.name))
            }
            Err(Spent::Workspace(limit)) => (limit, format!("the Workspace {}", pod.name)),
            Err(Spent::Broker(limit)) => (limit, format!("the AccessBroker {}", self.rules().name)),
        };

        self.ledger.lock().budget_refused(&pod.uid);
        self.news.notify_one();
        Err(Ground::Budget.because(format!("{limit} of {owner} is spent; raise it to go on")))
    }

    pub fn limits_cost(&self, pod: &Pod) -> bool {
        self.ledger.lock().limits_cost(&pod.uid)
    }

    pub fn charge(&self, pod: &Pod, provider: &str, usage: Usage) {
        self.ledger.lock().charge(&pod.uid, usage, now());
        self.metrics.charged(provider, &usage);
        self.news.notify_one();
    }

    pub fn provider_answered(&self, pod: &Pod, provider: &str, outcome: Outcome) {
        self.ledger.lock().provider_answered(&pod.uid, provider, outcome);
        self.metrics.provider_answered(provider, outcome);
    }

    pub fn egress_refused(&self, pod: &Pod, message: &str) {
        let mut refusals = self.refusals.lock();
        if refusals.len() < UNREPORTED_REFUSALS && pod.note_refusal(message) {
            refusals.push(EgressRefusal { uid: pod.uid.clone(), name: pod.name.clone(), message: message.into() });
            self.news.notify_one();
        }
    }
}
