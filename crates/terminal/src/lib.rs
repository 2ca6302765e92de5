//! A terminal's output as a pure state machine: no process, socket or clock.
//!
//! ```text
//! PTY bytes ─▶ escape ─▶ queries (answered, removed) ─▶ ring ─▶ viewers
//!                  └─▶ modes                              └─▶ screen (only when asked, or before the ring forgets)
//! ```

mod clusters;
mod erasure;
mod escape;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod modes;
mod paint;
mod queries;
mod ring;
mod screen;
pub mod text;
pub mod utf8;

use ptyard_protocol::attach::{self, Size};
use ptyard_protocol::limits;

use escape::{Token, Tokenizer};
use modes::Modes;
use queries::Query;
pub use ring::Ring;
use screen::Screen;

/// When the ring is full, the screen model moves at least this fraction of it ahead, so that it does so rarely.
const ROOM_FRACTION: usize = 8;

pub struct Terminal {
    tokens: Tokenizer,
    output: Output,
}

struct Output {
    ring: Ring,
    modes: Modes,
    screen: Screen,
    /// From here on the ring holds only text, colours and line erasures, which the screen may skip.
    plain_since: u64,
    /// Whether the ring ends in a sequence that was broken off.
    dangling: bool,
}

/// Escape sequences that redraw a terminal as it is at `offset`.
pub struct Snapshot {
    pub data: String,
    pub offset: u64,
}

impl Terminal {
    pub fn new(size: Size) -> Self {
        Self::with_ring(size, limits::RING)
    }

    fn with_ring(size: Size, capacity: usize) -> Self {
        let (ring, screen) = (Ring::new(capacity), Screen::new(size));
        Self {
            tokens: Tokenizer::default(),
            output: Output { ring, modes: Modes::default(), screen, plain_since: 0, dangling: false },
        }
    }

    /// Takes a program's output. Answers to its queries are appended to `replies`.
    pub fn print(&mut self, bytes: &[u8], replies: &mut Vec<u8>) {
        self.tokens.feed(bytes, |token| self.output.take(token, replies));
    }

    /// Releases an escape sequence that was begun and will not be finished.
    pub fn flush(&mut self) {
        self.tokens.flush(|token| self.output.take(token, &mut Vec::new()));
    }

    pub fn ring(&self) -> &Ring {
        &self.output.ring
    }

    pub fn size(&self) -> Size {
        self.output.screen.size()
    }

    pub fn resize(&mut self, size: Size) {
        self.output.current().resize(size);
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let mut data = String::from(modes::RESET);
        let offset = self.output.current().redraw(&mut data);
        self.output.modes.restore(&mut data);
        data.push_str(self.tokens.open_string());
        Snapshot { data, offset }
    }

    pub fn screen(&mut self) -> attach::Screen {
        self.output.current().view()
    }
}

impl Output {
    fn take(&mut self, token: Token<'_>, replies: &mut Vec<u8>) {
        let dangling = std::mem::replace(&mut self.dangling, matches!(token, Token::Fragment(_)));
        match token {
            Token::Text(text) => return self.append(text),
            Token::Fragment(bytes) => self.append(bytes),
            Token::Sequence(sequence) if escape::is_plain(sequence) => return self.append(sequence),
            Token::Sequence(sequence) => {
                if let Some(query) = Query::parse(sequence) {
                    // The query's ESC is what broke that sequence off. Without one, the text that follows would finish it.
                    if dangling {
                        self.take(Token::Sequence(b"\x1b\\"), replies);
                    }
                    return replies.extend_from_slice(self.answer(&query).as_bytes());
                }
                self.modes.observe(sequence);
                self.append(sequence);
            }
        }
        self.plain_since = self.ring.end();
    }

    fn answer(&mut self, query: &Query) -> String {
        let cursor = if query.needs_cursor() { self.current().reported_cursor() } else { (0, 0) };
        query.answer(self.screen.size(), cursor, &self.modes)
    }

    fn append(&mut self, bytes: &[u8]) {
        let step = self.ring.capacity() / ROOM_FRACTION;
        for piece in bytes.chunks(step) {
            let kept_from = (self.ring.end() + piece.len() as u64).saturating_sub(self.ring.capacity() as u64);
            if self.screen.offset() < kept_from {
                self.screen.follow(&mut self.ring, kept_from + step as u64, self.plain_since);
            }
            self.ring.push(piece);
        }
    }

    /// The screen, brought up to date.
    fn current(&mut self) -> &mut Screen {
        let end = self.ring.end();
        self.screen.follow(&mut self.ring, end, self.plain_since);
        &mut self.screen
    }
}

#[cfg(test)]
mod tests;
