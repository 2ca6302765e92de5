//! The leader's connection to one sidecar: what it has reported, and orders to it.
//!
//! User code shares the sidecar's uid, so reports are bounded in size, number and rate before anything reads them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use ptyard_cluster::rate_limit::RateLimit;
use ptyard_cluster::sidecars::{Address, Sidecars};
use ptyard_cluster::{describe, pki};
use ptyard_protocol::agent::AgentState;
use ptyard_protocol::limits;
use ptyard_protocol::link::{self, ConversationReport, Order, Report, SetupReport, ShellReport, UsageReport};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, interval, sleep, sleep_until, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_util::task::AbortOnDropHandle;

use crate::resolve::digest;
use crate::verdict::clip;

const ORDERS: usize = 2048;
/// Shells and conversations that one sidecar may report, each. Retained volumes can hold earlier conversations.
const OBJECTS: usize = 2048;
/// A report costs one token, and one more for each 4 KiB.
const REPORTS_PER_SECOND: u32 = 200;
const REPORT_BURST: u32 = 2000;
const PING: Duration = Duration::from_secs(10);
/// A link that is silent for this long, pings and all, is broken.
const SILENCE: Duration = Duration::from_secs(25);
const REDIAL: std::ops::Range<Duration> = Duration::from_millis(20)..Duration::from_secs(2);

/// What one boot of a sidecar has reported.
#[derive(Debug, Clone, Default)]
pub struct Sidecar {
    pub boot_id: String,
    pub configured: bool,
    /// Differs for each connection, on which orders may have been lost.
    pub connection: u64,
    pub shells: BTreeMap<String, Arc<ShellReport>>,
    pub conversations: BTreeMap<String, Arc<ConversationReport>>,
    pub agent: AgentState,
    pub setup: SetupReport,
    pub usage: UsageReport,
}

#[derive(Debug, Clone)]
pub struct LinkState {
    /// Kept when the link breaks, since its last words may be about sessions that have ended.
    pub sidecar: Option<Sidecar>,
    /// Since when there has been no connection, and why.
    pub broken: Option<(Instant, String)>,
}

struct Shared {
    state: LinkState,
    orders: Option<mpsc::Sender<Order>>,
    /// What this connection has been sent, by subject.
    sent: HashMap<String, String>,
}

/// Connects, and connects again, until it is dropped.
pub struct Link {
    pub address: Address,
    shared: Arc<Mutex<Shared>>,
    _task: AbortOnDropHandle<()>,
}

impl Link {
    pub fn open(sidecars: Arc<Sidecars>, address: Address, wake: Arc<Notify>) -> Self {
        let state = LinkState { sidecar: None, broken: Some((Instant::now(), "connecting".into())) };
        let shared = Arc::new(Mutex::new(Shared { state, orders: None, sent: HashMap::new() }));
        let task = tokio::spawn(maintain(sidecars, address.clone(), shared.clone(), wake));
        Self { address, shared, _task: AbortOnDropHandle::new(task) }
    }

    pub fn state(&self) -> LinkState {
        self.shared.lock().state.clone()
    }

    pub fn has_sent(&self, order: &Order) -> bool {
        self.shared.lock().sent.get(subject(order)) == Some(&digest(order))
    }

    /// Sends an order, unless it was the last one sent on its subject.
    ///
    /// It goes only on the connection that `seen` came from. On a later one it would precede the settings.
    pub fn order(&self, seen: &Sidecar, order: Order) {
        let subject = subject(&order).to_owned();
        let (shared, digest) = (&mut *self.shared.lock(), digest(&order));
        if shared.state.sidecar.as_ref().is_some_and(|sidecar| sidecar.connection == seen.connection)
            && shared.sent.get(&subject) != Some(&digest)
        {
            // A full queue means that the sidecar is not reading. The next connection starts from nothing.
            if shared.orders.take_if(|orders| orders.try_send(order).is_err()).is_none() {
                shared.sent.insert(subject, digest);
            }
        }
    }
}

