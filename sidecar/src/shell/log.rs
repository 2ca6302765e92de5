//! The read-only views of a session: its output, its screen and its recording.
//!
//! Output comes from the ring, and from the volume as far as the ring no longer has it. An answer is one unbroken
//! stretch, and says so if it begins later or ends sooner than it should.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use ptyard_protocol::attach::{CAST_TYPE, CastQuery, LogQuery, Screen};
use ptyard_protocol::{ApiError, header, limits, link};
use ptyard_records::cast;
use ptyard_terminal::Ring;
use ptyard_terminal::text::{Cleaner, REDRAWN_LINES};
use tokio::time::timeout;

use super::history::describe;
use super::log_reader::{Chunk, LogReader, Rest};
use super::output_hold::OutputHold;
use super::session::Session;
use super::shell::{Shell, Target};
use crate::budget::Budget;
use crate::disk::blocking;
use crate::http::{self, Body, Reply};
use crate::ids::is_uid;

/// A followed log shows an unfinished line, such as a prompt, once it has stood this long.
const SETTLE: Duration = Duration::from_secs(2);
const INCOMPLETE: &str = "[ptyard: later output may be missing]\n";

/// Where the end of a session's output is.
enum Source {
    Memory(Arc<Session>),
    Volume(link::Session),
}

/// The output that answers a query.
struct Stretch {
    session_id: String,
    start: u64,
    end: u64,
    /// How many bytes before it should have been kept too.
    missing: u64,
    cols: u16,
    /// Whether the session is known to have printed nothing after it, so far.
    is_complete: bool,
    reader: LogReader,
}

pub async fn screen(shell: &Shell, query: &LogQuery) -> Reply {
    match find(shell, query.session_id.as_deref())? {
        Source::Memory(session) => {
            let _hold = OutputHold::new(&session);
            session.until_open().await;
            let screen = session.read(|view| view.screen());
            http::json(&Screen { session_id: session.id.clone(), ..screen })
        }
        Source::Volume(past) => {
            let screen = shell.output_folder().restore(&past.session_id, |mut terminal| terminal.screen()).await?;
            let screen = screen.ok_or_else(|| not_kept(&past))?;
            http::json(&Screen { session_id: past.session_id, ..screen })
        }
    }
}

pub async fn output(shell: &Shell, query: &LogQuery) -> Reply {
    let stretch = match find(shell, query.session_id.as_deref())? {
        Source::Memory(session) => from_memory(shell, session, query).await?,
        Source::Volume(past) => from_volume(shell, past, query).await?,
    };

    let mut headers = vec![
        (header::SESSION, stretch.session_id.clone()),
        (header::START, stretch.start.to_string()),
        (header::OFFSET, stretch.end.to_string()),
    ];
    if !stretch.is_complete {
        headers.push((header::INCOMPLETE, "true".into()));
    }

    let response = if query.raw {
        http::response(http::BINARY, raw_body(stretch.reader))
    } else {
        http::response(http::TEXT, text_body(stretch, query))
    };
    http::with_headers(response, headers)
}

async fn from_memory(shell: &Shell, session: Arc<Session>, query: &LogQuery) -> Result<Stretch, ApiError> {
    let hold = OutputHold::new(&session);
    session.read(|view| view.check_offset(query.offset.unwrap_or(0)))?;

    // The ring is read first: whatever it has forgotten by then is on the volume, if it ever will be.
    let (ring, cols, copy) = session.read(|view| {
        let ring = view.ring();
        let start = query.offset.unwrap_or(0).max(ring.start());
        let end = if query.raw { ring.end() } else { ring.whole_end().max(start) };
        let may_move_on = !query.follow && !view.has_ended();
        let copy = if may_move_on { copy_of(ring, start..end, shell.host().budget()) } else { None };
        (start..end, view.size().cols, copy)
    });

    let wanted = earliest(query, session.read(|view| view.ring().end()));
    let mut volume = None;
    if wanted < ring.start {
        // What is in memory is worth showing even if the volume cannot be read.
        volume = session.output_folder().open(&session.id).await.ok().flatten();
        volume.take_if(|volume| !(volume.start()..=volume.end()).contains(&ring.start));
    }
    let start = volume.as_ref().map_or(ring.start, |volume| volume.start().max(wanted));

    let session_id = session.id.clone();
    let rest = copy.unwrap_or(Rest::Live { session, _hold: hold });
    let end = if query.follow { u64::MAX } else { ring.end };
    Ok(Stretch {
        session_id,
        start,
        end: ring.end,
        missing: start.saturating_sub(wanted),
        cols,
        is_complete: true,
        reader: LogReader::new(start..end, volume, rest),
    })
}

/// A copy is whole however slowly it is read. `None` if the budget has no room for it.
fn copy_of(ring: &Ring, range: Range<u64>, budget: &Budget) -> Option<Rest> {
    let mut memory = budget.reserve(0);
    if !memory.try_resize((range.end - range.start) as usize) {
        return None;
    }
    Some(Rest::Copied { start: range.start, bytes: ring.read(range.start, range.end), _memory: memory })
}

