//! Calls to model providers: `/providers/NAME/PATH`.
//!
//! | File | Decides, with no I/O |
//! | --- | --- |
//! | `route` | Whether a path is one that is forwarded, and to where |
//! | `request`, `tools` | Which model a body asks for, and what it would have the provider do |
//! | `policy` | Whether that is allowed, and at what price |
//! | `events`, `reading`, `meter` | What an answer says that it has used, or else an estimate |
//!
//! `handler` forwards a call, and `charge` makes sure that it is counted, however it ends.

mod charge;
mod events;
mod handler;
mod meter;
mod policy;
mod raw_json;
mod reading;
mod request;
mod route;
mod tools;

pub use handler::{PREFIX, forward};
#[cfg(any(test, feature = "fuzz"))]
pub use {events::Events, meter::Meter, request::ModelRequest, route::Format};
