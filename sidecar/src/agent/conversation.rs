//! A handle on one conversation, for routes and attached clients. It holds no state: the driver does.
//!
//! It stays good after the conversation has been erased, and then shows its last state.

use std::io;
use std::sync::Arc;

use ptyard_acp::{ConversationId, Prompt};
use ptyard_protocol::agent::{ConversationState, Decision, FinalMessage, Turn};
use ptyard_protocol::records::ConversationRecords;
use ptyard_protocol::{ApiError, limits};
use serde_json::Value;

use super::driver::{Answer, Driver};
use super::feed::Feed;
use super::history::Reader;
use crate::host::{self, Host};

pub struct Conversation {
    id: ConversationId,
    driver: Arc<Driver>,
    feed: Arc<Feed>,
}

/// Reading and waiting.
impl Conversation {
    pub(super) fn find(driver: &Arc<Driver>, id: ConversationId) -> Option<Self> {
        let feed = driver.feed(&id)?;
        Some(Self { id, driver: driver.clone(), feed })
    }

    pub(super) fn host(&self) -> &Host {
        self.driver.host()
    }

    pub(super) fn feed(&self) -> &Feed {
        &self.feed
    }

    pub(super) fn read<T>(&self, look: impl FnOnce(&ptyard_acp::Conversation) -> T) -> T {
        self.driver.read(|machine| {
            let conversation = self.feed.erased().or_else(|| machine.conversation(&self.id));
            look(conversation.expect("the driver moves an erased conversation to its feed, under its lock"))
        })
    }

    /// Waits until the conversation is like this.
    pub(super) async fn until(&self, check: impl Fn(&ptyard_acp::Conversation) -> bool) {
        host::until(self.feed.subscribe(), || self.read(&check).then_some(())).await;
    }

    pub(super) fn is_erased(&self) -> bool {
        self.feed.erased().is_some()
    }

    pub(super) fn status(&self) -> ConversationState {
        self.read(ptyard_acp::Conversation::status)
    }

    /// What the operator copies to the archive, beside the history.
    pub fn records(&self) -> ConversationRecords {
        self.read(ptyard_acp::Conversation::records)
    }

    /// A turn by id, by default the latest.
    pub(super) fn turn(&self, id: Option<&str>) -> Option<Turn> {
        self.read(|conversation| conversation.turn(id).cloned())
    }

    /// Waits until its record is on disk, or has failed to get there.
    pub(super) async fn flushed(&self) -> io::Result<()> {
        self.driver.flushed(&self.id).await
    }

    /// Reads the history's entries whose `seq` is greater than `after`.
    pub(super) fn reader(&self, after: u64) -> Reader {
        Reader::new(self.driver.folder(&self.id), after)
    }

    /// Reads only what the history gains from now on.
    pub(super) async fn reader_at_end(&self) -> io::Result<Reader> {
        // The driver knows the end only once it has appended.
        let mut reader = self.reader(self.driver.last_seq(&self.id));
        while !reader.read(limits::HISTORY_PAGE).await?.is_empty() {}
        Ok(reader)
    }

    /// What the agent said after the turn's last tool call, late chunks included.
    pub(super) async fn final_message(&self, turn: &Turn) -> io::Result<String> {
        let mut reader = self.reader(turn.seq);
        let mut message = FinalMessage::of(turn);
        while !message.is_complete() {
            let entries = reader.read(limits::HISTORY_PAGE).await?;
            if entries.is_empty() {
                break;
            }
            for entry in entries {
                message.read(&entry);
            }
        }
        Ok(message.into_text())
    }
}

/// Events. [`ptyard_acp::Bridge`] says what each does.
impl Conversation {
    pub(super) fn prompt(&self, prompt: Prompt) -> Result<Turn, ApiError> {
        self.driver.prompt(&self.id, prompt)
    }

    /// For a prompt whose sender wants the agent's own response.
    pub(super) fn new_answer(&self) -> Answer {
        self.driver.new_answer()
    }

    /// Cancels one turn, or all that have not ended. Returns the running turn, if it is among them.
    pub(super) fn cancel(&self, turn: Option<&str>) -> Option<String> {
        self.driver.update(|machine, now| machine.cancel(&self.id, turn, now))
    }

    /// Cancels these turns and the running one, in one step, so that the next turn in the queue is spared.
    pub(super) fn cancel_with_running(&self, turns: &[String]) {
        self.driver.update(|machine, now| {
            for turn in turns {
                machine.cancel(&self.id, Some(turn), now);
            }
            machine.cancel_running(&self.id, now);
        });
    }

    pub(super) fn decide(&self, decision: &Decision, by: &str) -> Result<(), ApiError> {
        Ok(self.driver.update(|machine, now| machine.decide(&self.id, decision, by, now))?)
    }

    /// The agent's answer to `initialize`.
    pub(super) fn agent(&self) -> Answer {
        self.driver.ask(|machine, ticket| machine.need_agent(ticket))
    }

    /// The agent's answer to opening the session.
    pub(super) fn session(&self) -> Answer {
        self.driver.ask(|machine, ticket| machine.need_session(&self.id, ticket))
    }

    pub(super) fn forward_request(&self, method: String, params: Value) -> Answer {
        self.driver.ask(|machine, ticket| machine.forward_request(&self.id, method, params, ticket))
    }

    pub(super) fn forward_notification(&self, method: String, params: Value) {
        self.driver.update(|machine, _| machine.forward_notification(&self.id, method, params));
    }
}
