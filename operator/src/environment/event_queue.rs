//! Hands Events to kube's recorder in the background, so that no reconcile waits for one.
//!
//! The recorder counts a repeat in the first Event's series. Whatever becomes of an Event is counted in a metric.

use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Client;
use kube::runtime::events::{self, EventType, Recorder, Reporter};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::error::{Error, Result};
use super::event::Event;
use crate::digest::digest;
use crate::metrics::{EventResult, Metrics};
use crate::text::{MESSAGE_BYTES, clip};
use crate::verdict::Verdict;

/// Events that wait to be sent. More are dropped.
const CAPACITY: usize = 1024;
const SEND_TIMEOUT: Duration = Duration::from_secs(30);
/// The recorder names an Event after its object, with 17 characters more, and a name has at most 253.
const OBJECT_NAME_BYTES: usize = 236;

pub struct EventQueue {
    sender: mpsc::Sender<Event>,
    metrics: Metrics,
}

impl EventQueue {
    pub fn start(client: Client, identity: String, metrics: Metrics) -> Self {
        let reporter = Reporter { controller: "ptyard.dev/operator".into(), instance: Some(identity) };
        let (sender, receiver) = mpsc::channel(CAPACITY);
        tokio::spawn(send_all(Recorder::new(client, reporter), receiver, metrics.clone()));
        Self { sender, metrics }
    }

    pub fn push(&self, event: Event) {
        if self.sender.try_send(event).is_err() {
            self.metrics.event(EventResult::Dropped);
        }
    }
}

async fn send_all(recorder: Recorder, mut receiver: mpsc::Receiver<Event>, metrics: Metrics) {
    while let Some(event) = receiver.recv().await {
        match send(&recorder, event).await {
            Ok(()) => metrics.event(EventResult::Recorded),
            Err(error) => {
                tracing::debug!(%error, "cannot record an event");
                metrics.event(EventResult::Failed);
            }
        }
    }
}

async fn send(recorder: &Recorder, event: Event) -> Result<()> {
    let regarding = with_short_name(event.regarding);
    let event = for_recorder(event.verdict);
    timeout(SEND_TIMEOUT, recorder.publish(&event, &regarding)).await.map_err(|_| Error::TimedOut)??;
    Ok(())
}

/// The UID still says which object is meant.
fn with_short_name(mut reference: ObjectReference) -> ObjectReference {
    if let Some(name) = &mut reference.name {
        *name = clip(name, OBJECT_NAME_BYTES).trim_end_matches(['.', '-']).to_owned();
    }
    reference
}

fn for_recorder(verdict: Verdict) -> events::Event {
    events::Event {
        type_: if verdict.warning { EventType::Warning } else { EventType::Normal },
        reason: verdict.reason.to_string(),
        // The recorder tells Events apart by action and not by note. A second exit code must not be counted as a
        // repeat of the first.
        action: format!("Reconcile/{}", digest(&verdict.message)),
        note: Some(clip(&verdict.message, MESSAGE_BYTES).into()),
        secondary: None,
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use axum::http::{Method, Request, Response};
    use kube::client::Body;
    use prometheus_client::registry::Registry;
    use ptyard_api::{Reason, Shell, ShellSpec};
    use serde_json::Value;

    use super::*;

    fn exited(name: &str, code: i32) -> Event {
        let shell = Shell::new(name, ShellSpec::default());
        Event::new(&shell, Verdict::stalled(Reason::Exited, format!("exited with code {code}")))
    }

    /// A client whose server accepts everything, and the requests that it gets.
    fn accepting_client() -> (Client, mpsc::UnboundedReceiver<(Method, Value)>) {
        let (sender, requests) = mpsc::unbounded_channel();
        let server = tower::service_fn(move |request: Request<Body>| {
            let sender = sender.clone();
            async move {
                let method = request.method().clone();
                let body = request.into_body().collect_bytes().await.unwrap();
                sender.send((method, serde_json::from_slice(&body).unwrap())).unwrap();
                Ok::<_, Infallible>(Response::new(Body::from(body)))
            }
        });
        (Client::new(server, "default"), requests)
    }

    #[tokio::test]
    async fn events_that_the_queue_cannot_hold_are_counted() {
        let mut registry = Registry::with_prefix("ptyard");
        let (client, _requests) = accepting_client();
        let queue = EventQueue::start(client, "replica".into(), Metrics::register(&mut registry));

        // The test's runtime has one thread, so nothing is sent meanwhile.
        for _ in 0..CAPACITY + 5 {
            queue.push(exited("job", 1));
        }

        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
        assert!(text.contains("ptyard_events_total{result=\"dropped\"} 5\n"), "{text}");
    }

    #[tokio::test]
    async fn a_repeat_is_counted_in_a_series_and_another_message_is_another_event() {
        let (client, mut requests) = accepting_client();
        let queue = EventQueue::start(client, "replica".into(), Metrics::register(&mut Registry::default()));
        let longest_name = "a".repeat(253);

        let cases = [(1, Method::POST, None), (1, Method::PATCH, Some(2)), (2, Method::POST, None)];
        for (code, expected_method, count) in cases {
            queue.push(exited(&longest_name, code));

            let (method, event) = requests.recv().await.unwrap();
            assert_eq!(method, expected_method);
            assert_eq!(event["note"], format!("exited with code {code}"));
            assert_eq!(event["series"]["count"].as_i64(), count);
            assert!(event["metadata"]["name"].as_str().unwrap().len() <= 253);
        }
    }
}
