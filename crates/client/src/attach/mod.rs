//! A terminal that carries on through broken connections. Both directions are counted, so no byte is lost or repeated.
//!
//! ```text
//! Attachment.input  ─▶ outbound ─▶ ┐
//!                         ▲ acks   WebSocket, which `dialer` opens again when it breaks
//! Attachment.events ◀─ inbound  ◀─ ┘
//! ```
//!
//! One task, in `attachment`, runs both directions. `docs/reference/attach.md` describes the protocol.

mod attachment;
mod dialer;
mod event;
mod inbound;
mod input_log;
mod outbound;

pub use attachment::{AttachExtras, AttachOptions, Attachment};
pub(crate) use dialer::Dialer;
pub use event::{End, Event, Input};
