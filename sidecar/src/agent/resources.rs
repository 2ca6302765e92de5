//! What the driver holds for one conversation beside its state machine: its files, feed and commands, and its
//! prompts' memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use ptyard_acp::size;
use serde_json::Value;

use super::commands::CommandLog;
use super::feed::Feed;
use super::live::{Live, Params};
use super::memory::Kept;
use super::storage::Storage;
use super::turn_checkpoints::TurnCheckpoints;
use crate::budget::Budget;

pub struct Resources {
    pub storage: Storage,
    pub checkpoints: TurnCheckpoints,
    pub commands: Arc<CommandLog>,
    pub feed: Arc<Feed>,
    /// By the id of the turn, until the agent has the prompt or the turn is over.
    pub prompts: BTreeMap<String, Kept>,
    /// Held while a prompt is admitted, written and queued, so that two of one id cannot both be new.
    pub intake: Arc<tokio::sync::Mutex<()>>,
    /// Whether routes and the operator may see the conversation.
    pub is_published: bool,
}

impl Resources {
    pub fn new(storage: Storage, checkpoints: TurnCheckpoints, budget: Budget) -> Self {
        Self {
            commands: Arc::new(CommandLog::new(budget)),
            storage,
            checkpoints,
            feed: Arc::new(Feed::new()),
            prompts: BTreeMap::new(),
            intake: Arc::default(),
            is_published: false,
        }
    }

    /// Sends attached clients a message once they can read the entries that came before it. `message` is given the
    /// `seq` of the last of those. It is dropped where there is no client, or no memory for it.
    pub fn broadcast(&self, params: Value, message: impl FnOnce(Params, u64) -> Live + Send + 'static) {
        let journal = &self.storage.journal;
        if self.feed.attached_clients() == 0 {
            return;
        }
        let backlog = journal.memory().add_to_backlog(size::of_value(&params));
        let Some(params) = Params::new(params, journal.memory()) else { return };

        let feed = self.feed.clone();
        journal.then(move |last_seq| {
            feed.broadcast(message(params, last_seq));
            drop(backlog);
        });
    }
}
