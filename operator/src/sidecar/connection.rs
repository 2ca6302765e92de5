//! The task behind a link: dials the sidecar, moves reports and orders, renews the pod's certificate, and dials again.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use ptyard_cluster::rate_limit::RateLimit;
use ptyard_cluster::sidecars::{Address, Sidecars};
use ptyard_cluster::{describe, pki};
use ptyard_protocol::limits;
use ptyard_protocol::link::{self, Order, Report};
use tokio::sync::{Notify, mpsc};
use tokio::time::error::Elapsed;
use tokio::time::{Instant, interval, sleep, sleep_until, timeout};
use tokio_tungstenite::client_async_with_config;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};

use super::channel::Channel;

/// A report costs one token, and one more for each `BYTES_PER_TOKEN`.
const TOKENS_PER_SECOND: u32 = 200;
const TOKEN_BURST: u32 = 2000;
const BYTES_PER_TOKEN: usize = 4096;
const READ_BUFFER: usize = 4096;
const PING: Duration = Duration::from_secs(10);
/// A link that is silent for this long, pings and all, is broken.
const SILENCE: Duration = Duration::from_secs(25);
/// It grows slowly, since every workspace's start waits for the first dial that succeeds.
const REDIAL: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_factor(1.3)
    .with_max_delay(Duration::from_secs(2))
    .without_max_times();

/// Why a connection ended. The text goes into status.
#[derive(Debug, thiserror::Error)]
enum LinkError {
    #[error(transparent)]
    Dial(#[from] std::io::Error),
    #[error(transparent)]
    Socket(#[from] tungstenite::Error),
    #[error(transparent)]
    TimedOut(#[from] Elapsed),
    #[error(transparent)]
    Certificate(#[from] pki::Error),
    #[error(transparent)]
    Encoding(#[from] serde_json::Error),
    #[error("the sidecar closed the link")]
    Closed,
    /// It has no source, since the parser's error would quote what the sidecar sent.
    #[error("the sidecar sent an invalid report")]
    InvalidReport,
    #[error("the sidecar did not begin with hello")]
    NoHello,
    #[error("the sidecar does not read its orders")]
    NotReading,
    #[error("the sidecar does not answer")]
    Silent,
}

pub struct Connection {
    pub sidecars: Arc<Sidecars>,
    pub address: Address,
    pub channel: Arc<Mutex<Channel>>,
    pub wake: Arc<Notify>,
}

impl Connection {
    /// Runs until it is dropped.
    pub async fn maintain(self) {
        let budget = RateLimit::new(TOKENS_PER_SECOND, TOKEN_BURST);
        let mut pauses = REDIAL.build();

        loop {
            let began = Instant::now();
            let Err(error) = self.run(&budget).await;
            if self.channel.lock().disconnected(describe(&error), Instant::now().into_std()) {
                self.wake.notify_one();
            }

            if began.elapsed() > SILENCE {
                pauses = REDIAL.build();
            }
            sleep(pauses.next().unwrap_or_default()).await;
        }
    }

    async fn run(&self, budget: &RateLimit) -> Result<Infallible, LinkError> {
        let stream = self.sidecars.dial_link(&self.address).await?;

        // A certificate is renewed once it has half of its lifetime left.
        let authority = self.sidecars.authority();
        let half_life = authority.lifetime / 2;
        let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let time_left = certificate.map(pki::time_left).unwrap_or_default();
        let mut renew_at = Instant::now() + time_left.saturating_sub(half_life).min(half_life);

        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .max_message_size(Some(limits::REPORT))
            .max_frame_size(Some(limits::REPORT));
        let handshake = client_async_with_config(format!("wss://sidecar{}", link::PATH), stream, Some(config));
        let (mut socket, _) = timeout(SILENCE, handshake).await??;

        let mut orders = None;
        let mut pings = interval(PING);
        let mut last_message_at = Instant::now();
        loop {
            let outgoing = tokio::select! {
                message = socket.next() => {
                    let message = message.ok_or(LinkError::Closed)??;
                    budget.spend(1 + (message.len() / BYTES_PER_TOKEN) as u32).await;
                    last_message_at = Instant::now();
                    if let Message::Text(text) = message {
                        self.receive(&text, &mut orders)?;
                    }
                    continue;
                }
                order = next_order(&mut orders) => encode(&order?)?,
                () = sleep_until(renew_at) => {
                    renew_at = Instant::now() + half_life;
                    encode(&Order::Renew { identity: authority.for_pod(&self.address.pod_uid)? })?
                }
                _ = pings.tick() => Message::Ping(Default::default()),
                () = sleep_until(last_message_at + SILENCE) => return Err(LinkError::Silent),
            };
            timeout(SILENCE, socket.send(outgoing)).await??;
        }
    }

    /// There are no `orders` until the hello has come.
    fn receive(&self, text: &str, orders: &mut Option<mpsc::Receiver<Order>>) -> Result<(), LinkError> {
        let report = serde_json::from_str(text).map_err(|_| LinkError::InvalidReport)?;
        match report {
            report if orders.is_some() => self.channel.lock().received(report),
            Report::Hello(hello) => *orders = Some(self.channel.lock().connected(hello)),
            _ => return Err(LinkError::NoHello),
        }
        self.wake.notify_one();
        Ok(())
    }
}

async fn next_order(orders: &mut Option<mpsc::Receiver<Order>>) -> Result<Order, LinkError> {
    match orders {
        Some(orders) => orders.recv().await.ok_or(LinkError::NotReading),
        None => std::future::pending().await,
    }
}

fn encode(order: &Order) -> Result<Message, LinkError> {
    Ok(Message::text(serde_json::to_string(order)?))
}
