//! What passes between an attachment and its user.

use bytes::Bytes;
use ptyard_protocol::attach::Size;

use crate::error::Error;

/// What the user sends to the terminal.
#[derive(Debug)]
pub enum Input {
    Bytes(Bytes),
    Resize(Size),
}

/// What the user learns from it.
#[derive(Debug)]
pub enum Event {
    /// On every connection.
    Connected { session_id: String, size: Size },
    /// The terminal's own bytes.
    Output(Bytes),
    /// Redraws the terminal: at first, and after any output that was skipped.
    Snapshot(String),
    /// The terminal's size has changed.
    Resized(Size),
    /// The connection broke, and why. Input waits until it is back.
    Reconnecting(String),
    /// Always last.
    End(End),
}

/// Why an attachment has ended for good.
#[derive(Debug)]
pub enum End {
    /// The session's process ended.
    Exited { code: i32, signal: Option<String> },
    /// The session is gone, and nobody saw it exit.
    Lost,
    /// The user no longer has the right to it.
    Revoked,
    /// Every sender of input was dropped, and all input has been sent.
    Detached,
    /// It could not reconnect.
    Failed(Error),
}
