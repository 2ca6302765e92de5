//! The session routes of one AgentSession.

use futures::{Stream, StreamExt};
use ptyard_protocol::agent::{
    AgentCommand, CancelTurn, CommandEntry, CommandLogPage, CommandLogQuery, ConversationState, Decision, Entry,
    HistoryPage, HistoryQuery, InterruptCommand, Prompt, Turn, WaitTurn,
};
use ptyard_protocol::routes::Operation;

use crate::body;
use crate::command_log;
use crate::endpoint::{Endpoint, NO_QUERY, Socket};
use crate::error::{Error, Result};
use crate::history;
use crate::position::Position;
use crate::sourced::Sourced;

/// A handle on an AgentSession, by its name. Making one sends nothing.
#[derive(Clone)]
pub struct Conversation {
    pub(crate) endpoint: Endpoint,
}

impl Conversation {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint }
    }

    /// For an AgentSession that must not be mistaken for another of its name.
    pub fn with_uid(self, uid: Option<String>) -> Self {
        Self { endpoint: self.endpoint.with_uid(uid) }
    }

    /// Reads the archive's copy of the history and the status, even while there is a pod.
    pub fn archived(self) -> Self {
        Self { endpoint: self.endpoint.archived() }
    }

    /// Queues a turn, and answers at once.
    pub async fn prompt(&self, request: &Prompt) -> Result<Turn> {
        self.endpoint.post_json(Operation::ConversationPrompt, request).await
    }

    /// Answers when the turn ends or the time is up.
    pub async fn wait(&self, request: &WaitTurn) -> Result<Turn> {
        Ok(self.wait_sourced(request).await?.value)
    }

    pub async fn wait_sourced(&self, request: &WaitTurn) -> Result<Sourced<Turn>> {
        let response = self.endpoint.post(Operation::ConversationWait, request).await?;
        body::read_sourced_json(response).await
    }

    pub async fn cancel(&self, request: &CancelTurn) -> Result<ConversationState> {
        self.endpoint.post_json(Operation::ConversationCancel, request).await
    }

    /// Answers a pending request for permission.
    pub async fn decide(&self, request: &Decision) -> Result<ConversationState> {
        self.endpoint.post_json(Operation::ConversationPermission, request).await
    }

    pub async fn status(&self) -> Result<ConversationState> {
        Ok(self.status_sourced().await?.value)
    }

    pub async fn status_sourced(&self) -> Result<Sourced<ConversationState>> {
        let response = self.endpoint.get(Operation::ConversationStatus, NO_QUERY).await?;
        body::read_sourced_json(response).await
    }

    /// One page of the entries after the `seq` `after`.
    pub async fn history(&self, after: u64, limit: Option<usize>) -> Result<HistoryPage> {
        Ok(self.history_sourced(after, limit).await?.value)
    }

    pub async fn history_sourced(&self, after: u64, limit: Option<usize>) -> Result<Sourced<HistoryPage>> {
        let query = HistoryQuery { after: Some(after), limit, follow: false };
        let response = self.endpoint.get(Operation::ConversationHistory, &query).await?;
        body::read_sourced_json(response).await
    }

    /// The entries after `after` that there are now, a page at a time. There is at least one page, which may be empty.
    pub fn pages(&self, after: u64) -> impl Stream<Item = Result<Sourced<Vec<Entry>>>> + Send + Unpin + use<> {
        let conversation = self.clone();
        let pages = futures::stream::try_unfold(Some(Position::new(after)), move |position| {
            let conversation = conversation.clone();
            async move {
                let Some(mut position) = position else { return Ok(None) };
                let page = conversation.history_sourced(position.seq(), None).await?;
                position.accept(&conversation.endpoint, &page).await?;

                let next = match (next_page(position.seq(), &page.value)?, page.value.entries.last()) {
                    (Some(_), Some(last)) => {
                        position.advance(last);
                        Some(position)
                    }
                    _ => None,
                };
                Ok(Some((page.map(|page| page.entries), next)))
            }
        });
        pages.boxed()
    }

    /// Every entry after `after`, without end. It resumes by `seq` when the connection breaks, and ends at a lasting
    /// error. With no pod, the archive's entries come first, and then the error that says why there is none. It
    /// fails with 409 if the archive takes over from a pod, or a pod from the archive, and numbers its entries otherwise.
    pub fn follow(&self, after: u64) -> impl Stream<Item = Result<Entry>> + Send + Unpin + use<> {
        history::follow(self.endpoint.clone(), after)
    }

    /// One page of the agent's commands and their output, after the `seq` `after`. Give 0 for all that is kept.
    pub async fn commands(&self, after: u64) -> Result<CommandLogPage> {
        let query = CommandLogQuery { after: Some(after), follow: false };
        let response = self.endpoint.get(Operation::ConversationCommands, &query).await?;
        Ok(body::read_sourced_json(response).await?.value)
    }

    /// The same without end. It resumes when the connection breaks, and ends at a lasting error, as with no pod.
    pub fn follow_commands(&self, after: u64) -> impl Stream<Item = Result<CommandEntry>> + Send + Unpin + use<> {
        command_log::follow(self.endpoint.clone(), after)
    }

    /// Ends one of the agent's commands with all that it started, and leaves the turn going. Fails with 409 if it is
    /// not running.
    pub async fn interrupt(&self, request: &InterruptCommand) -> Result<AgentCommand> {
        self.endpoint.post_json(Operation::ConversationInterrupt, request).await
    }

    /// A connection on which the conversation is an ACP agent.
    pub async fn socket(&self) -> Result<Socket> {
        self.endpoint.open_socket(Operation::ConversationAttach, NO_QUERY, None).await
    }
}

/// Where the next page starts, if there is one. A page that leads nowhere would be asked for without end.
fn next_page(after: u64, page: &HistoryPage) -> Result<Option<u64>> {
    match page.entries.last() {
        _ if !page.more => Ok(None),
        Some(last) if last.seq > after => Ok(Some(last.seq)),
        _ => Err(Error::Transport(format!("the answer is not valid: the history does not go on after entry {after}"))),
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::agent::Event;

    use super::*;

    fn page(seqs: &[u64], more: bool) -> HistoryPage {
        HistoryPage { entries: seqs.iter().map(|&seq| Entry { seq, at_ms: 0, event: Event::Unknown }).collect(), more }
    }

    #[test]
    fn pages_are_read_only_while_they_lead_on() {
        assert_eq!(next_page(3, &page(&[4, 9], true)).unwrap(), Some(9));
        assert_eq!(next_page(3, &page(&[], false)).unwrap(), None);
        assert!(next_page(3, &page(&[], true)).is_err());
        assert!(next_page(3, &page(&[3], true)).is_err());
    }
}
