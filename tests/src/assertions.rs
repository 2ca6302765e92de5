//! Assertions that show more than `assert!` would.

/// Asserts that a text or a JSON string contains another, and shows it if not.
#[macro_export]
macro_rules! assert_has {
    ($text:expr, $part:expr) => {{
        let text = $text.to_string();
        let part = $part.to_string();
        assert!(text.contains(&part), "{part:?} is not in:\n{text}");
    }};
}

/// Asserts the opposite.
#[macro_export]
macro_rules! assert_lacks {
    ($text:expr, $part:expr) => {{
        let text = $text.to_string();
        let part = $part.to_string();
        assert!(!text.contains(&part), "{part:?} is in:\n{text}");
    }};
}
