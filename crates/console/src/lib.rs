//! The server behind the web console's page. It holds no credentials of its own.
//!
//! ```text
//! browser ─┬▶ assets
//!          └▶ the program's guard ─ Caller ─┬▶ /config, /namespaces
//!                                           ├▶ /live: resource changes and a heartbeat
//!                                           └▶ /apis/…, /api/…: the few routes of the cluster that the page needs
//! ```
//!
//! `ptyard ui` and the hosted console each put their own guard in front of [`api_routes`]. A guard refuses a request, or
//! adds the [`Caller`] as whom it is made.

mod assets;
mod caller;
mod config;
mod error;
mod heartbeat;
mod listener;
mod live;
mod proxy;
mod reach;
mod router;

pub use assets::Assets;
pub use caller::{Caller, Scope, User};
pub use error::HttpError;
pub use listener::accept_connections;
pub use router::{api_routes, site};
