//! One task for each family of objects, woken when any of them changes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use ptyard_api::Workspace;
use ptyard_cluster::cache::{Family, Head};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::context::{Context, Error, Result};
use crate::{pool, undecodable, workspace};

/// A reconcile that takes longer is stuck on the API server, and starts over.
const RECONCILE_TIMEOUT: Duration = Duration::from_secs(60);

/// What a reconcile asks for next.
#[derive(Default)]
pub struct Next {
    /// Another reconcile at this time, even if nothing changes.
    at: Option<Instant>,
    /// Nothing is left of the family.
    pub finished: bool,
}

impl Next {
    pub fn within(&mut self, delay: Duration) {
        let at = Instant::now() + delay.min(Duration::from_secs(24 * 3600));
        self.at = Some(self.at.map_or(at, |earlier| earlier.min(at)));
    }
}

/// Doubles from `first`, up to five minutes.
pub fn back_off(first: Duration, failures: u32) -> Duration {
    (first * 2u32.pow(failures.min(12))).min(Duration::from_secs(300))
}

pub trait Reconciler: Send + 'static {
    const KIND: &'static str;

    fn reconcile(&mut self, next: &mut Next) -> impl Future<Output = Result<()>> + Send;
}

/// Runs until it is dropped, which ends every task and link.
pub async fn run(context: &Arc<Context>) {
    let (mut changed, mut tasks) = (context.cache.subscribe(), JoinSet::new());
    let mut running: HashMap<Family, (tokio::task::Id, Arc<Notify>)> = HashMap::new();
    let mut again = Vec::new();
    loop {
        for family in
            with_dependents(context, context.cache.take_touched().into_iter().chain(again.drain(..)).collect())
        {
            let start = |family: &Family| {
                let (context, family, wake) = (context.clone(), family.clone(), Arc::new(Notify::new()));
                let (shared, own, namespace) = (context.clone(), family.clone(), family.namespace.clone());
                let task = match family.head.clone() {
                    Head::Workspace(name) => tasks.spawn(drive(
                        context,
                        family,
                        wake.clone(),
                        workspace::Actor::new(shared, own, name, wake.clone()),
                    )),
                    Head::Template(name) => tasks.spawn(drive(
                        context,
                        family,
                        wake.clone(),
                        pool::Pool::new(shared, own, name, wake.clone()),
                    )),
                    Head::Undecodable => {
                        tasks.spawn(drive(context, family, wake.clone(), undecodable::Reporter::new(shared, namespace)))
                    }
                };
                (task.id(), wake)
            };
            running.entry(family).or_insert_with_key(start).1.notify_one();
        }
        tokio::select! {
            _ = changed.changed() => {}
            Some(ended) = tasks.join_next_with_id() => {
                let id = ended.as_ref().map_or_else(|error| error.id(), |(id, ())| *id);
                let Some((family, (_, wake))) = running.extract_if(|_, (task, _)| *task == id).next() else { continue };
                if let Err(error) = &ended {
                    tracing::error!(?family, %error, "a reconciler crashed");
                    sleep(Duration::from_millis(200)).await;
                }
                // It may have been woken after its last look.
                if ended.is_err() || futures::FutureExt::now_or_never(wake.notified()).is_some() {
                    again.push(family);
                }
            }
        }
    }
}

/// Adds the workspaces that use a template which changed.
fn with_dependents(context: &Context, mut families: Vec<Family>) -> Vec<Family> {
    if families.iter().any(|family| matches!(family.head, Head::Template(_))) {
        let dependent = |workspace: Arc<Workspace>| {
            let template =
                Family { namespace: workspace.namespace()?, head: Head::Template(workspace.spec.template.clone()?) };
            families.contains(&template).then(|| Family { head: Head::Workspace(workspace.name_any()), ..template })
        };
        families.extend(context.cache.all().into_iter().filter_map(dependent).collect::<Vec<_>>());
    }
    families
}

async fn drive<R: Reconciler>(context: Arc<Context>, family: Family, wake: Arc<Notify>, mut reconciler: R) {
    let (mut next, mut failures) = (Next::default(), 0);
    while !next.finished {
        tokio::select! {
            () = wake.notified() => {}
            () = sleep_until(next.at.unwrap_or_else(Instant::now)), if next.at.is_some() => {}
        }
        next = Next::default();
        let began = Instant::now();
        let result = timeout(RECONCILE_TIMEOUT, reconciler.reconcile(&mut next)).await;
        let result = result.unwrap_or_else(|_| Err(Error::Transient("the API server did not answer in time".into())));
        let outcome = match &result {
            Ok(()) => "ok",
            Err(Error::Stale) => "stale",
            Err(error) => {
                tracing::warn!(namespace = family.namespace, head = ?family.head, %error, "a reconcile failed");
                "error"
            }
        };
        failures = if result.is_ok() { 0 } else { failures + 1 };
        if result.is_err() {
            next.finished = false;
            next.within(back_off(Duration::from_millis(100), failures).min(Duration::from_secs(30)));
        }
        context.metrics.reconciled(R::KIND, outcome, began.elapsed());
    }
}
