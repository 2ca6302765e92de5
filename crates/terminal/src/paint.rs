//! Turns the emulator's state into escape sequences that common terminals understand.

use std::fmt::Write;

use avt::ansi::{CursorPresentation, Function};
use avt::{Cell, Color, Parser, Pen, Row, ScreenKind};

use super::clusters::Clusters;
use super::escape::{Control, Token, Tokenizer};

const FOREGROUND: u8 = 30;
pub const BACKGROUND: u8 = 40;

/// One row of scrollback. It starts and ends with the default pen, and ends the line unless the row wraps.
pub fn row(row: &Row, clusters: &Clusters) -> String {
    let cells = row.cells();
    let used = cells.iter().rposition(|cell| *cell != Cell::default()).map_or(0, |last| last + 1);
    let mut out = String::new();
    let mut pen = Pen::default();
    for cell in cells[..if row.wraps_to_next() { cells.len() } else { used }].iter().filter(|cell| cell.width() > 0) {
        if *cell.pen() != pen {
            pen = *cell.pen();
            select(&pen, &mut out);
        }
        clusters.spell(cell.char(), &mut out);
    }
    if !pen.is_default() {
        out.push_str("\x1b[0m");
    }
    if !row.wraps_to_next() {
        out.push_str("\r\n");
    }
    out
}

pub fn select(pen: &Pen, out: &mut String) {
    out.push_str("\x1b[0");
    let styles = [
        (pen.is_bold(), ";1"),
        (pen.is_faint(), ";2"),
        (pen.is_italic(), ";3"),
        (pen.is_underline(), ";4"),
        (pen.is_blink(), ";5"),
        (pen.is_inverse(), ";7"),
        (pen.is_strikethrough(), ";9"),
    ];
    out.extend(styles.iter().filter(|(set, _)| *set).map(|(_, code)| *code));
    colour(pen.foreground(), FOREGROUND, out);
    colour(pen.background(), BACKGROUND, out);
    out.push('m');
}

/// Appends a colour as further parameters of an SGR sequence.
pub fn colour(colour: Option<Color>, base: u8, out: &mut String) {
    let _ = match colour {
        None => Ok(()),
        Some(Color::Indexed(index @ 0..8)) => write!(out, ";{}", base + index),
        Some(Color::Indexed(index @ 8..16)) => write!(out, ";{}", base + 52 + index),
        Some(Color::Indexed(index)) => write!(out, ";{};5;{index}", base + 8),
        Some(Color::RGB(rgb)) => write!(out, ";{};2;{};{};{}", base + 8, rgb.r, rgb.g, rgb.b),
    };
}

/// Both screens, the margins, the saved cursors and the cursor.
///
/// The emulator's own dump has them all, but in sequences that xterm.js and others ignore or misread:
/// cursor presentation reports, tab control, repeats and colours with colons. Those are rewritten here.
pub fn screens(emulator: &avt::Terminal, clusters: &Clusters, out: &mut String) {
    let mut rewriter = Rewriter { emulator, clusters, out, last: ' ', top_margin: 1, pending_wrap: false };
    // It writes its cursor reports with the 8-bit forms of these controls.
    let dump = emulator.dump().replace('\u{90}', "\x1bP").replace('\u{9c}', "\x1b\\");
    // The last cursor report places the live cursor; those before it prepare saved cursors.
    let live = dump.rfind("\x1bP").unwrap_or(0);
    for (part, is_live) in [(&dump[..live], false), (&dump[live..], true)] {
        rewriter.pending_wrap = is_live;
        Tokenizer::default().feed(part.as_bytes(), |token| rewriter.take(token));
    }
}

struct Rewriter<'a> {
    emulator: &'a avt::Terminal,
    clusters: &'a Clusters,
    out: &'a mut String,
    last: char,
    top_margin: u16,
    /// Whether a cursor beyond the last column is restored as such, which takes printing that cell again.
    pending_wrap: bool,
}

impl Rewriter<'_> {
    fn take(&mut self, token: Token<'_>) {
        let (Token::Text(bytes) | Token::Sequence(bytes) | Token::Fragment(bytes)) = token;
        let text = String::from_utf8_lossy(bytes);
        if let Token::Text(_) = token {
            text.chars().for_each(|cell| self.clusters.spell(cell, self.out));
            self.last = text.chars().next_back().unwrap_or(self.last);
        } else if let Some(control) = Control::parse(bytes) {
            self.control(&control, &text);
        } else if let Some(Function::Decrsps(cursor)) = Parser::new().feed(&text).next() {
            self.place(&cursor);
        } else {
            self.out.push_str(&text);
        }
    }

    fn control(&mut self, control: &Control<'_>, text: &str) {
        let alternate = self.emulator.active_screen_kind() == ScreenKind::Alternate;
        match (control.action, control.first()) {
            (b'b', count) => (0..count.max(1)).for_each(|_| self.clusters.spell(self.last, self.out)),
            (b'm', _) => self.out.push_str(&text.replace(':', ";")),
            (b'W', 5) => self.out.push_str("\x1b[3g"),
            (b'W', _) => self.out.push_str("\x1bH"),
            // Programs leave with 1049, and some terminals then restore only a cursor that 1049 saved.
            (b'h', 1047) if alternate => self.out.push_str("\x1b[?1049h"),
            (b'r', top) => {
                self.top_margin = top.max(1);
                self.out.push_str(text);
            }
            _ => self.out.push_str(text),
        }
    }

    fn place(&mut self, cursor: &CursorPresentation) {
        let (origin, row) = if cursor.origin_mode {
            ('h', (cursor.row + 1).saturating_sub(self.top_margin))
        } else {
            ('l', cursor.row)
        };
        let _ = write!(self.out, "\x1b[?6{origin}\x1b[{row};{}H", cursor.col);
        let cells = self.emulator.screen().row(usize::from(cursor.row) - 1).map_or(&[][..], Row::cells);
        if let Some((col, cell)) = cells.iter().enumerate().rfind(|(_, cell)| cell.width() > 0)
            && cursor.pending_wrap
            && self.pending_wrap
        {
            let _ = write!(self.out, "\x1b[{row};{}H", col + 1);
            select(cell.pen(), self.out);
            self.clusters.spell(cell.char(), self.out);
        }
    }
}
