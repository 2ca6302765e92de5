//! What ptyard knows about particular agents, beyond ACP.
//!
//! ```text
//! named                   Profile: which agent it is, and what follows from that
//! claude, codex, gemini   how each is started so that it asks, and finds the broker
//! start                   what they give back
//! opencode                the same for opencode, whose configuration is also read back before each turn
//! ```

mod claude;
mod codex;
mod gemini;
mod named;
pub mod opencode;
mod start;

pub use named::Profile;
pub(crate) use start::RefusedCommand;
pub use start::{Start, Unsupported};
