//! Follows the commands of a conversation's agent as server-sent events, across broken connections and new pods.

use futures::stream::BoxStream;
use ptyard_protocol::agent::{CommandEntry, CommandLogQuery};
use ptyard_protocol::routes::Operation;

use crate::body::{self, Lines};
use crate::endpoint::Endpoint;
use crate::error::Result;
use crate::event_stream::{self, MAX_LINE, Source};

pub(crate) fn follow(endpoint: Endpoint, after: u64) -> BoxStream<'static, Result<CommandEntry>> {
    event_stream::follow(CommandLog { endpoint, after })
}

struct CommandLog {
    endpoint: Endpoint,
    after: u64,
}

impl Source for CommandLog {
    type Entry = CommandEntry;

    async fn open(&mut self) -> Result<Lines> {
        let query = CommandLogQuery { after: Some(self.after), follow: true };
        let response = self.endpoint.get(Operation::ConversationCommands, &query).await?;
        Ok(body::into_lines(response, MAX_LINE))
    }

    fn advance(&mut self, entry: &CommandEntry) -> bool {
        self.after = entry.seq;
        true
    }
}
