//! The control link: the leading operator's WebSocket, on which orders come down and reports go up.
//!
//! ```text
//! order ─▶ fence (is this the newest link?) ─▶ settings gate ─▶ was its object deleted? ─▶ sidecar
//! report ◀─ reporter (what has changed?) ◀─ sidecar
//! ```
//!
//! Orders are safe to repeat, and the operator repeats all that it still wants on each new link. So when in doubt, the
//! sidecar drops an order and hangs up.

mod fence;
mod links;
mod reporter;
mod settings_gate;

pub use links::Links;
