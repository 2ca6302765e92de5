//! What the wrapper and the sidecar say to each other, and where they meet. Both are the same binary.
//!
//! The wrapper sends a [`Request`] as one line. The sidecar answers in frames: a [`Kind`], a length of four bytes, and
//! that many bytes. The wrapper keeps its side open until the end, since closing it cancels the command.

use serde::{Deserialize, Serialize};

/// In the sidecar's scratch folder.
pub const FOLDER: &str = "agent-shell";
pub const SOCKET: &str = "socket";
/// Holds a link to the sidecar's binary for each shell, at that shell's own path below it.
pub const LINKS: &str = "links";
/// The variable that holds what `SHELL` was before it named a link. It is empty if `SHELL` was not set.
pub const OWN_SHELL: &str = "PTYARD_OWN_SHELL";
/// The longest request. Linux allows a program less in arguments and variables.
pub const REQUEST_BYTES: usize = 4 * 1024 * 1024;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub shell: String,
    pub line: String,
    pub cwd: String,
    /// All of them.
    pub variables: Vec<(String, String)>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Output,
    /// The last frame. Its one byte is the exit code.
    Exit,
    /// The only frame. Nothing was run, and the wrapper is to run the command itself.
    Declined,
}

impl Kind {
    pub fn of(byte: u8) -> Option<Self> {
        [Self::Output, Self::Exit, Self::Declined].into_iter().find(|kind| *kind as u8 == byte)
    }

    pub fn frame(self, bytes: &[u8]) -> Vec<u8> {
        [&[self as u8], &(bytes.len() as u32).to_be_bytes()[..], bytes].concat()
    }
}
