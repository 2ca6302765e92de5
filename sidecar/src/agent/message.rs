//! Reads a turn's final message from the history, in pieces, however long it is.

use std::io;
use std::ops::RangeInclusive;

use bytes::Bytes;
use futures::{Stream, TryStreamExt, stream};
use ptyard_protocol::agent::{FinalMessage, Turn};
use ptyard_protocol::limits;
use ptyard_records::history::excerpt;

use super::history::Reader;
use super::pieces::Pieces;

/// The most that one byte of text takes in JSON.
const ESCAPE_BYTES: usize = 6;

/// The message as the inside of a JSON string, if there is one. `reader` must be at the turn's prompt.
pub async fn escaped(
    reader: Reader,
    turn: &Turn,
) -> io::Result<Option<impl Stream<Item = io::Result<Bytes>> + Send + use<>>> {
    let Some(span) = find(reader.clone(), turn).await? else { return Ok(None) };
    let chunks = Chunks { reader: reader.moved_to(span.start() - 1), last_seq: *span.end(), length: 0 };
    Ok(Some(stream::try_unfold(chunks, Chunks::next).map_ok(Pieces::into_stream).try_flatten()))
}

/// The message's first `max_bytes`.
pub async fn text(reader: Reader, turn: &Turn, max_bytes: usize) -> io::Result<String> {
    let Some(pieces) = escaped(reader, turn).await? else { return Ok(String::new()) };
    let mut pieces = Box::pin(pieces);

    let mut json = Vec::new();
    while json.len() / ESCAPE_BYTES <= max_bytes
        && let Some(piece) = pieces.try_next().await?
    {
        json.extend_from_slice(&piece);
    }

    let mut text = unescape(&json).ok_or(io::ErrorKind::InvalidData)?;
    text.truncate(text.floor_char_boundary(max_bytes));
    Ok(text)
}

/// `json` may end within a character, which can be a pair of escapes.
fn unescape(json: &[u8]) -> Option<String> {
    let mut ends = (0..=json.len()).rev().take(2 * ESCAPE_BYTES);
    ends.find_map(|end| serde_json::from_slice(&[b"\"", &json[..end], b"\""].concat()).ok())
}

async fn find(mut reader: Reader, turn: &Turn) -> io::Result<Option<RangeInclusive<u64>>> {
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

#[test]
fn a_message_that_is_cut_within_a_character_ends_before_it() {
    let cases: [(&[u8], &str); 4] = [(br"a\n", "a\n"), (br"a\", "a"), (br"a\ud83e\udd8", "a"), (b"a\xf0\x9f", "a")];
    for (json, text) in cases {
        assert_eq!(unescape(json).unwrap(), text);
    }
}