fn subject(order: &Order) -> &str {
    match order {
        Order::Start(link::Start { uid, .. })
        | Order::Remember(ShellReport { uid, .. })
        | Order::Converse(link::Converse { uid, .. })
        | Order::Stop { uid, .. }
        | Order::Forget { uid } => uid,
        Order::Configure(_) => "/settings",
        _ => "/other",
    }
}

async fn maintain(sidecars: Arc<Sidecars>, address: Address, shared: Arc<Mutex<Shared>>, wake: Arc<Notify>) {
    let (mut pause, mut budget) = (REDIAL.start, RateLimit::new(REPORTS_PER_SECOND, REPORT_BURST));
    loop {
        let began = Instant::now();
        let Err(cause) = converse(&sidecars, &address, &shared, &wake, &mut budget).await;
        let cause = describe(&*cause);
        {
            let shared = &mut *shared.lock();
            shared.orders = None;
            let (since, before) = shared.state.broken.take().unwrap_or_else(|| (Instant::now(), String::new()));
            if before != cause {
                wake.notify_one();
            }
            shared.state.broken = Some((since, cause));
        }
        pause = if began.elapsed() > SILENCE { REDIAL.start } else { pause.mul_f64(1.3).min(REDIAL.end) };
        sleep(pause).await;
    }
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

async fn converse(
    sidecars: &Sidecars,
    address: &Address,
    shared: &Mutex<Shared>,
    wake: &Notify,
    budget: &mut RateLimit,
) -> Result<std::convert::Infallible, Cause> {
    let (stream, authority) = (sidecars.dial_link(address).await?, sidecars.authority());
    let left = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).map(pki::time_left).unwrap_or_default();
    let mut renew_at = Instant::now() + left.saturating_sub(authority.lifetime / 2).min(authority.lifetime / 2);
    let config = WebSocketConfig::default()
        .read_buffer_size(4096)
        .max_message_size(Some(limits::REPORT))
        .max_frame_size(Some(limits::REPORT));
    let handshake =
        tokio_tungstenite::client_async_with_config(format!("wss://sidecar{}", link::PATH), stream, Some(config));
    let (mut socket, _) = timeout(SILENCE, handshake).await??;

    let (sender, mut orders) = mpsc::channel(ORDERS);
    let (mut sender, mut pings, mut heard) = (Some(sender), interval(PING), Instant::now());
    loop {
        let outgoing = tokio::select! {
            message = socket.next() => {
                let message = message.ok_or("the sidecar closed the link")??;
                budget.spend(1 + (message.len() / 4096) as u32).await;
                heard = Instant::now();
                if let Message::Text(text) = message {
                    shared.lock().take(serde_json::from_str(&text).map_err(|_| "the sidecar sent an invalid report")?, &mut sender)?;
                    wake.notify_one();
                }
                continue;
            }
            order = orders.recv() => Message::text(serde_json::to_string(&order.ok_or("the sidecar does not read its orders")?)?),
            () = sleep_until(renew_at) => {
                renew_at = Instant::now() + authority.lifetime / 2;
                Message::text(serde_json::to_string(&Order::Renew { identity: authority.for_pod(&address.pod_uid)? })?)
            }
            _ = pings.tick() => Message::Ping(Default::default()),
            () = sleep_until(heard + SILENCE) => return Err("the sidecar does not answer".into()),
        };
        timeout(SILENCE, socket.send(outgoing)).await??;
    }
}

