//! A finished command as JSON. Large output is encoded as it is sent, since escapes can make it six times as long.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use futures::stream;
use ptyard_protocol::ApiError;
use ptyard_protocol::command::{CommandResult, Encoding};

use super::capture::{Capture, Captured, Finished};
use crate::http::{self, Reply};

/// How much output is encoded at a time. As a multiple of three, it leaves no padding inside base64.
const PIECE: usize = 48 * 1024;

/// With no `encoding`, it is the one that the command's own call asked for.
pub fn respond(finished: Arc<Finished>, encoding: Option<Encoding>) -> Reply {
    let encoding = encoding.unwrap_or(finished.encoding);
    let is_small = finished.capture.size() <= PIECE;
    let pieces = pieces(finished, encoding).map_err(|error| ApiError::internal(error.to_string()))?;

    let body = if is_small {
        http::full(pieces.collect::<String>())
    } else {
        http::stream(stream::iter(pieces.map(|piece| Ok(Bytes::from(piece)))))
    };
    Ok(http::response(http::JSON, body))
}

fn pieces(finished: Arc<Finished>, encoding: Encoding) -> serde_json::Result<impl Iterator<Item = String>> {
    let truncated = finished.capture.stdout.is_truncated || finished.capture.stderr.is_truncated;
    let without_output = CommandResult { exit: finished.exit.clone(), truncated, ..CommandResult::default() };
    let mut head = serde_json::to_string(&without_output)?;
    head.pop();

    let suffix = if encoding == Encoding::Base64 { "Base64" } else { "" };
    let stdout = encoded(finished.clone(), |capture| &capture.stdout, encoding);
    let stderr = encoded(finished, |capture| &capture.stderr, encoding);
    Ok([format!(r#"{head},"stdout{suffix}":""#)]
        .into_iter()
        .chain(stdout)
        .chain([format!(r#"","stderr{suffix}":""#)])
        .chain(stderr)
        .chain([r#""}"#.into()]))
}

/// The inside of a JSON string, in pieces.
fn encoded(
    finished: Arc<Finished>,
    select: fn(&Capture) -> &Captured,
    encoding: Encoding,
) -> impl Iterator<Item = String> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let rest = &select(&finished.capture).bytes[offset..];
        if rest.is_empty() {
            return None;
        }

        let length = if encoding == Encoding::Text { text_piece_length(rest) } else { rest.len().min(PIECE) };
        offset += length;
        Some(encode(&rest[..length], encoding))
    })
}

fn encode(bytes: &[u8], encoding: Encoding) -> String {
    match encoding {
        Encoding::Base64 => BASE64_STANDARD.encode(bytes),
        Encoding::Text => {
            let quoted = serde_json::Value::from(String::from_utf8_lossy(bytes)).to_string();
            quoted[1..quoted.len() - 1].into()
        }
    }
}

/// A piece of text must not end inside a character, which has at most three continuation bytes.
fn text_piece_length(rest: &[u8]) -> usize {
    if rest.len() <= PIECE {
        return rest.len();
    }
    (PIECE - 3..=PIECE).rfind(|index| rest[*index] & 0xc0 != 0x80).unwrap_or(PIECE)
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::command::{STDERR, STDOUT};

    use super::*;
    use crate::budget::Budget;
    use crate::command::capture::Memory;

    fn answer(stdout: &[u8], encoding: Encoding) -> CommandResult {
        let mut capture = Capture::new(&Memory::new(Budget::default()), usize::MAX);
        capture.push(STDOUT, stdout, || {});
        capture.push(STDERR, b"\"\n", || {});

        let finished = Arc::new(Finished { exit: Default::default(), capture, encoding });
        serde_json::from_str(&pieces(finished, encoding).unwrap().collect::<String>()).unwrap()
    }

    #[test]
    fn pieces_join_to_the_whole_wherever_a_character_falls() {
        for padding in 0..8 {
            let stdout = [&vec![0; padding][..], "😀".repeat(PIECE / 2).as_bytes(), &[0x80; PIECE], b"\xff"].concat();

            let text = answer(&stdout, Encoding::Text);
            assert!(text.stdout.unwrap() == String::from_utf8_lossy(&stdout));
            assert_eq!(text.stderr.unwrap(), "\"\n");

            let exact = answer(&stdout, Encoding::Base64);
            assert!(BASE64_STANDARD.decode(exact.stdout_base64.unwrap()).unwrap() == stdout);
            assert_eq!(exact.stdout, None);
        }
    }
}
