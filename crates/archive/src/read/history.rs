//! A conversation's `log` routes. Entries are passed on as they are stored, and a large one in pieces.

use std::collections::VecDeque;
use std::future::ready;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use ptyard_cluster::archive::Error;
use ptyard_protocol::agent::{ConversationPhase, ConversationState, HistoryQuery};
use ptyard_protocol::{ApiError, limits};

use super::blob_reader::BlobReader;
use super::call::{Call, Records};
use super::reply::{EVENTS, JSON, Reply, json, streamed};
use crate::format::{ConversationIndex, Line, ObjectFolder, Segment, lines};
use crate::store::{Store, damaged};

/// A page ends with the entry that takes it past this, as a sidecar's does.
const PAGE_BYTES: usize = 1024 * 1024;

type Pieces = BoxStream<'static, Result<Bytes, Error>>;

pub async fn status(call: &Call) -> Reply {
    let state = call.conversation().await?.index.state;
    json(&ConversationState { phase: ConversationPhase::Idle, queued: 0, pending_permissions: Vec::new(), ..state })
}

/// A page of the history, or all the rest of it as server-sent events.
pub async fn entries(call: &Call) -> Reply {
    let query: HistoryQuery = call.query()?;
    let limit = query.limit.unwrap_or(limits::HISTORY_PAGE);
    if !(1..=limits::HISTORY_PAGE).contains(&limit) {
        return Err(ApiError::bad_request(format!("limit must be 1 to {}", limits::HISTORY_PAGE)).into());
    }
    let after = match call.header("last-event-id") {
        Some(id) => id.parse().map_err(|_| ApiError::bad_request("Last-Event-ID must be the seq of an entry"))?,
        None => query.after.unwrap_or(0),
    };

    let history = History::new(call.store.clone(), call.conversation().await?, after);
    if query.follow || call.header("accept").is_some_and(|accept| accept.contains(EVENTS)) {
        streamed(EVENTS, history.events()).await
    } else {
        streamed(JSON, history.page(limit).await?).await
    }
}

/// The entries after some `seq`.
pub struct History {
    store: Store,
    folder: ObjectFolder,
    after: u64,
    /// Of the last entry of all.
    last: u64,
    segments: VecDeque<Segment>,
}

impl History {
    pub fn new(store: Store, records: Records<ConversationIndex>, after: u64) -> Self {
        let Records { folder, index } = records;
        let segments = index.segments.into_iter().filter(|segment| segment.last > after).collect();
        Self { store, folder, after, last: index.cursor.last, segments }
    }

    pub fn next_segment(&mut self) -> Option<Segment> {
        self.segments.pop_front()
    }

    /// A whole segment.
    pub async fn read(&self, segment: &Segment) -> Result<Bytes, Error> {
        self.store.blob(&self.folder.history(segment.first), &segment.content).await
    }

    /// Those of a segment's entries that are wanted.
    pub fn lines<'a>(&self, segment: &Segment, content: &'a [u8]) -> Result<Vec<Line<'a>>, Error> {
        let unreadable = || damaged(&self.folder.history(segment.first), "its lines are not entries");

        let mut lines = lines(content).ok_or_else(unreadable)?;
        lines.retain(|line| line.seq > self.after);
        Ok(lines)
    }

    async fn page(mut self, limit: usize) -> Result<Pieces, Error> {
        let mut page = Page::new(self.after, limit);

        while !page.is_full()
            && let Some(segment) = self.next_segment()
        {
            if segment.is_one_large_entry() {
                page.begin_entry(segment.last);
                let closing = page.closing(self.last);
                return self.large_entry(page.json, segment, closing).await;
            }

            let content = self.read(&segment).await?;
            for line in self.lines(&segment, &content)? {
                if !page.is_full() {
                    page.begin_entry(line.seq);
                    page.json.extend_from_slice(line.json);
                }
            }
        }

        let closing = page.closing(self.last);
        page.json.extend_from_slice(closing.as_bytes());
        Ok(piece(page.json))
    }

    /// They end after the last entry, since nothing can be added while there is no pod.
    fn events(self) -> impl Stream<Item = Result<Bytes, Error>> {
        stream::try_unfold(self, Self::next_events).try_flatten()
    }

    async fn next_events(mut self) -> Result<Option<(Pieces, Self)>, Error> {
        let Some(segment) = self.next_segment() else { return Ok(None) };
        let opening = |seq: u64| format!("id: {seq}\ndata: ");

        if segment.is_one_large_entry() {
            let pieces = self.large_entry(opening(segment.last).into(), segment, "\n\n".into()).await?;
            return Ok(Some((pieces, self)));
        }

        let content = self.read(&segment).await?;
        let mut events = Vec::new();
        for line in self.lines(&segment, &content)? {
            events.extend_from_slice(opening(line.seq).as_bytes());
            events.extend_from_slice(line.json);
            events.extend_from_slice(b"\n\n");
        }
        Ok(Some((piece(events), self)))
    }

    /// A large entry between two texts. Its first piece is read now, so that a failure can still be an error.
    async fn large_entry(&self, before: Vec<u8>, segment: Segment, after: String) -> Result<Pieces, Error> {
        let mut entry =
            LargeEntry(BlobReader::new(self.store.clone(), self.folder.history(segment.first), segment.content));
        let first = entry.next().await?.unwrap_or_default();

        let rest = stream::try_unfold(entry, async |mut entry| Ok(entry.next().await?.map(|piece| (piece, entry))));
        Ok(piece(before).chain(piece(first)).chain(rest).chain(piece(after)).boxed())
    }
}

fn piece(bytes: impl Into<Bytes>) -> Pieces {
    stream::once(ready(Ok(bytes.into()))).boxed()
}

/// A `HistoryPage`, as far as it has been written.
struct Page {
    json: Vec<u8>,
    /// Of its last entry.
    seq: u64,
    entries: usize,
    limit: usize,
}

impl Page {
    fn new(after: u64, limit: usize) -> Self {
        Self { json: b"{\"entries\":[".into(), seq: after, entries: 0, limit }
    }

    fn is_full(&self) -> bool {
        self.entries >= self.limit || self.json.len() >= PAGE_BYTES
    }

    fn begin_entry(&mut self, seq: u64) {
        if self.entries > 0 {
            self.json.push(b',');
        }
        self.entries += 1;
        self.seq = seq;
    }

    fn closing(&self, last: u64) -> String {
        format!("],\"more\":{}}}", self.seq < last)
    }
}

/// Reads an entry that has a segment to itself.
struct LargeEntry(BlobReader);

impl LargeEntry {
    /// The last piece comes without the newline.
    async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        let Some(mut piece) = self.0.next().await? else { return Ok(None) };
        if self.0.has_ended() {
            piece.truncate(piece.len() - 1);
        }
        Ok(Some(piece))
    }
}
