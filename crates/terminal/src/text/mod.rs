//! Terminal output as the plain text that a person would have read, for logs and for the output of runs.
//!
//! Escapes go, and carriage returns, backspaces and erasures take effect, so a progress bar appears once.
//! Long lines are not wrapped and tabs stay tabs.

mod cleaner;
mod page;

pub use cleaner::{Cleaner, REDRAWN_LINES};
