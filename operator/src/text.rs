//! Bounds on text that others choose.

/// The most that a message in a status or an Event holds.
pub const MESSAGE_BYTES: usize = 1024;

/// The longest start of `text` that has at most this many bytes.
pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
