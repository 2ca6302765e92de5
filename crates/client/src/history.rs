//! Follows a conversation's history as server-sent events, across broken connections. No entry is repeated or skipped.

use futures::stream::BoxStream;
use ptyard_protocol::agent::{Entry, HistoryQuery};
use ptyard_protocol::routes::Operation;

use crate::body::{self, Lines};
use crate::endpoint::Endpoint;
use crate::error::Result;
use crate::event_stream::{self, MAX_LINE, Source};
use crate::position::Position;
use crate::sourced::Sourced;

pub(crate) fn follow(endpoint: Endpoint, after: u64) -> BoxStream<'static, Result<Entry>> {
    event_stream::follow(History { endpoint, position: Position::new(after) })
}

struct History {
    endpoint: Endpoint,
    position: Position,
}

impl Source for History {
    type Entry = Entry;

    async fn open(&mut self) -> Result<Lines> {
        let query = HistoryQuery { after: Some(self.position.stream_start()), limit: None, follow: true };
        let response = self.endpoint.get(Operation::ConversationHistory, &query).await?;
        let source = Sourced::from_headers(response.headers());
        self.position.accept(&self.endpoint, &source).await?;

        Ok(body::into_lines(response, MAX_LINE))
    }

    fn advance(&mut self, entry: &Entry) -> bool {
        self.position.advance(entry)
    }
}
