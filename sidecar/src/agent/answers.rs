//! The answers that are made from a conversation's history: a page, a stream of events and a turn's final message.
//!
//! Each holds little memory however long the entries are, since those go from the volume to the client in pieces.

use std::fmt::Write;
use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use ptyard_protocol::agent::{FinalMessage, Turn};
use ptyard_protocol::limits;
use ptyard_records::history::excerpt;
use tokio::sync::watch;
use tokio::time::timeout;

use super::conversation::Conversation;
use super::history::Reader;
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
    http::stream(flatten(stream::try_unfold(follower, Follower::next)))
}

/// A turn that has ended, with what the agent said after its last tool call, late chunks included.
pub async fn turn_with_message(conversation: &Conversation, turn: Turn) -> io::Result<Body> {
    let span = find_message(conversation.reader(turn.seq), &turn).await?;
    let json = serde_json::to_string(&Turn { message: Some(String::new()), ..turn })?;
    let Some(span) = span else { return Ok(http::full(json)) };

    // The message is the last member, so its text goes before these two bytes.
    let mut head = Bytes::from(json);
    let tail = head.split_off(head.len() - r#""}"#.len());
    let chunks = Chunks { reader: conversation.reader(span.start() - 1), last_seq: *span.end(), length: 0 };
    let text = flatten(stream::try_unfold(chunks, Chunks::next));
    Ok(http::stream(stream::iter([Ok(head)]).chain(text).chain(stream::iter([Ok(tail)]))))
}

async fn find_message(mut reader: Reader, turn: &Turn) -> io::Result<Option<RangeInclusive<u64>>> {
    let mut message = FinalMessage::span_of(turn);
    while !message.is_complete() {
        let entries = reader.read(limits::HISTORY_PAGE).await?;
        if entries.is_empty() {
            break;
        }
        for entry in &entries {
            message.read(entry);
        }
    }
    Ok(message.span())
}

fn flatten(texts: impl Stream<Item = io::Result<Pieces>> + Send) -> impl Stream<Item = io::Result<Bytes>> + Send {
    texts.map_ok(Pieces::into_stream).try_flatten()
}

/// The chunks of a final message.
struct Chunks {
    reader: Reader,
    last_seq: u64,
    /// Of the message so far.
    length: usize,
}

impl Chunks {
    /// The next of its text, as the inside of a JSON string.
    async fn next(mut self) -> io::Result<Option<(Pieces, Self)>> {
        if self.reader.after() >= self.last_seq || self.length >= limits::ACP_MESSAGE {
            return Ok(None);
        }
        let entries = self.reader.read(limits::HISTORY_PAGE).await?;
        if entries.is_empty() {
            return Err(io::Error::other("the history was removed while it was being read"));
        }

        let mut text = String::new();
        for chunk in entries.iter().filter(|entry| entry.seq <= self.last_seq).filter_map(FinalMessage::chunk) {
            if self.length < limits::ACP_MESSAGE
                && let Some(length) = excerpt::text_length(chunk)
            {
                self.length += length;
                text.push_str(chunk);
            }
        }
        let quoted = serde_json::to_string(&text)?;
        Ok(Some((self.reader.pieces(quoted[1..quoted.len() - 1].into()), self)))
    }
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
