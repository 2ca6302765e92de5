//! The crate's entry point, and the path that every byte of output takes.

use ptyard_protocol::attach::{self, Size};
use ptyard_protocol::limits;

use crate::escape;
use crate::modes::{self, Modes};
use crate::query::Query;
use crate::ring::Ring;
use crate::screen::Screen;
use crate::tokenizer::{Token, Tokenizer};

/// When the ring is full, the screen moves at least this fraction of it ahead, so that it does so rarely.
const ROOM_FRACTION: usize = 8;

/// All that one session has printed: the latest bytes, and the screen that they have drawn.
pub struct Terminal {
    tokenizer: Tokenizer,
    output: Output,
}

/// Escape sequences that redraw a terminal as it is at `offset`.
pub struct Snapshot {
    /// Resets any terminal, and draws the scrollback, the screen and the modes.
    pub data: String,
    /// Where to go on reading the ring.
    pub offset: u64,
}

/// What the tokens go into.
struct Output {
    ring: Ring,
    modes: Modes,
    screen: Screen,
    /// From here on the ring holds only text, colours and line erasures, which the screen may skip.
    plain_since: u64,
    /// Whether the ring ends in a sequence that was broken off.
    ends_in_fragment: bool,
}

impl Terminal {
    /// A blank terminal, whose ring holds [`limits::RING`] bytes.
    pub fn new(size: Size) -> Self {
        Self::with_ring(size, limits::RING)
    }

    pub(crate) fn with_ring(size: Size, capacity: usize) -> Self {
        let output = Output {
            ring: Ring::new(capacity, 0),
            modes: Modes::default(),
            screen: Screen::new(size),
            plain_since: 0,
            ends_in_fragment: false,
        };
        Self { tokenizer: Tokenizer::default(), output }
    }

    /// Takes a program's output. Answers to its queries are appended to `replies`.
    pub fn print(&mut self, bytes: &[u8], replies: &mut Vec<u8>) {
        self.tokenizer.feed(bytes, |token| self.output.take(token, replies));
    }

    /// Releases an escape sequence that was begun and will not be finished.
    pub fn flush(&mut self) {
        self.tokenizer.flush(|token| self.output.take(token, &mut Vec::new()));
    }

    /// The latest output.
    #[inline]
    pub fn ring(&self) -> &Ring {
        &self.output.ring
    }

    /// The size in cells.
    #[inline]
    pub fn size(&self) -> Size {
        self.output.screen.size()
    }

    /// Changes the size, after drawing what was printed at the old one. The size must be one that a terminal can have.
    pub fn resize(&mut self, size: Size) {
        self.output.current_screen().resize(size);
    }

    /// What shows a new viewer the same as one who never left.
    pub fn snapshot(&mut self) -> Snapshot {
        let mut data = String::from(modes::RESET);

        let screen = self.output.current_screen();
        screen.redraw(&mut data);
        let offset = screen.drawn_offset();

        self.output.modes.restore(&mut data);
        data.push_str(self.tokenizer.open_string());
        Snapshot { data, offset }
    }

    /// The visible screen as plain text. Its session id is left for the caller to fill in.
    pub fn screen(&mut self) -> attach::Screen {
        self.output.current_screen().view()
    }

    /// Brings the screen up to date, so that it has nothing to skip.
    #[cfg(test)]
    pub(crate) fn catch_up(&mut self) {
        self.output.current_screen();
    }
}

/// Living within a memory budget. The owner decides when, since only it knows who still needs the output.
impl Terminal {
    /// About how many bytes the screen and the scrollback take.
    #[inline]
    pub fn screen_memory(&self) -> usize {
        self.output.screen.emulator().memory()
    }

    /// The part of that which [`park`](Self::park) would free.
    #[inline]
    pub fn cell_memory(&self) -> usize {
        self.output.screen.emulator().cell_memory()
    }

    /// Puts the screen's cells away until they are next needed. Nothing is lost. It leaves a screen with heavy
    /// colours as it is.
    pub fn park(&mut self) {
        self.output.screen.emulator_mut().park();
    }

    /// Like [`park`](Self::park), but a screen with heavy colours is parked too, and loses them.
    pub fn force_park(&mut self) {
        self.output.screen.emulator_mut().force_park();
    }

    /// Whether the screen changes colour so often that drawing it takes more memory than its cells do.
    pub fn has_heavy_colours(&mut self) -> bool {
        self.output.current_screen().emulator().has_heavy_colours()
    }

    /// The most bytes of scrollback that are kept.
    #[inline]
    pub fn scrollback_limit(&self) -> usize {
        self.output.screen.emulator().scrollback().limit()
    }

    /// Keeps at most this many bytes of scrollback from now on, and never more than [`limits::SCROLLBACK_BYTES`].
    pub fn limit_scrollback(&mut self, bytes: usize) {
        let bytes = bytes.min(limits::SCROLLBACK_BYTES);
        if bytes == self.scrollback_limit() {
            return;
        }
        if bytes > self.scrollback_limit() {
            // What was skipped under the old limit must scroll away under it, or the rows around it would be joined.
            self.output.current_screen();
        }
        self.output.screen.emulator_mut().limit_scrollback(bytes);
    }

