//! Serves the operator's link: takes its updates, and reports what has been used. A new link ends the one before it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener;
use futures::{SinkExt, StreamExt};
use ptyard_protocol::broker::{HEARTBEAT, MESSAGE_BYTES, Report, SILENCE, Update};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_rustls::server::TlsStream;
use tokio_util::codec::{Framed, LinesCodec};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::identity::Identity;
use super::strangers::Strangers;
use crate::broker::{Broker, Extent};

/// Handshakes from one address.
const HANDSHAKES: usize = 8;
const HANDSHAKE_TIME: Duration = Duration::from_secs(5);
/// The least time between two reports of usage. Each becomes writes of status. A crash loses this much, and the calls
/// in flight.
const REPORT_SPACING: Duration = Duration::from_secs(1);
/// How often it looks for what sends no word: a Secret that has changed, a period that has ended.
const LOOK_INTERVAL: Duration = Duration::from_secs(2);

/// Returns once the last report has left, which follows `settled`.
pub async fn serve(
    mut listener: TcpListener,
    broker: Arc<Broker>,
    identity: Arc<Identity>,
    settled: CancellationToken,
) {
    let strangers = Strangers::new(HANDSHAKES);
    let mut handshakes = JoinSet::new();
    let mut current: Option<AbortOnDropHandle<()>> = None;

    loop {
        tokio::select! {
            (stream, peer) = Listener::accept(&mut listener) => {
                let Some(stranger) = strangers.admit(peer.ip()) else { continue };
                let _ = stream.set_nodelay(true);
                let handshake = timeout(HANDSHAKE_TIME, identity.for_link().accept(stream));
                handshakes.spawn(async move { (handshake.await, stranger) });
            }
            Some(handshake) = handshakes.join_next() => {
                let Ok((Ok(Ok(stream)), _)) = handshake else { continue };
                // It must have ended before the new one begins, or it could take changes that the new one should report.
                if let Some(earlier) = current.take() {
                    earlier.abort();
                    let _ = earlier.await;
                }
                let link = Link::new(stream, broker.clone(), identity.clone());
                current = Some(AbortOnDropHandle::new(tokio::spawn(link.run(settled.clone()))));
            }
            () = settled.cancelled() => break,
        }
    }

    if let Some(link) = current {
        let _ = link.await;
    }
}

struct Link {
    lines: Framed<TlsStream<TcpStream>, LinesCodec>,
    broker: Arc<Broker>,
    identity: Arc<Identity>,
    /// Without its accounts and refusals, which are news each time.
    last_report: Option<Report>,
    reported_at: Instant,
}

impl Link {
    fn new(stream: TlsStream<TcpStream>, broker: Arc<Broker>, identity: Arc<Identity>) -> Self {
        let lines = Framed::new(stream, LinesCodec::new_with_max_length(MESSAGE_BYTES));
        Self { lines, broker, identity, last_report: None, reported_at: Instant::now() }
    }

    async fn run(mut self, settled: CancellationToken) {
        if let Err(error) = self.exchange(settled).await {
            tracing::warn!(%error, "the operator's link has ended");
        }
    }

    async fn exchange(&mut self, settled: CancellationToken) -> io::Result<()> {
        let first = timeout(SILENCE, self.lines.next()).await?;
        self.apply(first.and_then(Result::ok), Extent::Whole)?;

        let mut heard_at = Instant::now();
        let mut look_at = heard_at;
        loop {
            tokio::select! {
                line = self.lines.next() => {
                    heard_at = Instant::now();
                    if self.apply(line.and_then(Result::ok), Extent::Changes)? {
                        look_at = heard_at;
                    }
                }
                () = self.broker.news.notified() => {
                    let spacing = if self.broker.is_report_awaited() { Duration::ZERO } else { REPORT_SPACING };
                    look_at = look_at.min(self.reported_at + spacing);
                }
                () = sleep_until(look_at) => {
                    self.report_if_due().await?;
                    look_at = Instant::now() + LOOK_INTERVAL;
                }
                () = sleep_until(heard_at + SILENCE) => return Err(io::ErrorKind::TimedOut.into()),
                () = settled.cancelled() => break,
            }
        }

        self.report_if_due().await?;
        SinkExt::<String>::close(&mut self.lines).await.map_err(io::Error::other)?;
        // Closing a socket with an unread update in it would reset it, and the last report could be lost.
        while let Some(Ok(_)) = self.lines.next().await {}
        Ok(())
    }

    /// Says whether the rules have changed, which the operator waits to hear.
    fn apply(&self, line: Option<String>, extent: Extent) -> io::Result<bool> {
        let line = line.ok_or(io::ErrorKind::UnexpectedEof)?;
        // The parser's error could quote a token or a key.
        let update: Update = serde_json::from_str(&line).map_err(|_| io::Error::other("an update is not valid"))?;
        if let Some(pem) = &update.identity {
            self.identity.renew(pem)?;
        }

        let has_rules = update.rules.is_some();
        self.broker.apply(update, extent);
        Ok(has_rules)
    }

    async fn report_if_due(&mut self) -> io::Result<()> {
        let report = self.broker.report();
        if self.last_report.as_ref() == Some(&report) && self.reported_at.elapsed() < HEARTBEAT {
            return Ok(());
        }

        let line = serde_json::to_string(&report)?;
        timeout(SILENCE, self.lines.send(line)).await?.map_err(io::Error::other)?;
        self.last_report = Some(Report { accounts: Vec::new(), refusals: Vec::new(), ..report });
        self.reported_at = Instant::now();
        Ok(())
    }
}
