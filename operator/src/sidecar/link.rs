//! A reconciler's end of a link.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use ptyard_cluster::sidecars::{Address, Sidecars};
use ptyard_protocol::link::Order;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::channel::Channel;
use super::connection::Connection;
use super::link_state::LinkState;
use super::sidecar_state::ConnectionId;

/// Connects, and connects again, until it is dropped.
pub struct Link {
    pub address: Address,
    channel: Arc<Mutex<Channel>>,
    _task: Option<AbortOnDropHandle<()>>,
}

impl Link {
    pub fn open(sidecars: Arc<Sidecars>, address: Address, wake: Arc<Notify>) -> Self {
        let channel = Arc::new(Mutex::new(Channel::new(Instant::now())));
        let connection = Connection { sidecars, address: address.clone(), channel: channel.clone(), wake };
        let task = AbortOnDropHandle::new(tokio::spawn(connection.maintain()));
        Self { address, channel, _task: Some(task) }
    }

    /// A link whose other end the caller plays.
    #[cfg(test)]
    pub fn simulated(address: Address, channel: Arc<Mutex<Channel>>) -> Self {
        Self { address, channel, _task: None }
    }

    pub fn state(&self) -> LinkState {
        self.channel.lock().state()
    }

    /// Sends an order, if the connection that it was planned for is still up and has not had it yet.
    pub fn send(&self, planned_for: ConnectionId, order: &Order) {
        self.channel.lock().send(planned_for, order);
    }
}
