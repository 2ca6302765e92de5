//! Terminal settings that leave no mark on the screen, such as mouse reporting, and that a snapshot must restore.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::escape::{self, Control};

/// Takes any terminal back to a blank screen and default modes. Unlike a full reset, it leaves the user's own scrollback.
pub const RESET: &str = concat!(
    "\x18\x1b[?1049l\x1b[!p\x1b[?1;5;6;9;45;1000;1002;1003;1004;1005;1006;1015;1016;2004;2026l\x1b[?7;25h",
    "\x1b[4;20l\x1b>\x1b(B\x1b)B\x0f\x1b[r\x1b[0m\x1b[0 q\x1b[H\x1b[2J"
);

/// Of each of these groups, one at most is set.
const MOUSE_EVENTS: [u16; 4] = [9, 1000, 1002, 1003];
const MOUSE_ENCODINGS: [u16; 4] = [1005, 1006, 1015, 1016];
const ALTERNATE_SCREENS: [u16; 3] = [47, 1047, 1049];
/// Reverse video, cursor blink, reverse wrap, focus events and alternate scroll.
const OTHER_RESTORED: [u16; 5] = [5, 12, 45, 1004, 1007];
/// The screen model restores these; they are noted here only to answer queries.
const MODELLED: [u16; 5] = [1, 6, 7, 25, 2004];
const SET_AT_FIRST: [u16; 2] = [7, 25];
const KEYBOARD_STACK: usize = 16;

#[derive(Default)]
pub struct Modes {
    private: BTreeMap<u16, bool>,
    keypad: bool,
    cursor_style: u16,
    modify_other_keys: u16,
    keyboard_flags: Vec<u16>,
    title: Option<String>,
}

fn is_restored(mode: u16) -> bool {
    MOUSE_EVENTS.contains(&mode) || MOUSE_ENCODINGS.contains(&mode) || OTHER_RESTORED.contains(&mode)
}

fn is_known(mode: u16) -> bool {
    is_restored(mode) || MODELLED.contains(&mode) || ALTERNATE_SCREENS.contains(&mode)
}

impl Modes {
    pub fn observe(&mut self, sequence: &[u8]) {
        if let Some(control) = Control::parse(sequence) {
            return self.control(&control);
        }
        match sequence {
            b"\x1b=" | b"\x1b>" => self.keypad = sequence[1] == b'=',
            b"\x1bc" => *self = Self::default(),
            _ => {
                let text = escape::string(sequence, b']').and_then(|(text, _)| text.split_once(';'));
                if let Some(("0" | "2", title)) = text {
                    self.title = Some(title.into());
                }
            }
        }
    }

    fn control(&mut self, control: &Control<'_>) {
        match (control.marker, control.intermediate, control.action) {
            (Some(b'?'), None, b'h' | b'l') => {
                control.numbers().for_each(|mode| self.set(mode, control.action == b'h'))
            }
            (None, Some(b' '), b'q') => self.cursor_style = control.first(),
            (None, Some(b'!'), b'p') => {
                self.keypad = false;
                self.private.retain(|mode, _| ![1, 6, 7, 25].contains(mode));
            }
            (Some(b'>'), None, b'm') if control.first() == 4 => {
                self.modify_other_keys = control.numbers().nth(1).unwrap_or(0);
            }
            (Some(b'>'), None, b'u') if self.keyboard_flags.len() < KEYBOARD_STACK => {
                self.keyboard_flags.push(control.first());
            }
            (Some(b'<'), None, b'u') => {
                let popped = usize::from(control.first().max(1));
                self.keyboard_flags.truncate(self.keyboard_flags.len().saturating_sub(popped));
            }
            _ => {}
        }
    }

    fn set(&mut self, mode: u16, set: bool) {
        for group in [&MOUSE_EVENTS[..], &MOUSE_ENCODINGS, &ALTERNATE_SCREENS] {
            if group.contains(&mode) {
                self.private.retain(|other, _| !group.contains(other));
            }
        }
        if mode == 66 {
            self.keypad = set;
        } else if is_known(mode) {
            self.private.insert(mode, set);
        }
    }

    /// Whether a private mode is set, if it is one that is tracked.
    pub fn get(&self, mode: u16) -> Option<bool> {
        is_known(mode).then(|| self.private.get(&mode).copied().unwrap_or(SET_AT_FIRST.contains(&mode)))
    }

    /// Appends what takes a terminal from [`RESET`] to these modes.
    pub fn restore(&self, out: &mut String) {
        for (mode, _) in self.private.iter().filter(|(mode, set)| **set && is_restored(**mode)) {
            let _ = write!(out, "\x1b[?{mode}h");
        }
        if self.keypad {
            out.push_str("\x1b=");
        }
        if self.cursor_style != 0 {
            let _ = write!(out, "\x1b[{} q", self.cursor_style);
        }
        if self.modify_other_keys != 0 {
            let _ = write!(out, "\x1b[>4;{}m", self.modify_other_keys);
        }
        for flags in &self.keyboard_flags {
            let _ = write!(out, "\x1b[>{flags}u");
        }
        if let Some(title) = &self.title {
            let _ = write!(out, "\x1b]2;{title}\x07");
        }
    }
}
