//! Turns the emulator's rows and pens into escape sequences that common terminals understand.

use std::fmt::Write;

use avt::{Cell, Color, Pen, Row};

use crate::clusters::Clusters;

/// The SGR parameters for black text and for a black background. The other colours' are counted from these.
const FOREGROUND: u8 = 30;
const BACKGROUND: u8 = 40;
const BRIGHT: u8 = 60;
const EXTENDED: u8 = 8;

/// One row of scrollback. It starts and ends with the default pen, and ends the line unless the row wraps.
pub fn row(row: &Row, clusters: &Clusters) -> String {
    let cells = if row.wraps_to_next() { row.cells() } else { without_trailing_blanks(row.cells()) };
    let mut out = String::new();
    let mut current_pen = Pen::default();

    // The second half of a wide character is a cell of no width.
    for cell in cells.iter().filter(|cell| cell.width() > 0) {
        if *cell.pen() != current_pen {
            current_pen = *cell.pen();
            pen(&current_pen, &mut out);
        }
        clusters.spell(cell.char(), &mut out);
    }

    if !current_pen.is_default() {
        out.push_str("\x1b[0m");
    }
    if !row.wraps_to_next() {
        out.push_str("\r\n");
    }
    out
}

fn without_trailing_blanks(cells: &[Cell]) -> &[Cell] {
    let used = cells.iter().rposition(|cell| *cell != Cell::default()).map_or(0, |last| last + 1);
    &cells[..used]
}

/// Appends what selects this pen, whatever was selected before.
pub fn pen(pen: &Pen, out: &mut String) {
    let styles = [
        (pen.is_bold(), ";1"),
        (pen.is_faint(), ";2"),
        (pen.is_italic(), ";3"),
        (pen.is_underline(), ";4"),
        (pen.is_blink(), ";5"),
        (pen.is_inverse(), ";7"),
        (pen.is_strikethrough(), ";9"),
    ];

    out.push_str("\x1b[0");
    for (is_set, parameter) in styles {
        if is_set {
            out.push_str(parameter);
        }
    }
    colour(pen.foreground(), FOREGROUND, out);
    colour(pen.background(), BACKGROUND, out);
    out.push('m');
}

/// Appends what selects this pen's background, and nothing else of it.
pub fn background_of(pen: &Pen, out: &mut String) {
    out.push_str("\x1b[0");
    colour(pen.background(), BACKGROUND, out);
    out.push('m');
}

/// Appends a colour as further parameters of an SGR sequence.
fn colour(colour: Option<Color>, base: u8, out: &mut String) {
    let Some(colour) = colour else { return };
    let _ = match colour {
        Color::Indexed(index @ 0..8) => write!(out, ";{}", base + index),
        Color::Indexed(index @ 8..16) => write!(out, ";{}", base + BRIGHT + (index - 8)),
        Color::Indexed(index) => write!(out, ";{};5;{index}", base + EXTENDED),
        Color::RGB(rgb) => write!(out, ";{};2;{};{};{}", base + EXTENDED, rgb.r, rgb.g, rgb.b),
    };
}
