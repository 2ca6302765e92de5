//! `ptyard ui`: serves the web console on loopback, and lends it the user's credentials.
//!
//! ```text
//! browser ─▶ Host and Origin check ─┬▶ assets
//!                                   └▶ token check ─┬▶ /config
//!                                                   ├▶ /live: resource changes
//!                                                   └▶ /apis/…: the session API and ptyard's resources, nothing else
//! ```
//!
//! `router` has the routes and their checks, and `server` the listener.

mod assets;
mod console;
mod error;
mod guard;
mod live;
mod proxy;
mod router;
mod server;

pub use server::serve;
