//! The lines of a recording that follow its header: `[time,"code","data"]`.

use std::io::Write;
use std::time::Duration;

use ptyard_protocol::attach::Size;

use crate::error::Error;

/// Something that happened in the terminal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    Output(String),
    Resize(Size),
    /// A label that players show on their timeline.
    Marker(&'static str),
}

impl Event {
    /// Adds the event's line to `out`.
    pub(super) fn encode(&self, at: Duration, out: &mut Vec<u8>) -> Result<(), Error> {
        match self {
            Self::Output(text) => encode_line(at, 'o', text, out),
            Self::Resize(Size { cols, rows }) => encode_line(at, 'r', &format!("{cols}x{rows}"), out),
            Self::Marker(label) => encode_line(at, 'm', label, out),
        }
    }
}

fn encode_line(at: Duration, code: char, data: &str, out: &mut Vec<u8>) -> Result<(), Error> {
    write!(out, "[{:.6},\"{code}\",", at.as_secs_f64())?;
    serde_json::to_writer(&mut *out, data)?;
    out.extend_from_slice(b"]\n");
    Ok(())
}

/// An event's line, parsed only as far as is needed to change its time.
pub(super) struct EventLine<'a> {
    seconds: f64,
    /// From the comma after the time to the end of the line.
    rest: &'a [u8],
}

impl<'a> EventLine<'a> {
    /// Nothing for a line that a crash has torn.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        if !line.ends_with(b"]\n") {
            return None;
        }
        let line = line.strip_prefix(b"[")?;
        let (time, rest) = line.split_at(memchr::memchr(b',', line)?);
        let seconds: f64 = str::from_utf8(time).ok()?.parse().ok()?;

        seconds.is_finite().then_some(Self { seconds, rest })
    }

    /// Adds the line to `out`, with its time counted from `origin`.
    pub fn encode_from(&self, origin: f64, out: &mut Vec<u8>) -> Result<(), Error> {
        write!(out, "[{:.6}", (self.seconds - origin).max(0.0))?;
        out.extend_from_slice(self.rest);
        Ok(())
    }
}