impl Shared {
    fn take(&mut self, report: Report, sender: &mut Option<mpsc::Sender<Order>>) -> Result<(), Cause> {
        match (report, sender.take(), &mut self.state.sidecar) {
            (Report::Hello(hello), Some(sender), _) => {
                let mut sidecar = Sidecar {
                    boot_id: clip(hello.boot_id, 64),
                    configured: hello.configured,
                    connection: fastrand::u64(..),
                    ..Sidecar::default()
                };
                let own = [Report::Agent(hello.agent), Report::Setup(hello.setup), Report::Usage(hello.usage)];
                let objects = hello
                    .shells
                    .into_iter()
                    .map(Report::Shell)
                    .chain(hello.conversations.into_iter().map(Report::Conversation));
                objects.chain(own).for_each(|report| sidecar.take(report));
                *self = Self {
                    state: LinkState { sidecar: Some(sidecar), broken: None },
                    orders: Some(sender),
                    sent: HashMap::new(),
                };
            }
            (report, None, Some(sidecar)) => {
                if let Report::Gone { uid } = &report {
                    self.sent.remove(uid);
                }
                sidecar.take(report);
            }
            _ => return Err("the sidecar did not begin with hello".into()),
        }
        Ok(())
    }
}

fn bound<'a>(bytes: usize, texts: impl IntoIterator<Item = &'a mut String>) {
    texts.into_iter().for_each(|text| *text = clip(std::mem::take(text), bytes).replace('\0', "").as_str().into());
}

fn keep<T>(objects: &mut BTreeMap<String, Arc<T>>, uid: String, report: T) {
    if objects.len() < OBJECTS || objects.contains_key(&uid) {
        objects.insert(uid, Arc::new(report));
    }
}

impl Sidecar {
    fn take(&mut self, report: Report) {
        const WORD: usize = 64;
        const SENTENCE: usize = 1024;
        match report {
            Report::Shell(mut shell) => {
                let session = &mut shell.session;
                let (reason, message) =
                    session.failure.as_mut().map(|failure| (&mut failure.reason, &mut failure.message)).unzip();
                bound(
                    WORD,
                    [&mut shell.uid, &mut session.session_id].into_iter().chain(&mut session.signal).chain(reason),
                );
                bound(SENTENCE, session.cwd.iter_mut().chain([&mut shell.name]).chain(message));
                keep(&mut self.shells, shell.uid.clone(), shell);
            }
            Report::Conversation(mut conversation) => {
                let (state, first) = (&mut conversation.state, &mut conversation.first_turn);
                state.pending_permissions.truncate(limits::PENDING_PERMISSIONS);
                for permission in &mut state.pending_permissions {
                    (permission.tool_call, permission.options) = Default::default();
                    bound(WORD, [&mut permission.id, &mut permission.kind]);
                }
                if let Some(turn) = first {
                    (turn.stderr, turn.message) = (None, None);
                    bound(WORD, turn.stop_reason.iter_mut().chain([&mut turn.id]));
                    bound(SENTENCE, &mut turn.error);
                }
                bound(
                    WORD,
                    [&mut conversation.uid, &mut conversation.workspace_uid]
                        .into_iter()
                        .chain(&mut state.last_stop_reason),
                );
                bound(
                    SENTENCE,
                    state.acp_session_id.iter_mut().chain(&mut state.last_error).chain([&mut conversation.name]),
                );
                keep(&mut self.conversations, conversation.uid.clone(), conversation);
            }
            Report::Agent(mut agent) => {
                bound(WORD, &mut agent.signal);
                self.agent = agent;
            }
            Report::Setup(setup) => self.setup = setup,
            Report::Usage(usage) => self.usage = usage,
            Report::Gone { uid } => drop((self.shells.remove(&uid), self.conversations.remove(&uid))),
            Report::Hello(_) | Report::Unknown => {}
        }
    }
}

#[test]
fn a_sidecar_cannot_fill_the_operators_memory_or_an_objects_status() {
    let mut sidecar = Sidecar::default();
    let session = link::Session { cwd: Some("é".repeat(5000)), signal: Some("x".repeat(5000)), ..Default::default() };
    for n in 0..OBJECTS + 10 {
        sidecar.take(Report::Shell(ShellReport {
            uid: n.to_string(),
            session: session.clone(),
            ..ShellReport::default()
        }));
    }
    let kept = &sidecar.shells["0"].session;
    assert_eq!(
        (sidecar.shells.len(), kept.cwd.as_ref().unwrap().len(), kept.signal.as_ref().unwrap().len()),
        (OBJECTS, 1024, 64)
    );
}
