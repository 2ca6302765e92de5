//! Questions that programs ask their terminal. The sidecar answers them, so that each gets one answer
//! however many clients are attached, and none is asked again on a replay.

use std::fmt::Write;

use ptyard_protocol::attach::Size;

use super::escape::{self, Control};
use super::modes::Modes;

/// No client's real cell size or colours can be known, so answers describe a common dark terminal.
const CELL_PIXELS: (u32, u32) = (8, 16);
const FOREGROUND: [u8; 3] = [0xe5; 3];
const BACKGROUND: [u8; 3] = [0; 3];

pub enum Query {
    /// The answer does not depend on the terminal's state. It is empty where a terminal that lacks the
    /// feature stays silent.
    Fixed(String),
    Cursor {
        private: bool,
    },
    Mode {
        private: bool,
        number: u16,
    },
    Window(u16),
}

impl Query {
    pub fn parse(sequence: &[u8]) -> Option<Self> {
        let fixed = |answer: &str| Some(Self::Fixed(answer.into()));
        if let Some(control) = Control::parse(sequence) {
            return match (control.marker, control.intermediate, control.action, control.first()) {
                (None | Some(b'?'), None, b'n', 6) => Some(Self::Cursor { private: control.marker.is_some() }),
                (None, None, b'n', 5) => fixed("\x1b[0n"),
                (Some(b'?'), None, b'n', 996) => fixed("\x1b[?997;1n"),
                (Some(b'?'), None, b'n' | b'u' | b'm' | b'S', _) => fixed(""),
                (None, None, b'c', 0) => fixed("\x1b[?62;22c"),
                (Some(b'>'), None, b'c', 0) => fixed("\x1b[>0;276;0c"),
                (Some(b'='), None, b'c', 0) => fixed("\x1bP!|00000000\x1b\\"),
                (Some(b'>'), None, b'q', 0) => fixed(concat!("\x1bP>|ptyard(", env!("CARGO_PKG_VERSION"), ")\x1b\\")),
                (None | Some(b'?'), Some(b'$'), b'p', number) => {
                    Some(Self::Mode { private: control.marker.is_some(), number })
                }
                (None, None, b't', report @ (11 | 13..=16 | 18..=21)) => Some(Self::Window(report)),
                _ => None,
            };
        }
        if let Some((text, terminator)) = escape::string(sequence, b']') {
            return colours(text, terminator).map(Self::Fixed);
        }
        match escape::string(sequence, b'P') {
            Some((text, _)) if text.starts_with("$q") => fixed("\x1bP0$r\x1b\\"),
            Some((text, _)) if text.starts_with("+q") => fixed("\x1bP0+r\x1b\\"),
            _ if sequence == b"\x1bZ" => fixed("\x1b[?62;22c"),
            _ => None,
        }
    }

    pub fn needs_cursor(&self) -> bool {
        matches!(self, Self::Cursor { .. })
    }

    /// `cursor` is the row and column, counted from 1.
    pub fn answer(&self, size: Size, (row, col): (usize, usize), modes: &Modes) -> String {
        let marker = |private: &bool| if *private { "?" } else { "" };
        let (cols, rows) = (u32::from(size.cols), u32::from(size.rows));
        match self {
            Self::Fixed(answer) => answer.clone(),
            Self::Cursor { private } => format!("\x1b[{}{row};{col}R", marker(private)),
            Self::Mode { private, number } => {
                let state = modes.get(*number).filter(|_| *private).map_or(0, |set| if set { 1 } else { 2 });
                format!("\x1b[{}{number};{state}$y", marker(private))
            }
            Self::Window(11) => "\x1b[1t".into(),
            Self::Window(13) => "\x1b[3;0;0t".into(),
            Self::Window(16) => format!("\x1b[6;{};{}t", CELL_PIXELS.1, CELL_PIXELS.0),
            Self::Window(n @ (14 | 15)) => {
                format!("\x1b[{};{};{}t", n - 10, rows * CELL_PIXELS.1, cols * CELL_PIXELS.0)
            }
            Self::Window(n @ (18 | 19)) => format!("\x1b[{};{rows};{cols}t", n - 10),
            // A title report would let any printed file type its own text.
            Self::Window(_) => String::new(),
        }
    }
}

/// The answer to an OSC string that asks for colours or for the clipboard, which is never disclosed.
fn colours(text: &str, terminator: &str) -> Option<String> {
    let (command, arguments) = text.strip_suffix('?').and(text.split_once(';'))?;
    let arguments: Vec<&str> = arguments.split(';').collect();
    let mut answer = String::new();
    let mut report = |name: String, [r, g, b]: [u8; 3]| {
        let _ = write!(answer, "\x1b]{name};rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}{terminator}");
    };
    match command.parse::<usize>().ok()? {
        first @ 10..=19 if arguments.iter().all(|argument| *argument == "?") => {
            for slot in first..first + arguments.len() {
                report(slot.to_string(), if slot == 11 { BACKGROUND } else { FOREGROUND });
            }
        }
        4 => {
            for pair in arguments.chunks(2) {
                let [index, "?"] = pair else { return None };
                report(format!("4;{index}"), palette(index.parse().ok()?));
            }
        }
        52 => {}
        _ => return None,
    }
    Some(answer)
}

/// The usual 256 colours: 16 named ones, a 6×6×6 cube and 24 greys.
fn palette(index: u8) -> [u8; 3] {
    match index {
        7 => FOREGROUND,
        8 => [0x7f; 3],
        0..=15 => [1, 2, 4].map(|bit| if index & bit == 0 { 0 } else { 0xcd + 0x32 * (index / 8) }),
        16..=231 => [36, 6, 1].map(|step| (index - 16) / step % 6).map(|n| if n == 0 { 0 } else { 55 + 40 * n }),
        _ => [8 + 10 * (index - 232); 3],
    }
}
