//! Follows a conversation's history as server-sent events, across broken connections. No entry is repeated or skipped.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use ptyard_protocol::agent::{Entry, HistoryQuery};
use ptyard_protocol::limits;
use ptyard_protocol::routes::Operation;
use tokio::time::{sleep, timeout};

use crate::body::{self, Lines};
use crate::endpoint::Endpoint;
use crate::error::Result;
use crate::position::Position;
use crate::sourced::Sourced;

/// How often in a row the history may fail to open while one entry is awaited.
const MAX_FAILURES: u32 = 120;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const PAUSE_AFTER_BREAK: Duration = Duration::from_millis(200);
const MAX_LINE: usize = 4 * limits::ACP_MESSAGE;

pub(crate) fn follow(endpoint: Endpoint, after: u64) -> BoxStream<'static, Result<Entry>> {
    let follower = Follower { endpoint, position: Position::new(after), lines: None };

    let entries = futures::stream::try_unfold(follower, |mut follower| async move {
        let entry = follower.next_entry().await?;
        Ok(Some((entry, follower)))
    });
    entries.boxed()
}

struct Follower {
    endpoint: Endpoint,
    position: Position,
    /// The open response, if there is one.
    lines: Option<Lines>,
}

impl Follower {
    async fn next_entry(&mut self) -> Result<Entry> {
        let mut failures = 0;

        loop {
            if let Some(lines) = &mut self.lines {
                while let Some(entry) = read_entry(lines).await {
                    if self.position.advance(&entry) {
                        return Ok(entry);
                    }
                }
                self.lines = None;
                sleep(PAUSE_AFTER_BREAK).await;
            }

            match open(&self.endpoint, &mut self.position).await {
                Ok(lines) => self.lines = Some(lines),
                Err(error) if error.is_transient() && failures < MAX_FAILURES => {
                    failures += 1;
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

async fn open(endpoint: &Endpoint, position: &mut Position) -> Result<Lines> {
    let query = HistoryQuery { after: Some(position.stream_start()), limit: None, follow: true };
    let response = endpoint.get(Operation::ConversationHistory, &query).await?;
    let source = Sourced::from_headers(response.headers());
    position.accept(endpoint, &source).await?;

    Ok(body::into_lines(response, MAX_LINE))
}

/// Nothing once the response has ended, broken or gone silent. The server sends keep-alive lines, which are skipped.
async fn read_entry(lines: &mut Lines) -> Option<Entry> {
    while let Ok(Some(Ok(line))) = timeout(limits::PING_TIMEOUT, lines.next()).await {
        if let Some(data) = line.strip_prefix("data: ")
            && let Ok(entry) = serde_json::from_str(data)
        {
            return Some(entry);
        }
    }
    None
}
