//! What a session's program has printed: the terminal with its ring, and the echo held back while a run is typed.
//!
//! `Tty` owns this. Printing returns the answers to any queries in the bytes, which the caller must type.

use ptyard_protocol::attach::Size;
use ptyard_terminal::{Ring, Terminal};
use tokio::time::Instant;

use super::end::End;
use super::view::View;

/// The most output that is held back. More than this is no echo, and goes through.
const HELD_ECHO: usize = 16 * 1024;

pub struct Output {
    terminal: Terminal,
    held: Option<Vec<u8>>,
    last_output: Instant,
}

/// A line that the sidecar typed, and the text that viewers see in its place.
#[derive(Clone, Copy)]
pub struct Substitution<'a> {
    pub typed: &'a str,
    pub shown: &'a str,
}

impl Output {
    pub fn new(size: Size, now: Instant) -> Self {
        Self { terminal: Terminal::new(size), held: None, last_output: now }
    }

    pub fn ring(&self) -> &Ring {
        self.terminal.ring()
    }

    pub fn terminal(&mut self) -> &mut Terminal {
        &mut self.terminal
    }

    pub fn size(&self) -> Size {
        self.terminal.size()
    }

    pub fn view<'a>(&'a mut self, end: Option<&'a End>) -> View<'a> {
        View::new(&mut self.terminal, self.last_output, end)
    }

    pub fn resize(&mut self, size: Size) {
        self.terminal.resize(size);
    }

    #[must_use = "the program waits for these replies"]
    pub fn print(&mut self, bytes: &[u8], now: Instant) -> Vec<u8> {
        self.last_output = now;
        let mut replies = Vec::new();

        match &mut self.held {
            None => self.terminal.print(bytes, &mut replies),
            Some(held) => {
                held.extend_from_slice(bytes);
                if held.len() > HELD_ECHO {
                    replies = self.release(None, now);
                }
            }
        }
        replies
    }

    /// Keeps further output from readers until [`release`](Self::release).
    pub fn hold(&mut self) {
        self.held = Some(Vec::new());
    }

    #[must_use = "the program waits for these replies"]
    pub fn release(&mut self, substitution: Option<Substitution<'_>>, now: Instant) -> Vec<u8> {
        let Some(mut echo) = self.held.take() else { return Vec::new() };
        if let Some(substitution) = substitution {
            substitution.apply(&mut echo);
        }
        self.print(&echo, now)
    }

    /// Lets through an escape sequence that was begun and will not be finished.
    pub fn flush(&mut self) {
        self.terminal.flush();
    }
}

impl Substitution<'_> {
    fn apply(self, echo: &mut Vec<u8>) {
        if let Some(start) = memchr::memmem::find(echo, self.typed.as_bytes()) {
            echo.splice(start..start + self.typed.len(), self.shown.bytes());
        } else if !self.shown.is_empty() {
            // A line editor has coloured or wrapped the line.
            echo.extend_from_slice(self.shown.as_bytes());
            echo.extend_from_slice(b"\r\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(output: &Output) -> String {
        String::from_utf8(output.ring().read(0, u64::MAX)).unwrap()
    }

    #[test]
    fn viewers_see_the_command_in_place_of_the_typed_line() {
        for (echo, shown, expected) in [
            ("$ . /r\r\n", "make", "$ make\r\n"),
            ("$ . /r\r\n", "", "$ \r\n"),
            ("$ . \r\n/r\r\n", "make", "$ . \r\n/r\r\nmake\r\n"),
            ("$ . \r\n/r\r\n", "", "$ . \r\n/r\r\n"),
        ] {
            let now = Instant::now();
            let mut output = Output::new(Size::default(), now);
            output.hold();
            let _ = output.print(echo.as_bytes(), now);
            assert_eq!(printed(&output), "");

            let _ = output.release(Some(Substitution { typed: ". /r", shown }), now);
            assert_eq!(printed(&output), expected);
        }
    }

    #[test]
    fn a_query_in_held_output_is_answered_on_release() {
        let now = Instant::now();
        let mut output = Output::new(Size::default(), now);
        output.hold();

        assert_eq!(output.print(b"\x1b[6n", now), b"");
        assert_eq!(output.release(None, now), b"\x1b[1;1R");
    }

    #[test]
    fn more_than_an_echo_is_not_held() {
        let now = Instant::now();
        let mut output = Output::new(Size::default(), now);
        output.hold();
        let _ = output.print(&[b'x'; HELD_ECHO + 1], now);
        let _ = output.print(b"y", now);

        assert_eq!(printed(&output).len(), HELD_ECHO + 2);
    }
}
