//! Kubernetes Events, sent in the background so that no reconcile waits for one.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{ListParams, ObjectMeta, PostParams};
use kube::{Api, Client, Resource, ResourceExt};
use ptyard_api::condition::{self, Condition, READY};
use tokio::sync::{Mutex, mpsc};
use tokio::time::Instant;

use crate::verdict::Verdict;

/// Events that wait to be sent. More are dropped.
const QUEUE: usize = 1024;
/// The least time between two looks that can wait. For each, the API server reads every Event of the namespace.
const LOOK_SPACING: Duration = Duration::from_secs(2);

pub struct Events {
    client: Client,
    identity: String,
    queue: mpsc::Sender<Event>,
    /// When the last look that could wait ended. It is locked during one.
    looked: Mutex<Option<Instant>>,
}

impl Events {
    pub fn start(client: Client, identity: String) -> Self {
        let (queue, mut events) = mpsc::channel::<Event>(QUEUE);
        let sender = client.clone();
        tokio::spawn(async move {
            while let Some(event) = events.recv().await {
                let api = Api::<Event>::namespaced(sender.clone(), &event.namespace().unwrap_or_default());
                if let Err(error) = api.create(&PostParams::default(), &event).await {
                    tracing::debug!(error = ptyard_cluster::explain(&error), "cannot record an event");
                }
            }
        });
        Self { client, identity, queue, looked: Mutex::default() }
    }

    pub fn record(&self, object: &impl Resource<DynamicType = ()>, warning: bool, reason: &str, message: &str) {
        let (name, now) = (object.name_any(), Some(Time(jiff::Timestamp::now())));
        let prefix = name[..name.len().min(200)].trim_end_matches(['.', '-']);
        let _ = self.queue.try_send(Event {
            metadata: ObjectMeta {
                name: Some(format!("{prefix}.{}", crate::plan::new_id())),
                namespace: object.namespace(),
                ..ObjectMeta::default()
            },
            involved_object: ObjectReference { resource_version: None, ..object.object_ref(&()) },
            type_: Some(if warning { "Warning" } else { "Normal" }.into()),
            reason: Some(reason.into()),
            message: Some(message.into()),
            count: Some(1),
            first_timestamp: now.clone(),
            last_timestamp: now,
            source: Some(EventSource { component: Some("ptyard".into()), host: None }),
            reporting_component: Some("ptyard.dev/operator".into()),
            reporting_instance: Some(self.identity.clone()),
            ..Event::default()
        });
    }

    /// Records a verdict if its reason is not the one that `before` gave.
    pub fn transition(&self, object: &impl Resource<DynamicType = ()>, before: &[Condition], verdict: &Verdict) {
        if condition::find(before, READY).is_none_or(|ready| ready.reason != verdict.reason) {
            self.record(object, verdict.warning, &verdict.reason, &verdict.message);
        }
    }

    /// Makes a look, unless another is under way or has just been made. When many pods are slow at once, a look for each
    /// would slow the API server in turn.
    pub async fn sparingly<T>(&self, look: impl Future<Output = T>) -> Option<T> {
        let mut looked = self.looked.try_lock().ok().filter(|at| at.is_none_or(|at| at.elapsed() >= LOOK_SPACING))?;
        let found = look.await;
        *looked = Some(Instant::now());
        Some(found)
    }

    /// The latest warning about an object. The kubelet and provisioners report some causes nowhere else.
    pub async fn latest_warning(&self, object: &impl Resource) -> Option<(String, String)> {
        let selector =
            ListParams::default().fields(&format!("involvedObject.uid={},type=Warning", object.uid()?)).limit(50);
        let events = Api::<Event>::namespaced(self.client.clone(), &object.namespace()?).list(&selector).await.ok()?;
        let latest = events
            .into_iter()
            .filter(|event| event.reason.as_deref() != Some("FailedScheduling"))
            .max_by_key(ptyard_cluster::cache::version)?;
        latest.reason.zip(latest.message)
    }
}
