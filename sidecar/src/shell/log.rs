//! The read-only views of a session: its output, its screen and its recording.
//!
//! A reader of these never holds the program back. One that follows too slowly is told what it has missed.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use ptyard_protocol::attach::{CAST_TYPE, CastQuery, LogQuery, Screen};
use ptyard_protocol::{ApiError, header};
use ptyard_records::cast;
use ptyard_terminal::text::{Cleaner, REDRAWN_LINES};
use tokio::time::timeout;

use super::history::describe;
use super::session::Session;
use super::shell::{Shell, Target};
use super::view::View;
use crate::disk::blocking;
use crate::http::{self, Body, Reply};

/// The most output that a follower reads at once.
const CHUNK: u64 = 64 * 1024;
/// A followed log shows an unfinished line, such as a prompt, once it has stood this long.
const SETTLE: Duration = Duration::from_secs(2);

pub fn screen(shell: &Shell, query: &LogQuery) -> Reply {
    let session = live_session(shell, query.session_id.as_deref())?;
    let screen = session.read(|view| view.screen());
    http::json(&Screen { session_id: session.id.clone(), ..screen })
}

pub fn output(shell: &Shell, query: &LogQuery) -> Reply {
    let session = live_session(shell, query.session_id.as_deref())?;
    session.read(|view| {
        let offset = query.offset.unwrap_or(0);
        view.check_offset(offset)?;

        let ring = view.ring();
        let start = offset.max(ring.start());
        let end = if query.raw { ring.end() } else { ring.whole_end().max(start) };
        let cols = view.size().cols;
        let body = match query {
            LogQuery { follow: false, raw: true, .. } => http::full(ring.read(start, end)),
            LogQuery { follow: false, raw: false, .. } => http::full(plain_text(&ring.read(start, end), cols)),
            LogQuery { follow: true, raw: true, .. } => follow_raw(Follower::new(session.clone(), start)),
            LogQuery { follow: true, raw: false, .. } => follow_text(Follower::new(session.clone(), start), cols),
        };

        let content_type = if query.raw { http::BINARY } else { http::TEXT };
        let headers = [
            (header::SESSION, session.id.clone()),
            (header::START, start.to_string()),
            (header::OFFSET, end.to_string()),
        ];
        http::with_headers(http::response(content_type, body), headers)
    })
}

pub async fn cast(shell: &Shell, query: CastQuery) -> Reply {
    let id = match query.session_id {
        Some(id) => shell.record_of(&id).ok_or_else(|| no_such_session(&id))?.session_id,
        None => shell.current_record().session_id,
    };
    if let Some(Target::Live(session)) = shell.find(&id) {
        let end = session.read(|view| view.ring().whole_end());
        shell.recorded(&id, end).await;
    }

    let folder = shell.casts_folder().to_owned();
    let session_id = id.clone();
    let reader = match blocking(move || cast::Reader::open(&folder, &session_id)).await {
        Ok(Some(reader)) => reader,
        Ok(None) => {
            let message = format!("session {id} has no recording; spec.record applies from a Shell's next session");
            return Err(ApiError::not_found(message));
        }
        Err(error) => return Err(ApiError::internal(format!("cannot read the recording: {error}"))),
    };

    let pieces = futures::stream::try_unfold(reader, |mut reader| {
        blocking(move || {
            let piece = Bytes::from(reader.read()?);
            io::Result::Ok((!piece.is_empty()).then_some((piece, reader)))
        })
    });
    http::with_headers(http::response(CAST_TYPE, http::stream(pieces)), [(header::SESSION, id)])
}

/// The session with this id, or else the current one, if its output is still kept.
fn live_session(shell: &Shell, id: Option<&str>) -> Result<Arc<Session>, ApiError> {
    let target = match id {
        Some(id) => shell.find(id).ok_or_else(|| no_such_session(id))?,
        None => shell.current(),
    };
    match target {
        Target::Live(session) => Ok(session),
        Target::Past(past) => {
            Err(ApiError::new(410, "Gone", format!("{}, and its output is not kept", describe(&past))))
        }
    }
}

fn no_such_session(id: &str) -> ApiError {
    ApiError::not_found(format!("this shell has no session {id:?}"))
}

fn plain_text(bytes: &[u8], cols: u16) -> String {
    let mut cleaner = Cleaner::new(cols, REDRAWN_LINES);
    let mut text = String::new();
    cleaner.feed(bytes, &mut text);
    text + &cleaner.open()
}

fn follow_raw(follower: Follower) -> Body {
    http::stream(futures::stream::unfold(follower, async |mut follower| {
        let chunk = follower.next().await?;
        // Raw bytes have no way to mark a gap, so the stream breaks.
        let item = match chunk.gap_notice() {
            Some(notice) => Err(io::Error::other(notice)),
            None => Ok(Bytes::from(chunk.bytes)),
        };
        Some((item, follower))
    }))
}

fn follow_text(follower: Follower, cols: u16) -> Body {
    let follower = TextFollower { follower, cleaner: Cleaner::new(cols, 0), ended: false };
    http::stream(futures::stream::unfold(follower, async |mut follower| {
        let text = follower.next().await?;
        Some((Ok(Bytes::from(text)), follower))
    }))
}

/// Reads a session's output as it comes.
struct Follower {
    session: Arc<Session>,
    offset: u64,
}

struct Chunk {
    /// How many bytes before these left the ring unread.
    missed: u64,
    bytes: Vec<u8>,
}

impl Follower {
    fn new(session: Arc<Session>, offset: u64) -> Self {
        Self { session, offset }
    }

    /// `None` after the last byte. Giving up on the wait loses nothing.
    async fn next(&mut self) -> Option<Chunk> {
        let chunk = self.session.until(|view| Chunk::read(view, self.offset)).await;
        self.offset += chunk.missed + chunk.bytes.len() as u64;
        (!chunk.bytes.is_empty()).then_some(chunk)
    }
}

impl Chunk {
    /// `None` while there is nothing new. It has no bytes at the session's end.
    fn read(view: &View<'_>, offset: u64) -> Option<Self> {
        let ring = view.ring();
        let from = offset.max(ring.start());
        if from >= ring.end() && !view.has_ended() {
            return None;
        }
        Some(Self { missed: from - offset, bytes: ring.read(from, from + CHUNK) })
    }

    fn gap_notice(&self) -> Option<String> {
        (self.missed > 0).then(|| format!("[ptyard: {} bytes were printed faster than they were read]", self.missed))
    }
}

/// Reads a session's output as it comes, as plain text.
struct TextFollower {
    follower: Follower,
    cleaner: Cleaner,
    ended: bool,
}

impl TextFollower {
    async fn next(&mut self) -> Option<String> {
        let mut text = String::new();
        while text.is_empty() && !self.ended {
            let next = if self.cleaner.open().is_empty() {
                Ok(self.follower.next().await)
            } else {
                timeout(SETTLE, self.follower.next()).await
            };
            match next {
                Ok(Some(chunk)) => self.clean(&chunk, &mut text),
                Ok(None) => {
                    self.cleaner.settle(&mut text);
                    self.ended = true;
                }
                Err(_elapsed) => self.cleaner.settle(&mut text),
            }
        }
        (!text.is_empty()).then_some(text)
    }

    fn clean(&mut self, chunk: &Chunk, text: &mut String) {
        if let Some(notice) = chunk.gap_notice() {
            self.cleaner.settle(text);
            text.push_str(&format!("\n{notice}\n"));
        }
        self.cleaner.feed(&chunk.bytes, text);
    }
}
