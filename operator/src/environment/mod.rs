//! Everything outside the process, as a reconciler reaches it.
//!
//! [`Environment`] is the interface, and [`Kubernetes`] the real thing. Tests put a simulated cluster behind the same
//! interface, so reconcilers hold no client and read no clock of their own.

mod error;
mod event;
mod event_queue;
mod interface;
mod kubernetes;
mod pull;
mod puller;
mod write;

pub use error::{Error, Refusal, Result};
pub use event::Event;
pub use interface::{Environment, Urgency, WarningSearch};
pub use kubernetes::Kubernetes;
pub use pull::{Pull, PullResult};
#[cfg(test)]
pub use write::{Change, Kind};
pub use write::{Object, Target, Write};
