//! The session routes of one AgentSession.

use futures::Stream;
use ptyard_protocol::agent::{
    CancelTurn, ConversationState, Decision, Entry, HistoryPage, HistoryQuery, Prompt, Turn, WaitTurn,
};
use ptyard_protocol::routes::Operation;

use crate::endpoint::{Endpoint, NO_QUERY, Socket};
use crate::error::Result;
use crate::history;

/// A handle on an AgentSession, by its name. Making one sends nothing.
#[derive(Clone)]
pub struct Conversation {
    endpoint: Endpoint,
}

impl Conversation {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint }
    }

    /// Queues a turn, and answers at once.
    pub async fn prompt(&self, request: &Prompt) -> Result<Turn> {
        self.endpoint.post_json(Operation::ConversationPrompt, request).await
    }

    /// Answers when the turn ends or the time is up.
    pub async fn wait(&self, request: &WaitTurn) -> Result<Turn> {
        self.endpoint.post_json(Operation::ConversationWait, request).await
    }

    pub async fn cancel(&self, request: &CancelTurn) -> Result<ConversationState> {
        self.endpoint.post_json(Operation::ConversationCancel, request).await
    }

    /// Answers a pending request for permission.
    pub async fn decide(&self, request: &Decision) -> Result<ConversationState> {
        self.endpoint.post_json(Operation::ConversationPermission, request).await
    }

    pub async fn status(&self) -> Result<ConversationState> {
        self.endpoint.get_json(Operation::ConversationStatus, NO_QUERY).await
    }

    /// One page of the entries after the `seq` `after`.
    pub async fn history(&self, after: u64, limit: Option<usize>) -> Result<HistoryPage> {
        let query = HistoryQuery { after: Some(after), limit, follow: false };
        self.endpoint.get_json(Operation::ConversationHistory, &query).await
    }

    /// Every entry after `after`, without end. It resumes by `seq` when the connection breaks, and ends at a lasting
    /// error.
    pub fn follow(&self, after: u64) -> impl Stream<Item = Result<Entry>> + Send + Unpin + use<> {
        history::follow(self.endpoint.clone(), after)
    }

    /// A connection on which the conversation is an ACP agent.
    pub async fn socket(&self) -> Result<Socket> {
        self.endpoint.open_socket(Operation::ConversationAttach, NO_QUERY, None).await
    }
}
