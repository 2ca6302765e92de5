//! The state of a link, across its connections. No socket and no clock.
//!
//! An order goes only on the connection that it was planned for. On a later one it would precede the settings, and
//! would rest on reports that the hello has replaced.

use std::collections::HashMap;
use std::time::Instant;

use ptyard_protocol::link::{Hello, Order, Report};
use tokio::sync::mpsc;

use super::link_state::{LinkState, Outage};
use super::sidecar_state::{ConnectionId, SidecarState};
use crate::digest::digest;

/// Orders that wait for the socket.
const QUEUED_ORDERS: usize = 2048;

/// What an order is about. A later order on the same subject takes its place.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Subject {
    Settings,
    Child(String),
    Task,
    Other,
}

impl Subject {
    fn of(order: &Order) -> Self {
        match order.uid() {
            Some(uid) => Self::Child(uid.into()),
            None if matches!(order, Order::Configure(_)) => Self::Settings,
            None if matches!(order, Order::Task(_)) => Self::Task,
            None => Self::Other,
        }
    }
}

pub struct Channel {
    state: LinkState,
    connections: u64,
    orders: Option<mpsc::Sender<Order>>,
    /// The digest of the last order on each subject that this connection has been given.
    sent: HashMap<Subject, String>,
}

impl Channel {
    pub fn new(now: Instant) -> Self {
        let outage = Outage { since: now, cause: "connecting".into() };
        let state = LinkState { sidecar: None, outage: Some(outage) };
        // The count begins anywhere, so that the connections of two links never share an id.
        Self { state, connections: fastrand::u64(..), orders: None, sent: HashMap::new() }
    }

    pub fn state(&self) -> LinkState {
        self.state.clone()
    }

    /// Begins a connection, and gives the orders to send on it.
    pub fn connected(&mut self, hello: Hello) -> mpsc::Receiver<Order> {
        self.connections = self.connections.wrapping_add(1);
        let sidecar = SidecarState::new(hello, ConnectionId(self.connections));
        self.state = LinkState { sidecar: Some(sidecar), outage: None };
        self.sent.clear();

        let (sender, receiver) = mpsc::channel(QUEUED_ORDERS);
        self.orders = Some(sender);
        receiver
    }

    pub fn received(&mut self, report: Report) {
        if let Report::Gone { uid } = &report {
            self.sent.remove(&Subject::Child(uid.clone()));
        }
        if let Some(sidecar) = &mut self.state.sidecar {
            sidecar.update(report);
        }
    }

    /// Notes that a connection has ended or could not be made. Says whether that changes the state.
    pub fn disconnected(&mut self, cause: String, now: Instant) -> bool {
        self.orders = None;
        match &mut self.state.outage {
            Some(outage) if outage.cause == cause => return false,
            Some(outage) => outage.cause = cause,
            None => self.state.outage = Some(Outage { since: now, cause }),
        }
        true
    }

    /// Queues an order, unless it is the last one that was sent on its subject.
    pub fn send(&mut self, planned_for: ConnectionId, order: &Order) {
        let Some(orders) = &self.orders else { return };
        let Some(sidecar) = &mut self.state.sidecar else { return };
        let subject = Subject::of(order);
        let digest = digest(order);
        if sidecar.connection != planned_for || self.sent.get(&subject) == Some(&digest) {
            return;
        }

        if orders.try_send(order.clone()).is_err() {
            // The sidecar is not reading. This ends the connection, and the next starts from nothing.
            self.orders = None;
            return;
        }
        self.sent.insert(subject, digest);
        if let Order::Forget { uid } = order {
            sidecar.forgetting.insert(uid.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc::error::TryRecvError;

    use super::*;

    fn connection(channel: &Channel) -> ConnectionId {
        channel.state().sidecar.unwrap().connection
    }

    fn forget(uid: usize) -> Order {
        Order::Forget { uid: uid.to_string() }
    }

    #[test]
    fn an_order_goes_once_and_only_on_the_connection_that_it_was_planned_for() {
        let mut channel = Channel::new(Instant::now());
        let mut first_orders = channel.connected(Hello::default());
        let first = connection(&channel);
        channel.send(first, &forget(1));
        channel.send(first, &forget(1));
        assert_eq!(first_orders.try_recv(), Ok(forget(1)));
        assert_eq!(first_orders.try_recv(), Err(TryRecvError::Empty));

        channel.disconnected("reset".into(), Instant::now());
        let mut second_orders = channel.connected(Hello::default());
        channel.send(first, &forget(2));
        assert_eq!(second_orders.try_recv(), Err(TryRecvError::Empty));

        channel.send(connection(&channel), &forget(1));
        assert_eq!(second_orders.try_recv(), Ok(forget(1)));
    }

    #[test]
    fn a_sidecar_that_does_not_read_loses_its_connection() {
        let mut channel = Channel::new(Instant::now());
        let orders = channel.connected(Hello::default());
        let connection = connection(&channel);

        for uid in 0..=QUEUED_ORDERS {
            assert!(!orders.is_closed());
            channel.send(connection, &forget(uid));
        }
        assert!(orders.is_closed());
    }
}
