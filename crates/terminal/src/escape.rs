//! Splits terminal output into text and escape sequences without changing a byte.
//!
//! Emulators' parsers do not say which bytes made up a sequence, and removing queries needs exactly that.

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;

/// The longest sequence that is held back to be seen whole. Longer ones pass as fragments.
const HELD: usize = 512;

#[derive(Debug, Clone, Copy)]
pub enum Token<'a> {
    /// Characters and single-byte controls.
    Text(&'a [u8]),
    /// One whole escape sequence.
    Sequence(&'a [u8]),
    /// Part of a sequence that is too long or was broken off.
    Fragment(&'a [u8]),
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Ground,
    Escape,
    Control,
    /// Inside an OSC, DCS, SOS, PM or APC string.
    String {
        osc: bool,
        spilled: bool,
        after_escape: bool,
    },
}

#[derive(Default)]
pub struct Tokenizer {
    state: State,
    held: Vec<u8>,
}

impl Tokenizer {
    pub fn feed(&mut self, mut bytes: &[u8], mut emit: impl FnMut(Token<'_>)) {
        while let [byte, rest @ ..] = bytes {
            if self.state == State::Ground && *byte != ESC {
                let (text, rest) = bytes.split_at(memchr::memchr(ESC, bytes).unwrap_or(bytes.len()));
                emit(Token::Text(text));
                bytes = rest;
            } else if self.advance(*byte, &mut emit) {
                bytes = rest;
            }
        }
    }

    /// Gives up on the sequence in progress.
    pub fn flush(&mut self, mut emit: impl FnMut(Token<'_>)) {
        self.end(false, &mut emit);
    }

    /// What makes a fresh terminal swallow the rest of a string whose start has already passed.
    pub fn open_string(&self) -> &'static str {
        match self.state {
            State::String { spilled: true, osc: true, .. } => "\x1b]9999;",
            State::String { spilled: true, .. } => "\x1bP9z",
            _ => "",
        }
    }

    /// Returns false where the byte is not part of the sequence and must be read again.
    fn advance(&mut self, byte: u8, emit: &mut impl FnMut(Token<'_>)) -> bool {
        let introducer = self.held.len() == 1;
        let next = match (self.state, byte) {
            (State::String { osc, spilled, after_escape }, _) => {
                return self.advance_string(byte, osc, spilled, after_escape, emit);
            }
            (State::Ground, _) => State::Escape,
            (State::Escape, b'[') if introducer => State::Control,
            (State::Escape, b']' | b'P' | b'X' | b'^' | b'_') if introducer => {
                State::String { osc: byte == b']', spilled: false, after_escape: false }
            }
            (State::Escape, 0x20..=0x2f) | (State::Control, 0x20..=0x3f) if self.held.len() < HELD => self.state,
            (State::Escape, 0x30..=0x7e) | (State::Control, 0x40..=0x7e) => State::Ground,
            _ => {
                self.end(false, emit);
                return false;
            }
        };
        self.held.push(byte);
        self.state = next;
        if next == State::Ground {
            self.end(true, emit);
        }
        true
    }

    fn advance_string(
        &mut self,
        byte: u8,
        osc: bool,
        mut spilled: bool,
        after_escape: bool,
        emit: &mut impl FnMut(Token<'_>),
    ) -> bool {
        if after_escape && byte != b'\\' {
            // That ESC did not end the string: it broke it off and begins the next sequence.
            self.held.pop();
            self.end(false, emit);
            self.held.push(ESC);
            self.state = State::Escape;
            return false;
        }
        if self.held.len() >= HELD {
            emit(Token::Fragment(&self.held));
            self.held.clear();
            spilled = true;
        }
        self.held.push(byte);
        self.state = State::String { osc, spilled, after_escape: byte == ESC };
        if after_escape || (osc && byte == BEL) {
            self.end(!spilled, emit);
        } else if byte == CAN || byte == SUB {
            self.end(false, emit);
        }
        true
    }

    fn end(&mut self, whole: bool, emit: &mut impl FnMut(Token<'_>)) {
        if !self.held.is_empty() {
            emit(if whole { Token::Sequence(&self.held) } else { Token::Fragment(&self.held) });
        }
        self.held.clear();
        self.state = State::Ground;
    }
}

/// Whether a sequence only sets colours or erases within the line, so that it stops mattering once scrolled away.
pub fn is_plain(sequence: &[u8]) -> bool {
    matches!(sequence, [ESC, b'[', first, .., b'm' | b'K'] if *first <= b';')
        || matches!(sequence, b"\x1b[m" | b"\x1b[K")
}

/// A control sequence: `ESC [`, a private marker, parameters, an intermediate and a final byte.
pub struct Control<'a> {
    pub marker: Option<u8>,
    parameters: &'a [u8],
    pub intermediate: Option<u8>,
    pub action: u8,
}

impl<'a> Control<'a> {
    pub fn parse(sequence: &'a [u8]) -> Option<Self> {
        let [ESC, b'[', body @ .., action] = sequence else { return None };
        let (marker, body) = match body {
            [marker @ b'<'..=b'?', rest @ ..] => (Some(*marker), rest),
            _ => (None, body),
        };
        let (parameters, intermediate) = match body {
            [rest @ .., intermediate @ 0x20..=0x2f] => (rest, Some(*intermediate)),
            _ => (body, None),
        };
        Some(Self { marker, parameters, intermediate, action: *action })
    }

    /// The parameters; an empty one is 0.
    pub fn numbers(&self) -> impl Iterator<Item = u16> + use<'a> {
        self.parameters.split(|&byte| byte == b';').map(|digits| {
            let digits = digits.iter().take_while(|byte| byte.is_ascii_digit());
            digits.fold(0u16, |number, digit| number.saturating_mul(10).saturating_add(u16::from(digit - b'0')))
        })
    }

    pub fn first(&self) -> u16 {
        self.numbers().next().unwrap_or(0)
    }
}

/// The text of an OSC (`kind` is `]`) or DCS (`P`) string, and its terminator.
pub fn string(sequence: &[u8], kind: u8) -> Option<(&str, &'static str)> {
    let body = sequence.strip_prefix(&[ESC, kind])?;
    let (body, terminator) = match body {
        [body @ .., BEL] => (body, "\x07"),
        _ => (body.strip_suffix(b"\x1b\\")?, "\x1b\\"),
    };
    Some((std::str::from_utf8(body).ok()?, terminator))
}
