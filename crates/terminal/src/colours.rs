//! Answers to the OSC strings that ask a question: for colours, and for the clipboard, which is never disclosed.
//!
//! No client's real colours can be known, so answers describe a common dark terminal.

use crate::escape::ControlString;

type Rgb = [u8; 3];

const FOREGROUND: Rgb = [0xe5; 3];
const BACKGROUND: Rgb = [0; 3];

const PALETTE_COMMAND: usize = 4;
const BACKGROUND_COMMAND: usize = 11;
const CLIPBOARD_COMMAND: usize = 52;

/// Nothing for a string that does anything but ask.
pub fn answer(string: &ControlString<'_>) -> Option<String> {
    if !string.text.ends_with('?') {
        return None;
    }
    let (command, arguments) = string.text.split_once(';')?;
    let arguments: Vec<&str> = arguments.split(';').collect();

    let mut answer = String::new();
    match command.parse().ok()? {
        // The text's, the background's, the cursor's and other colours. Each further `?` asks for the next of them.
        first @ 10..=19 if arguments.iter().all(|argument| *argument == "?") => {
            for command in first..first + arguments.len() {
                let colour = if command == BACKGROUND_COMMAND { BACKGROUND } else { FOREGROUND };
                answer += &report(&command.to_string(), colour, string.terminator);
            }
        }
        PALETTE_COMMAND => {
            for pair in arguments.chunks(2) {
                let [index, "?"] = pair else { return None };
                let colour = palette(index.parse().ok()?);
                answer += &report(&format!("{PALETTE_COMMAND};{index}"), colour, string.terminator);
            }
        }
        CLIPBOARD_COMMAND => {}
        _ => return None,
    }
    Some(answer)
}

fn report(name: &str, [r, g, b]: Rgb, terminator: &str) -> String {
    format!("\x1b]{name};rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}{terminator}")
}

/// The usual 256 colours: 16 named ones, a 6×6×6 cube and 24 greys.
fn palette(index: u8) -> Rgb {
    match index {
        7 => FOREGROUND,
        8 => [0x7f; 3],
        0..=6 => named(index, 0xcd),
        9..=15 => named(index - 8, 0xff),
        16..=231 => {
            let place = index - 16;
            [cube_level(place / 36), cube_level(place / 6 % 6), cube_level(place % 6)]
        }
        232.. => [8 + 10 * (index - 232); 3],
    }
}

/// The three bits of a named colour turn red, green and blue on.
fn named(bits: u8, level: u8) -> Rgb {
    [1, 2, 4].map(|bit| if bits & bit == 0 { 0 } else { level })
}

fn cube_level(step: u8) -> u8 {
    if step == 0 { 0 } else { 55 + 40 * step }
}