async fn from_volume(shell: &Shell, past: link::Session, query: &LogQuery) -> Result<Stretch, ApiError> {
    let volume = shell.output_folder().open(&past.session_id).await?.ok_or_else(|| not_kept(&past))?;
    let offset = query.offset.unwrap_or(0);
    let is_complete = volume.is_complete();

    // A reader may have been sent more than reached the volume before a crash.
    if offset > volume.end() && is_complete {
        let message = format!("offset {offset} is beyond the session's output, which ends at {}", volume.end());
        return Err(ApiError::bad_request(message));
    }
    let start = offset.max(volume.start());
    let end = offset.max(volume.end());

    let missing = start - earliest(query, end);
    let cols = volume.size().cols;
    let reader = LogReader::new(start..end, Some(volume), Rest::Nothing);
    Ok(Stretch { session_id: past.session_id, start, end, missing, cols, is_complete, reader })
}

/// Where an answer that ends at `end` begins if nothing is missing.
fn earliest(query: &LogQuery, end: u64) -> u64 {
    query.offset.unwrap_or(0).max(end.saturating_sub(limits::RING as u64))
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

/// The session with this id, or else the current one.
fn find(shell: &Shell, id: Option<&str>) -> Result<Source, ApiError> {
    let unknown = |id: &str| link::Session { session_id: id.into(), ..link::Session::default() };
    let target = match id {
        None => shell.current(),
        Some(id) => match shell.find(id) {
            Some(target) => target,
            None if shell.is_damaged() && is_uid(id) => Target::Past(unknown(id)),
            None => return Err(no_such_session(id)),
        },
    };

    Ok(match target {
        Target::Past(past) => Source::Volume(past),
        // A copy that a reader holds in memory may be shorter.
        Target::Live(session) if session.retain(|retention, _| retention.backlog.is_stored()) => {
            Source::Volume(shell.record_of(&session.id).unwrap_or_else(|| unknown(&session.id)))
        }
        Target::Live(session) => Source::Memory(session),
    })
}

fn not_kept(past: &link::Session) -> ApiError {
    ApiError::new(410, "Gone", format!("{}, and its output is not kept", describe(past)))
}

fn no_such_session(id: &str) -> ApiError {
    ApiError::not_found(format!("this shell has no session {id:?}"))
}

fn gap_notice(chunk: &Chunk) -> Option<String> {
    (chunk.missed > 0).then(|| format!("[ptyard: {} bytes were printed faster than they were read]", chunk.missed))
}

fn raw_body(reader: LogReader) -> Body {
    http::stream(futures::stream::try_unfold(reader, async |mut reader| {
        let Some(chunk) = reader.next().await? else { return Ok(None) };
        // Raw bytes have no way to mark a gap, so the stream breaks.
        match gap_notice(&chunk) {
            Some(notice) => Err(io::Error::other(notice)),
            None => Ok(Some((Bytes::from(chunk.bytes), reader))),
        }
    }))
}

fn text_body(stretch: Stretch, query: &LogQuery) -> Body {
    let missing = stretch.missing;
    let reader = TextReader {
        reader: stretch.reader,
        cleaner: Cleaner::new(stretch.cols, if query.follow { 0 } else { REDRAWN_LINES }),
        opening: (missing > 0).then(|| format!("[ptyard: {missing} bytes of earlier output are missing]\n")),
        follows: query.follow,
        is_complete: stretch.is_complete,
        is_in_line: false,
        ended: false,
    };
    http::stream(futures::stream::try_unfold(reader, async |mut reader| {
        let text = reader.next().await?;
        Ok(text.map(|text| (Bytes::from(text), reader)))
    }))
}

/// Reads a stretch of output as plain text, with a line wherever some is missing.
struct TextReader {
    reader: LogReader,
    cleaner: Cleaner,
    opening: Option<String>,
    follows: bool,
    is_complete: bool,
    /// Whether the text so far ends within a line.
    is_in_line: bool,
    ended: bool,
}

impl TextReader {
    async fn next(&mut self) -> io::Result<Option<String>> {
        let mut text = self.opening.take().unwrap_or_default();
        while text.is_empty() && !self.ended {
            let next = if !self.follows || self.cleaner.open().is_empty() {
                Ok(self.reader.next().await)
            } else {
                timeout(SETTLE, self.reader.next()).await
            };
            match next {
                Ok(chunk) => self.clean(chunk?, &mut text),
                Err(_elapsed) => self.cleaner.settle(&mut text),
            }
        }

        self.is_in_line = !text.ends_with('\n');
        Ok((!text.is_empty()).then_some(text))
    }

    fn clean(&mut self, chunk: Option<Chunk>, text: &mut String) {
        let Some(chunk) = chunk else { return self.finish(text) };
        if let Some(notice) = gap_notice(&chunk) {
            self.cleaner.settle(text);
            text.push_str(&format!("\n{notice}\n"));
        }
        self.cleaner.feed(&chunk.bytes, text);
    }

    fn finish(&mut self, text: &mut String) {
        self.ended = true;
        text.push_str(&self.cleaner.open());

        if !self.is_complete {
            let is_in_line = if text.is_empty() { self.is_in_line } else { !text.ends_with('\n') };
            text.push_str(if is_in_line { "\n" } else { "" });
            text.push_str(INCOMPLETE);
        }
    }
}
