//! Terminal settings that leave no mark on the screen, such as mouse reporting, and that a snapshot must restore.
//!
//! They are followed as the output arrives, so that a query about one needs no emulation.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::escape::{Control, ControlString};

/// Takes any terminal back to a blank screen and default modes. Unlike a full reset, it leaves the user's own scrollback.
pub const RESET: &str = concat!(
    // Cancel any open sequence, leave the alternate screen, and do a soft reset.
    "\x18\x1b[?1049l\x1b[!p",
    // Private modes: all off, but for wrapping and the visible cursor.
    "\x1b[?1;5;6;9;45;1000;1002;1003;1004;1005;1006;1015;1016;2004;2026l\x1b[?7;25h",
    // Insert and newline modes, the keypad, and the character sets.
    "\x1b[4;20l\x1b>\x1b(B\x1b)B\x0f",
    // The margins, the pen and the cursor's style; then go home and erase.
    "\x1b[r\x1b[0m\x1b[0 q\x1b[H\x1b[2J",
);

const MOUSE_EVENTS: &[u16] = &[9, 1000, 1002, 1003];
const MOUSE_ENCODINGS: &[u16] = &[1005, 1006, 1015, 1016];
const ALTERNATE_SCREENS: &[u16] = &[47, 1047, 1049];
/// Of each of these groups, one at most is set.
const EXCLUSIVE_GROUPS: [&[u16]; 3] = [MOUSE_EVENTS, MOUSE_ENCODINGS, ALTERNATE_SCREENS];

/// Reverse video, cursor blink, reverse wrap, focus events and alternate scroll.
const OTHER_RESTORED: &[u16] = &[5, 12, 45, 1004, 1007];
/// Cursor keys, origin, wrapping, the visible cursor and bracketed paste. The emulator restores these; they are noted
/// here only to answer queries.
const EMULATED: &[u16] = &[1, 6, 7, 25, 2004];
const SET_BY_DEFAULT: &[u16] = &[7, 25];
const CLEARED_BY_SOFT_RESET: &[u16] = &[1, 6, 7, 25];
const APPLICATION_KEYPAD: u16 = 66;

/// The most entries on the kitty keyboard protocol's stack.
const KEYBOARD_STACK: usize = 16;

#[derive(Default)]
pub struct Modes {
    /// The private modes that a program has set or reset, by number.
    private: BTreeMap<u16, bool>,
    application_keypad: bool,
    cursor_style: u16,
    /// The level of xterm's `modifyOtherKeys`.
    modify_other_keys: u16,
    /// The kitty keyboard protocol's stack.
    keyboard_flags: Vec<u16>,
    title: Option<String>,
}

impl Modes {
    /// Follows one whole escape sequence.
    pub fn observe(&mut self, sequence: &[u8]) {
        if let Some(control) = Control::parse(sequence) {
            self.observe_control(&control);
            return;
        }
        match sequence {
            b"\x1b=" => self.application_keypad = true,
            b"\x1b>" => self.application_keypad = false,
            // A full reset.
            b"\x1bc" => *self = Self::default(),
            _ => {
                if let Some(command) = ControlString::parse_osc(sequence)
                    && let Some(("0" | "2", title)) = command.text.split_once(';')
                {
                    self.title = Some(title.into());
                }
            }
        }
    }

    fn observe_control(&mut self, control: &Control<'_>) {
        match (control.marker, control.intermediate, control.action) {
            (Some(b'?'), None, b'h' | b'l') => {
                for mode in control.numbers() {
                    self.set(mode, control.action == b'h');
                }
            }
            (None, Some(b' '), b'q') => self.cursor_style = control.first(),
            // A soft reset.
            (None, Some(b'!'), b'p') => {
                self.application_keypad = false;
                self.private.retain(|mode, _| !CLEARED_BY_SOFT_RESET.contains(mode));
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

    fn set(&mut self, mode: u16, is_set: bool) {
        if let Some(group) = EXCLUSIVE_GROUPS.iter().find(|group| group.contains(&mode)) {
            self.private.retain(|other, _| !group.contains(other));
        }

        if mode == APPLICATION_KEYPAD {
            self.application_keypad = is_set;
        } else if is_tracked(mode) {
            self.private.insert(mode, is_set);
        }
    }

    /// Whether a private mode is set, if it is one that is tracked.
    pub fn get(&self, mode: u16) -> Option<bool> {
        if !is_tracked(mode) {
            return None;
        }
        let by_default = SET_BY_DEFAULT.contains(&mode);
        Some(self.private.get(&mode).copied().unwrap_or(by_default))
    }

    /// Appends what takes a terminal from [`RESET`] to these modes.
    pub fn restore(&self, out: &mut String) {
        for (&mode, &is_set) in &self.private {
            if is_set && is_restored(mode) {
                let _ = write!(out, "\x1b[?{mode}h");
            }
        }
        if self.application_keypad {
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

fn is_restored(mode: u16) -> bool {
    MOUSE_EVENTS.contains(&mode) || MOUSE_ENCODINGS.contains(&mode) || OTHER_RESTORED.contains(&mode)
}

fn is_tracked(mode: u16) -> bool {
    is_restored(mode) || EMULATED.contains(&mode) || ALTERNATE_SCREENS.contains(&mode)
}
