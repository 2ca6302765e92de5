//! Reads server-sent events across broken connections. A [`Source`] knows where to go on.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use ptyard_protocol::limits;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use crate::body::Lines;
use crate::error::Result;

pub(crate) const MAX_LINE: usize = 4 * limits::ACP_MESSAGE;
/// How often in a row the stream may fail to open while one entry is awaited.
const MAX_FAILURES: u32 = 120;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const PAUSE_AFTER_BREAK: Duration = Duration::from_millis(200);

pub(crate) trait Source: Send + 'static {
    type Entry: DeserializeOwned + Send;

    /// Opens the stream where it left off.
    fn open(&mut self) -> impl Future<Output = Result<Lines>> + Send;

    /// Returns whether the entry is new.
    fn advance(&mut self, entry: &Self::Entry) -> bool;
}

pub(crate) fn follow<S: Source>(source: S) -> BoxStream<'static, Result<S::Entry>> {
    let entries = futures::stream::try_unfold(Follower { source, lines: None }, |mut follower| async move {
        let entry = follower.next_entry().await?;
        Ok(Some((entry, follower)))
    });
    entries.boxed()
}

struct Follower<S> {
    source: S,
    /// The open response, if there is one.
    lines: Option<Lines>,
}

impl<S: Source> Follower<S> {
    async fn next_entry(&mut self) -> Result<S::Entry> {
        let mut failures = 0;

        loop {
            if let Some(lines) = &mut self.lines {
                while let Some(entry) = read_entry(lines).await {
                    if self.source.advance(&entry) {
                        return Ok(entry);
                    }
                }
                self.lines = None;
                sleep(PAUSE_AFTER_BREAK).await;
            }

            match self.source.open().await {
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

/// Nothing once the response has ended, broken or gone silent. The server sends keep-alive lines, which are skipped.
async fn read_entry<T: DeserializeOwned>(lines: &mut Lines) -> Option<T> {
    while let Ok(Some(Ok(line))) = timeout(limits::PING_TIMEOUT, lines.next()).await {
        if let Some(data) = line.strip_prefix("data: ")
            && let Ok(entry) = serde_json::from_str(data)
        {
            return Some(entry);
        }
    }
    None
}
