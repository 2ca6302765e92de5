//! How those who wait on a conversation, follow it or are attached to it hear from the driver.
//!
//! All that matters is in the history, which each of them reads from its own position. So a slow one delays nobody.

use std::sync::{Arc, OnceLock};

use tokio::sync::{broadcast, watch};

use super::live::Live;

/// Live messages that wait for a slow client. It can miss older ones without harm.
const LIVE_QUEUE: usize = 32;

pub struct Feed {
    changed: watch::Sender<()>,
    live: broadcast::Sender<Arc<Live>>,
    erased: OnceLock<ptyard_acp::Conversation>,
}

impl Feed {
    pub fn new() -> Self {
        Self { changed: watch::Sender::new(()), live: broadcast::Sender::new(LIVE_QUEUE), erased: OnceLock::new() }
    }

    /// The conversation's state has changed, or its history has grown.
    pub fn announce(&self) {
        self.changed.send_replace(());
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn broadcast(&self, message: Live) {
        let _ = self.live.send(Arc::new(message));
    }

    pub fn attach(&self) -> broadcast::Receiver<Arc<Live>> {
        self.live.subscribe()
    }

    pub fn attached_clients(&self) -> usize {
        self.live.receiver_count()
    }

    /// Keeps the last state of a conversation that has been erased, for those who still wait on its turns.
    pub fn close(&self, conversation: ptyard_acp::Conversation) {
        let _ = self.erased.set(conversation);
        self.announce();
    }

    pub fn erased(&self) -> Option<&ptyard_acp::Conversation> {
        self.erased.get()
    }
}
