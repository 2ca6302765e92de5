//! `Warning` headers in the form that Kubernetes writes. kubectl prints no other.

use http::HeaderMap;
use http::header::{HeaderValue, WARNING};

/// The code and the agent.
const PREFIX: &str = "299 - \"";
/// The most characters of a text that go into a header.
pub(crate) const LENGTH: usize = 512;

/// Adds a warning. Whatever the text holds, it stays text.
pub fn append(headers: &mut HeaderMap, text: &str) {
    let text: String = text.chars().take(LENGTH).map(quotable).collect();
    if let Ok(value) = HeaderValue::try_from(format!("{PREFIX}{text}\"")) {
        headers.append(WARNING, value);
    }
}

/// Adds a warning before those that are there. A reader takes the last for the archive's.
pub fn prepend(headers: &mut HeaderMap, text: &str) {
    let later: Vec<HeaderValue> = headers.get_all(WARNING).iter().cloned().collect();
    headers.remove(WARNING);

    append(headers, text);
    headers.extend(later.into_iter().map(|value| (WARNING, value)));
}

/// The texts of the warnings, in order.
pub fn texts(headers: &HeaderMap) -> impl DoubleEndedIterator<Item = &str> {
    headers.get_all(WARNING).iter().filter_map(|value| value.to_str().ok()?.strip_prefix(PREFIX)?.strip_suffix('"'))
}

/// The character, or a stand-in for one that would need an escape in a quoted string, or cannot be in a header.
fn quotable(character: char) -> char {
    match character {
        '"' => '\'',
        '\\' => '?',
        ' '..='~' => character,
        _ => '?',
    }
}
