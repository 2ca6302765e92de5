//! Splits terminal output into text and escape sequences without changing a byte.
//!
//! Emulators' parsers do not say which bytes made up a sequence, and removing queries needs exactly that.

use crate::escape::{BEL, ESC};

/// These two cancel the sequence in progress.
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;

/// The longest sequence that is held back to be seen whole. Longer ones pass as fragments.
const HELD_BYTES: usize = 512;

#[derive(Debug, Clone, Copy)]
pub enum Token<'a> {
    /// Characters and single-byte controls.
    Text(&'a [u8]),
    /// One whole escape sequence.
    Sequence(&'a [u8]),
    /// Part of a sequence that is too long or was broken off.
    Fragment(&'a [u8]),
}

#[derive(Debug, Clone, Copy, Default)]
enum State {
    /// Outside any sequence.
    #[default]
    Ground,
    /// After ESC, and any intermediate bytes.
    Escape,
    /// After `ESC [`.
    Control,
    String(OpenString),
}

/// An OSC, DCS, SOS, PM or APC string that has not ended.
#[derive(Debug, Clone, Copy)]
struct OpenString {
    /// Only an OSC string can end with BEL.
    is_osc: bool,
    /// Whether its start has passed as a fragment.
    has_spilled: bool,
    /// Whether the last byte was ESC, which begins either the terminator or another sequence.
    after_escape: bool,
}

/// What became of a byte.
#[derive(PartialEq)]
enum Step {
    Consumed,
    /// It is not part of the sequence that was in progress, and must be read again.
    Reread,
}

#[derive(Default)]
pub struct Tokenizer {
    state: State,
    /// The sequence in progress.
    held: Vec<u8>,
}

impl Tokenizer {
    pub fn feed(&mut self, mut bytes: &[u8], mut emit: impl FnMut(Token<'_>)) {
        while let Some((&byte, after_byte)) = bytes.split_first() {
            if matches!(self.state, State::Ground) && byte != ESC {
                let length = memchr::memchr(ESC, bytes).unwrap_or(bytes.len());
                let (text, after_text) = bytes.split_at(length);
                emit(Token::Text(text));
                bytes = after_text;
            } else if self.advance(byte, &mut emit) == Step::Consumed {
                bytes = after_byte;
            }
        }
    }

    /// Gives up on the sequence in progress.
    pub fn flush(&mut self, mut emit: impl FnMut(Token<'_>)) {
        self.break_off(&mut emit);
    }

    /// What makes a fresh terminal swallow the rest of a string whose start has already passed.
    pub fn open_string(&self) -> &'static str {
        match self.state {
            State::String(OpenString { has_spilled: true, is_osc: true, .. }) => "\x1b]9999;",
            State::String(OpenString { has_spilled: true, is_osc: false, .. }) => "\x1bP9z",
            _ => "",
        }
    }

    fn advance(&mut self, byte: u8, emit: &mut impl FnMut(Token<'_>)) -> Step {
        let follows_escape = self.held.len() == 1;
        let next = match (self.state, byte) {
            (State::String(string), _) => return self.advance_string(string, byte, emit),
            (State::Ground, _) => State::Escape,
            (State::Escape, b'[') if follows_escape => State::Control,
            (State::Escape, b']' | b'P' | b'X' | b'^' | b'_') if follows_escape => {
                State::String(OpenString { is_osc: byte == b']', has_spilled: false, after_escape: false })
            }
            // Parameters and intermediates.
            (State::Escape, 0x20..=0x2f) | (State::Control, 0x20..=0x3f) if self.held.len() < HELD_BYTES => self.state,
            // The final byte.
            (State::Escape, 0x30..=0x7e) | (State::Control, 0x40..=0x7e) => {
                self.held.push(byte);
                self.finish(emit);
                return Step::Consumed;
            }
            _ => {
                self.break_off(emit);
                return Step::Reread;
            }
        };
        self.held.push(byte);
        self.state = next;
        Step::Consumed
    }

    fn advance_string(&mut self, mut string: OpenString, byte: u8, emit: &mut impl FnMut(Token<'_>)) -> Step {
        if string.after_escape && byte != b'\\' {
            // That ESC did not end the string: it broke it off and begins the next sequence.
            self.held.pop();
            self.break_off(emit);
            self.held.push(ESC);
            self.state = State::Escape;
            return Step::Reread;
        }

        if self.held.len() >= HELD_BYTES {
            emit(Token::Fragment(&self.held));
            self.held.clear();
            string.has_spilled = true;
        }
        self.held.push(byte);

        let is_terminated = string.after_escape || (string.is_osc && byte == BEL);
        if is_terminated && !string.has_spilled {
            self.finish(emit);
        } else if is_terminated || byte == CAN || byte == SUB {
            self.break_off(emit);
        } else {
            self.state = State::String(OpenString { after_escape: byte == ESC, ..string });
        }
        Step::Consumed
    }

    /// Hands out what is held as a whole sequence.
    fn finish(&mut self, emit: &mut impl FnMut(Token<'_>)) {
        emit(Token::Sequence(&self.held));
        self.held.clear();
        self.state = State::Ground;
    }

    /// Hands out what is held, if anything, as a fragment.
    fn break_off(&mut self, emit: &mut impl FnMut(Token<'_>)) {
        if !self.held.is_empty() {
            emit(Token::Fragment(&self.held));
        }
        self.held.clear();
        self.state = State::Ground;
    }
}
