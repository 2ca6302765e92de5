//! One request of a pod's, until the last byte of its answer. Its line in the log is written when it is dropped.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use bytes::Bytes;
use futures::StreamExt;
use parking_lot::Mutex;
use ptyard_protocol::broker::{Rules, Usage};
use strum::IntoStaticStr;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::broker::Broker;
use crate::limits;
use crate::pod::Pod;
use crate::refusal::{Ground, Refusal};

/// The most of a caller's text that a line in the log has.
const LOGGED_BYTES: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Model,
    Git,
    Egress,
    Unknown,
}

pub struct Call {
    pub broker: Arc<Broker>,
    pub pod: Arc<Pod>,
    /// As they were when it began.
    pub rules: Arc<Rules>,
    pub began: Instant,
    kind: Kind,
    entry: Mutex<Entry>,
    /// A tunnel outlives its HTTP connection, and must still count as one.
    _connection: Arc<[OwnedSemaphorePermit; 2]>,
}

/// What the log says about a call. It never holds a body or a key.
#[derive(Default)]
pub struct Entry {
    pub host: Option<String>,
    pub provider: Option<String>,
    /// What follows the provider's name, without the query.
    pub path: Option<String>,
    pub model: Option<String>,
    pub repository: Option<String>,
    pub refs: Option<String>,
    /// The server's.
    pub status: Option<u16>,
    pub usage: Option<Usage>,
    pub refusal: Option<Refusal>,
}

/// A request's body, which counts against the limits for as long as any part of it is in use.
struct Held {
    bytes: Vec<u8>,
    permits: [OwnedSemaphorePermit; 2],
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Call {
    pub fn new(
        broker: Arc<Broker>,
        pod: Arc<Pod>,
        kind: Kind,
        connection: Arc<[OwnedSemaphorePermit; 2]>,
    ) -> Arc<Self> {
        broker.metrics.open_calls.inc();
        let rules = broker.rules();
        Arc::new(Self {
            broker,
            pod,
            rules,
            began: Instant::now(),
            kind,
            entry: Mutex::default(),
            _connection: connection,
        })
    }

    pub fn note(&self, change: impl FnOnce(&mut Entry)) {
        change(&mut self.entry.lock());
    }

    /// Reads a request's whole body.
    pub async fn read(&self, body: Body, limit: usize) -> Result<Bytes, Refusal> {
        match timeout(limits::BODY_TIME, self.hold(body, limit)).await {
            Ok(held) => Ok(Bytes::from_owner(held?)),
            Err(_) => Err(Ground::Invalid.because(format!("the body took over {:?} to arrive", limits::BODY_TIME))),
        }
    }

    async fn hold(&self, body: Body, limit: usize) -> Result<Held, Refusal> {
        let shares = [&self.pod.held_bytes, &self.broker.held_bytes];
        let mut held = Held { bytes: Vec::new(), permits: [reserve(shares[0], 0)?, reserve(shares[1], 0)?] };

        let mut pieces = body.into_data_stream();
        while let Some(piece) = pieces.next().await {
            let piece = piece.map_err(|error| Ground::Invalid.because(format!("cannot read the body: {error}")))?;
            if held.bytes.len() + piece.len() > limit {
                return Err(Ground::TooLarge.because(format!("the body is larger than {limit} bytes")));
            }
            for (permit, share) in held.permits.iter_mut().zip(shares) {
                permit.merge(reserve(share, piece.len())?);
            }
            held.bytes.extend_from_slice(&piece);
        }
        Ok(held)
    }
}

fn reserve(share: &Arc<Semaphore>, bytes: usize) -> Result<OwnedSemaphorePermit, Refusal> {
    let permit = share.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
    permit.map_err(|_| Ground::Busy.because("too many large requests are under way; try again"))
}

impl Drop for Call {
    fn drop(&mut self) {
        let entry = self.entry.get_mut();
        let kind: &str = self.kind.into();
        let verdict = entry.refusal.as_ref().map_or("forwarded", |refusal| refusal.ground.into());
        self.broker.metrics.open_calls.dec();
        self.broker.metrics.call_ended(kind, verdict);

        tracing::info!(
            workspace = self.pod.name,
            kind,
            host = entry.host.as_deref().map(clip),
            provider = entry.provider,
            path = entry.path.as_deref().map(clip),
            model = entry.model.as_deref().map(clip),
            repository = entry.repository.as_deref().map(clip),
            refs = entry.refs.as_deref().map(clip),
            status = entry.status,
            input_tokens = entry.usage.map(|usage| usage.input),
            output_tokens = entry.usage.map(|usage| usage.output),
            estimated_tokens = entry.usage.map(|usage| usage.estimated),
            cost = entry.usage.map(|usage| usage.cost.to_string()),
            verdict,
            cause = entry.refusal.as_ref().map(|refusal| clip(&refusal.message)),
            milliseconds = self.began.elapsed().as_millis() as u64,
            "call",
        );
    }
}

fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(LOGGED_BYTES)]
}
