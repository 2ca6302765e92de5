//! The answers that are made from a conversation's history: a page, a stream of events and a turn's final message.
//!
//! Each holds little memory however long the entries are, since those go from the volume to the client in pieces.

use std::fmt::Write;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use ptyard_protocol::agent::Turn;
use ptyard_protocol::limits;
use tokio::sync::watch;
use tokio::time::timeout;

use super::conversation::Conversation;
use super::history::Reader;
use super::message;
use super::pieces::Pieces;
use crate::http::{self, Body};

/// A page ends with the entries that take it past this.
const PAGE_BYTES: usize = 1024 * 1024;

/// A `HistoryPage` of at most `limit` entries.
pub async fn page(mut reader: Reader, limit: usize) -> io::Result<Body> {
    let mut json = String::from(r#"{"entries":["#);
    let mut count = 0;
    let mut bytes = 0;
    while count < limit && bytes < PAGE_BYTES {
        let read = reader.read_page(limit - count).await?;
        if read.entries.is_empty() {
            break;
        }
        bytes += read.bytes;
        for entry in read.entries {
            if count > 0 {
                json.push(',');
            }
            json.push_str(&serde_json::to_string(&entry)?);
            count += 1;
        }
    }

    let more = !reader.read(1).await?.is_empty();
    json.push_str(&format!(r#"],"more":{more}}}"#));
    let pieces = reader.pieces(json);
    Ok(pieces.whole().map_or_else(|| http::stream(pieces.into_stream()), http::full))
}

/// Server-sent events, without end. `limit` is the most entries in one piece of the stream.
pub fn events(conversation: Arc<Conversation>, reader: Reader, limit: usize) -> Body {
    let changed = conversation.feed().subscribe();
    let follower = Follower { conversation, reader, changed, limit };
    http::stream(stream::try_unfold(follower, Follower::next).map_ok(Pieces::into_stream).try_flatten())
}

/// A turn that has ended, with what the agent said after its last tool call, late chunks included.
pub async fn turn_with_message(conversation: &Conversation, turn: Turn) -> io::Result<Body> {
    let text = message::escaped(conversation.reader(turn.seq), &turn).await?;
    let json = serde_json::to_string(&Turn { message: Some(String::new()), ..turn })?;
    let Some(text) = text else { return Ok(http::full(json)) };

    // The message is the last member, so its text goes before these two bytes.
    let mut head = Bytes::from(json);
    let tail = head.split_off(head.len() - r#""}"#.len());
    Ok(http::stream(stream::iter([Ok(head)]).chain(text).chain(stream::iter([Ok(tail)]))))
}

/// A client that follows the history.
struct Follower {
    conversation: Arc<Conversation>,
    reader: Reader,
    changed: watch::Receiver<()>,
    limit: usize,
}

impl Follower {
    /// The next events, or a comment that keeps a quiet stream open. Nothing once the conversation has been erased.
    async fn next(mut self) -> io::Result<Option<(Pieces, Self)>> {
        loop {
            let mut events = String::new();
            for entry in self.reader.read(self.limit).await? {
                let _ = write!(events, "id: {}\ndata: {}\n\n", entry.seq, serde_json::to_string(&entry)?);
            }

            if !events.is_empty() {
                return Ok(Some((self.reader.pieces(events), self)));
            }
            if self.conversation.is_erased() {
                return Ok(None);
            }
            if timeout(limits::PING_INTERVAL, self.changed.changed()).await.is_err() {
                return Ok(Some((Pieces::of([Bytes::from_static(b":\n\n")]), self)));
            }
        }
    }
}