    /// Sets [`Ring::limit`]. The ring forgets nothing for it until [`forget_before`](Self::forget_before).
    pub fn limit_ring(&mut self, bytes: usize) {
        self.output.ring.set_limit(bytes);
    }

    /// Takes what lies before `offset` out of the ring, once the screen has read it.
    pub fn forget_before(&mut self, offset: u64) {
        let Output { ring, screen, plain_since, .. } = &mut self.output;
        if screen.offset() < offset {
            let step = ring.limit() / ROOM_FRACTION;
            screen.follow(ring, offset + step as u64, *plain_since);
        }
        ring.forget_before(offset);
    }
}

/// Carrying output over from one process to another.
impl Terminal {
    /// A terminal whose ring holds `bytes`, from the offset `start` on.
    ///
    /// Its screen is `snapshot`, with whatever follows that in `bytes` drawn on top. Without one it begins blank.
    pub fn restore(size: Size, start: u64, bytes: &[u8], snapshot: Option<&Snapshot>) -> Self {
        let mut terminal = Self::new(size);
        let output = &mut terminal.output;
        let end = start + bytes.len() as u64;
        let drawn = snapshot.map_or(start, |snapshot| snapshot.offset.clamp(start, end));
        let redraw = snapshot.map_or(&b""[..], |snapshot| snapshot.data.as_bytes());

        output.screen.draw_up_to(redraw, drawn);
        Tokenizer::default().feed(redraw, |token| {
            if let Token::Sequence(sequence) = token {
                output.modes.observe(sequence);
            }
        });

        let (before, after) = bytes.split_at((drawn - start) as usize);
        output.ring = Ring::new(limits::RING, start);
        output.append_unskippable(before);

        let mut tokenizer = Tokenizer::default();
        tokenizer.feed(after, |token| output.replay(token));
        tokenizer.flush(|token| output.replay(token));

        output.current_screen();
        terminal
    }

    /// The scrollback and the primary screen as whole lines, with their colours. It sets no mode and moves no cursor.
    pub fn transcript(&mut self) -> String {
        self.output.current_screen().emulator_mut().transcript()
    }

    /// Draws `text` before all output. It shows in snapshots and on the screen, and never in the ring.
    ///
    /// It does nothing once the ring has forgotten its first byte.
    pub fn prepend(&mut self, text: &str) {
        if self.ring().start() > 0 {
            return;
        }
        let mut screen = Screen::new(self.size());
        screen.emulator_mut().limit_scrollback(self.scrollback_limit());
        screen.draw_up_to(text.as_bytes(), 0);
        self.output.screen = screen;
    }
}

impl Output {
    /// Takes what a ring held before. Its queries are gone, so every byte keeps its offset.
    fn replay(&mut self, token: Token<'_>) {
        match token {
            Token::Text(text) => self.append(text),
            Token::Sequence(sequence) if escape::is_plain(sequence) => self.append(sequence),
            Token::Sequence(sequence) => {
                self.modes.observe(sequence);
                self.append_unskippable(sequence);
            }
            Token::Fragment(fragment) => self.append_unskippable(fragment),
        }
    }

    fn take(&mut self, token: Token<'_>, replies: &mut Vec<u8>) {
        let follows_fragment = self.ends_in_fragment;
        self.ends_in_fragment = matches!(token, Token::Fragment(_));

        match token {
            Token::Text(text) => self.append(text),
            Token::Fragment(fragment) => self.append_unskippable(fragment),
            Token::Sequence(sequence) if escape::is_plain(sequence) => self.append(sequence),
            Token::Sequence(sequence) => match Query::parse(sequence) {
                Some(query) => {
                    // The query's ESC is what broke the fragment off. Without one, the text that follows would finish it.
                    if follows_fragment {
                        self.append_unskippable(escape::STRING_TERMINATOR.as_bytes());
                    }
                    replies.extend_from_slice(self.answer(query).as_bytes());
                }
                None => {
                    self.modes.observe(sequence);
                    self.append_unskippable(sequence);
                }
            },
        }
    }

    fn answer(&mut self, query: Query) -> String {
        // Only the cursor needs the screen to catch up.
        if matches!(query, Query::Cursor(_)) {
            self.current_screen();
        }
        query.answer(&mut self.screen, &self.modes)
    }

    /// Adds to the ring, once the screen has read whatever that pushes out.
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

    /// Adds something that may still matter after it has scrolled away.
    fn append_unskippable(&mut self, bytes: &[u8]) {
        self.append(bytes);
        self.plain_since = self.ring.end();
    }

    /// The screen, brought up to date.
    fn current_screen(&mut self) -> &mut Screen {
        let end = self.ring.end();
        self.screen.follow(&mut self.ring, end, self.plain_since);
        &mut self.screen
    }
}
