//! Questions that programs ask their terminal. The sidecar answers them, so that each gets one answer
//! however many clients are attached, and none is asked again on a replay.

use crate::colours;
use crate::escape::{Control, ControlString};
use crate::modes::Modes;
use crate::screen::Screen;

/// No client's real cell size can be known, so answers describe a common one, in pixels.
const CELL_WIDTH: u32 = 8;
const CELL_HEIGHT: u32 = 16;

/// A VT220 with colours.
const PRIMARY_ATTRIBUTES: &str = "\x1b[?62;22c";
const SECONDARY_ATTRIBUTES: &str = "\x1b[>0;276;0c";
const UNIT_ID: &str = "\x1bP!|00000000\x1b\\";
const NAME_AND_VERSION: &str = concat!("\x1bP>|ptyard(", env!("CARGO_PKG_VERSION"), ")\x1b\\");
const STATUS_OK: &str = "\x1b[0n";
const DARK_THEME: &str = "\x1b[?997;1n";
const UNKNOWN_SETTING: &str = "\x1bP0$r\x1b\\";
const UNKNOWN_CAPABILITY: &str = "\x1bP0+r\x1b\\";
/// The answer of a terminal that lacks the feature.
const SILENCE: &str = "";

pub enum Query {
    /// The answer, which does not depend on the terminal's state.
    Fixed(String),
    Cursor(Dialect),
    /// Whether the mode with this number is set.
    Mode(Dialect, u16),
    /// One of xterm's window reports, by number.
    Window(u16),
}

/// Whether a query is the standard one or DEC's, which has a `?` that the answer repeats.
#[derive(Clone, Copy)]
pub enum Dialect {
    Standard,
    Private,
}

impl Dialect {
    fn marker(self) -> &'static str {
        match self {
            Self::Standard => "",
            Self::Private => "?",
        }
    }
}

impl Query {
    /// Nothing for a sequence that asks no question.
    pub fn parse(sequence: &[u8]) -> Option<Self> {
        if let Some(control) = Control::parse(sequence) {
            return Self::from_control(&control);
        }
        if let Some(command) = ControlString::parse_osc(sequence) {
            return colours::answer(&command).map(Self::Fixed);
        }
        match ControlString::parse_dcs(sequence) {
            Some(string) if string.text.starts_with("$q") => Some(Self::fixed(UNKNOWN_SETTING)),
            Some(string) if string.text.starts_with("+q") => Some(Self::fixed(UNKNOWN_CAPABILITY)),
            None if sequence == b"\x1bZ" => Some(Self::fixed(PRIMARY_ATTRIBUTES)),
            _ => None,
        }
    }

    fn from_control(control: &Control<'_>) -> Option<Self> {
        let query = match (control.marker, control.intermediate, control.action, control.first()) {
            (None, None, b'n', 6) => Self::Cursor(Dialect::Standard),
            (Some(b'?'), None, b'n', 6) => Self::Cursor(Dialect::Private),
            (None, None, b'n', 5) => Self::fixed(STATUS_OK),
            (Some(b'?'), None, b'n', 996) => Self::fixed(DARK_THEME),
            // Other status reports, the keyboard protocols' settings, and graphics.
            (Some(b'?'), None, b'n' | b'u' | b'm' | b'S', _) => Self::fixed(SILENCE),
            (None, None, b'c', 0) => Self::fixed(PRIMARY_ATTRIBUTES),
            (Some(b'>'), None, b'c', 0) => Self::fixed(SECONDARY_ATTRIBUTES),
            (Some(b'='), None, b'c', 0) => Self::fixed(UNIT_ID),
            (Some(b'>'), None, b'q', 0) => Self::fixed(NAME_AND_VERSION),
            (None, Some(b'$'), b'p', number) => Self::Mode(Dialect::Standard, number),
            (Some(b'?'), Some(b'$'), b'p', number) => Self::Mode(Dialect::Private, number),
            (None, None, b't', report @ (11 | 13..=16 | 18..=21)) => Self::Window(report),
            _ => return None,
        };
        Some(query)
    }

    fn fixed(answer: &str) -> Self {
        Self::Fixed(answer.into())
    }

    /// For a question about the cursor, `screen` must be up to date.
    pub fn answer(self, screen: &mut Screen, modes: &Modes) -> String {
        match self {
            Self::Fixed(answer) => answer,
            Self::Cursor(dialect) => {
                let cursor = screen.cursor();
                format!("\x1b[{}{};{}R", dialect.marker(), cursor.row + 1, cursor.col + 1)
            }
            Self::Mode(dialect, number) => {
                let state = match (dialect, modes.get(number)) {
                    (Dialect::Private, Some(true)) => 1,
                    (Dialect::Private, Some(false)) => 2,
                    // Not recognized.
                    _ => 0,
                };
                format!("\x1b[{}{number};{state}$y", dialect.marker())
            }
            Self::Window(report) => window_report(report, screen),
        }
    }
}

fn window_report(report: u16, screen: &Screen) -> String {
    let cols = u32::from(screen.size().cols);
    let rows = u32::from(screen.size().rows);

    match report {
        // The window is not minimized, and is at the display's corner.
        11 => "\x1b[1t".into(),
        13 => "\x1b[3;0;0t".into(),
        // The window and the display, in pixels.
        14 | 15 => format!("\x1b[{};{};{}t", report - 10, rows * CELL_HEIGHT, cols * CELL_WIDTH),
        16 => format!("\x1b[6;{CELL_HEIGHT};{CELL_WIDTH}t"),
        // The window and the display, in cells.
        18 | 19 => format!("\x1b[{};{rows};{cols}t", report - 10),
        // A title report would let any printed file type its own text.
        _ => SILENCE.into(),
    }
}
