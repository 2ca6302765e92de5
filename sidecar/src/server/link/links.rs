//! Serves the operator's links, and carries out their orders.
//!
//! Several links can be open at once, as after a change of leader. All get reports, but only the newest is obeyed.

use std::sync::Arc;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use ptyard_protocol::limits;
use ptyard_protocol::link::{Converse, Order};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::fence::{Fence, LinkId};
use super::reporter::Reporter;
use super::settings_gate::{EarlierSettings, SettingsGate, TooManyOrders};
use crate::http::{Reply, Request};
use crate::server::identity::Identity;
use crate::sidecar::Sidecar;
use crate::socket::{self, Socket};

pub struct Links {
    sidecar: Arc<Sidecar>,
    identity: Arc<Identity>,
    fence: Mutex<Fence>,
}

impl Links {
    pub fn new(sidecar: Arc<Sidecar>, identity: Arc<Identity>) -> Self {
        Self { sidecar, identity, fence: Mutex::default() }
    }

    pub fn accept(self: Arc<Self>, request: Request) -> Reply {
        socket::accept(request, None, limits::ORDER, async move |socket| {
            // A link that breaks is the operator's to open again.
            let _ = self.serve(socket).await;
        })
    }

    /// Returning hangs up. If anyone is still at the other end, they dial again and order what they want by then.
    async fn serve(&self, mut socket: Socket) -> Result<(), Error> {
        let host = &self.sidecar.host;
        let link = self.fence.lock().open_link();
        let earlier = if host.is_configured() { EarlierSettings::Workspace } else { EarlierSettings::NoneOrPool };
        let mut gate = SettingsGate::new(earlier);

        let mut changed = host.subscribe();
        let mut reporter = Reporter::default();
        socket.send(socket::json(&reporter.hello(&self.sidecar))).await?;

        loop {
            tokio::select! {
                message = timeout(limits::PING_TIMEOUT, socket.next()) => {
                    // The operator pings, so silence means that it has gone.
                    let Ok(Some(message)) = message else { return Ok(()) };
                    let Message::Text(text) = message? else { continue };
                    if !self.fence.lock().is_newest(link) {
                        return Ok(());
                    }
                    if let Err(error) = self.receive(link, &mut gate, &text).await {
                        eprintln!("closing the link: {error}");
                        return Ok(());
                    }
                }
                _ = changed.changed() => {
                    for report in reporter.changes(&self.sidecar) {
                        socket.feed(socket::json(&report)).await?;
                    }
                    socket.flush().await?;
                }
            }
        }
    }

    async fn receive(&self, link: LinkId, gate: &mut SettingsGate, text: &str) -> Result<(), TooManyOrders> {
        let order = match serde_json::from_str(text) {
            Ok(order) => order,
            Err(error) => {
                eprintln!("cannot read an order: {error}");
                return Ok(());
            }
        };

        for order in gate.receive(order, text.len())? {
            self.prepare(&order).await;
            // A newer link may have opened meanwhile, and been told a state that this order would overturn.
            if !self.fence.lock().is_newest(link) {
                break;
            }
            self.carry_out(order);
        }
        Ok(())
    }

    /// The part of an order that takes time, and that the orders after it must wait for.
    async fn prepare(&self, order: &Order) {
        match order {
            Order::Configure(settings) => self.sidecar.prepare_volume(settings).await,
            Order::Sleep { .. } => self.sidecar.background.look().await,
            _ => {}
        }
    }

    /// Whatever else takes time goes on in a task, so that one slow stop delays no other order.
    fn carry_out(&self, order: Order) {
        let sidecar = &self.sidecar;
        if !sidecar.deleted.admits(&order) {
            return;
        }

        let refuses_work = sidecar.host.is_asleep();
        match order {
            Order::Start(_) | Order::Stop { .. } | Order::Task(_) if refuses_work => {}
            // Its history can be read only once it is known.
            Order::Converse(converse) if refuses_work => sidecar.agent.converse(Converse { prompt: None, ..converse }),

            Order::Configure(settings) => sidecar.configure(settings),
            Order::Start(start) => sidecar.shells.start(&start),
            Order::Stop { uid, session_id } => sidecar.shells.stop(&uid, &session_id),
            Order::Remember(report) => sidecar.shells.remember(report),
            Order::Converse(converse) => sidecar.agent.converse(converse),
            Order::Task(order) => sidecar.tasks.obey(*order),
            Order::Sleep { question, idle_ms } => sidecar.ask_to_sleep(question, Duration::from_millis(idle_ms)),
            Order::Forget { uid } => sidecar.forget(uid),
            Order::Renew { identity } => {
                if let Err(error) = self.identity.renew(&identity) {
                    eprintln!("cannot renew the certificate: {error}");
                }
            }
            Order::WindDown => sidecar.begin_wind_down(),
            Order::Unknown => {}
        }
    }
}
