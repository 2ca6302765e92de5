//! A Shell's `log` routes: a session's output, its last screen and its recording.

use std::convert::Infallible;

use axum::body::Body;
use bytes::Bytes;
use futures::{StreamExt, stream};
use ptyard_cluster::archive::Error;
use ptyard_protocol::attach::{CAST_TYPE, CastQuery, LogQuery};
use ptyard_protocol::link::Session;
use ptyard_protocol::{ApiError, header, limits};
use ptyard_terminal::text::{Cleaner, REDRAWN_LINES};
use ptyard_terminal::utf8;

use super::call::{Call, Records};
use super::reply::{BINARY, JSON, NoAnswer, Reply, TEXT, response, set_header, streamed};
use crate::format::{Blob, ObjectFolder, Part, StoredSession};

/// How much output is made into text at a time. Moving the cursor can make the text 150 times as long.
const CLEANED_BYTES: usize = 4096;

/// One session, and where its blobs are.
struct Found {
    folder: ObjectFolder,
    session: StoredSession,
}

pub async fn output(call: &Call) -> Reply {
    let query: LogQuery = call.query()?;
    let found = Found::find(call, query.session_id.as_deref()).await?;
    let output = found.content(&found.session.output)?;

    let offset = query.offset.unwrap_or(0);
    let stored_end = output.start + output.content.bytes;
    // A reader may have been sent more than was kept before a crash.
    if offset > stored_end && !output.incomplete {
        let message = format!("offset {offset} is beyond the session's output, which ends at {stored_end}");
        return Err(ApiError::bad_request(message).into());
    }

    let start = offset.max(output.start);
    let mut bytes = found.read(call, &output.content).await?.slice((start.min(stored_end) - output.start) as usize..);
    if !query.raw {
        bytes.truncate(bytes.len() - utf8::unfinished(&bytes));
    }
    let end = start + bytes.len() as u64;

    let mut response = if query.raw {
        response(BINARY, bytes)
    } else {
        let text = PlainText {
            bytes,
            cleaner: Cleaner::new(output.cols, if query.follow { 0 } else { REDRAWN_LINES }),
            missing_before: start.saturating_sub(offset.max(stored_end.saturating_sub(limits::RING as u64))),
            incomplete: output.incomplete,
        };
        response(TEXT, text.into_body())
    };

    set_header(&mut response, header::SESSION, found.session.id());
    set_header(&mut response, header::START, start);
    set_header(&mut response, header::OFFSET, end);
    if output.incomplete {
        set_header(&mut response, header::INCOMPLETE, true);
    }
    Ok(response)
}

pub async fn screen(call: &Call) -> Reply {
    let query: LogQuery = call.query()?;
    let found = Found::find(call, query.session_id.as_deref()).await?;

    let screen = found.read(call, found.content(&found.session.screen)?).await?;
    Ok(response(JSON, screen))
}

pub async fn recording(call: &Call) -> Reply {
    let query: CastQuery = call.query()?;
    let found = Found::find(call, query.session_id.as_deref()).await?;
    let id = found.session.id().to_owned();

    // Without the output, there is no telling whether a recording was lost with it.
    if found.session.recording == Part::Missing && found.session.output != Part::Missing {
        let message = format!("session {id} has no recording; spec.record applies from a Shell's next session");
        return Err(ApiError::not_found(message).into());
    }

    let mut reads = Vec::new();
    for blob in found.content(&found.session.recording)?.clone() {
        let key = found.folder.blob(&id, &blob)?;
        let store = call.store.clone();
        reads.push(async move { store.blob(&key, &blob).await });
    }

    let mut response = streamed(CAST_TYPE, stream::iter(reads).then(|read| read)).await?;
    set_header(&mut response, header::SESSION, id);
    Ok(response)
}

impl Found {
    /// The session with this id, or else the current one.
    async fn find(call: &Call, id: Option<&str>) -> Result<Self, NoAnswer> {
        let id = id.or(call.current_session()).ok_or(NoAnswer::NotArchived)?;
        let Records { folder, index } = call.shell().await?;

        let session = index.session(id).ok_or(NoAnswer::NotArchived)?.clone();
        Ok(Self { folder, session })
    }

    /// A part's content, or why there is none.
    fn content<'a, T>(&self, part: &'a Part<T>) -> Result<&'a T, NoAnswer> {
        let ending = &self.session.ending;
        let fate = match part {
            Part::Kept(content) => return Ok(content),
            Part::Pending => return Err(NoAnswer::NotArchived),
            _ if ending.failure.is_some() => "is not kept",
            Part::Missing => "was lost before it could be archived",
            Part::Withheld => "is not kept, because keepOutput is false",
        };
        Err(ApiError::new(410, "Gone", format!("{}, and its output {fate}", describe(ending))).into())
    }

    async fn read(&self, call: &Call, blob: &Blob) -> Result<Bytes, Error> {
        call.store.blob(&self.folder.blob(self.session.id(), blob)?, blob).await
    }
}

/// How a session ended, in a sidecar's words.
fn describe(ending: &Session) -> String {
    let fate = match (&ending.failure, ending.exit_code) {
        (Some(failure), _) => format!("could not start: {}", failure.message),
        (None, Some(code)) => format!("exited with code {code}"),
        (None, None) => "was lost with its pod or sidecar".into(),
    };

    let text = match &ending.cwd {
        Some(cwd) => format!("session {} {fate} (last directory: {cwd})", ending.session_id),
        None => format!("session {} {fate}", ending.session_id),
    };
    text.replace(char::is_control, "\u{fffd}")
}

/// Output that is made into text as it is sent.
struct PlainText {
    bytes: Bytes,
    cleaner: Cleaner,
    /// The bytes before these that a sidecar would ordinarily have kept.
    missing_before: u64,
    incomplete: bool,
}

impl PlainText {
    fn into_body(self) -> Body {
        let Self { mut bytes, mut cleaner, missing_before, incomplete } = self;
        let opening =
            (missing_before > 0).then(|| format!("[ptyard: {missing_before} bytes of earlier output are missing]\n"));

        let mut has_ended = false;
        let mut is_at_line_start = true;
        let pieces = std::iter::from_fn(move || {
            if has_ended {
                return None;
            }

            let mut text = String::new();
            cleaner.feed(&bytes.split_to(bytes.len().min(CLEANED_BYTES)), &mut text);
            has_ended = bytes.is_empty();
            if has_ended {
                text.push_str(&cleaner.open());
            }
            if !text.is_empty() {
                is_at_line_start = text.ends_with('\n');
            }

            if has_ended && incomplete {
                text.push_str(if is_at_line_start { "" } else { "\n" });
                text.push_str("[ptyard: later output may be missing]\n");
            }
            Some(text)
        });

        Body::from_stream(stream::iter(opening.into_iter().chain(pieces)).map(Ok::<_, Infallible>))
    }
}
