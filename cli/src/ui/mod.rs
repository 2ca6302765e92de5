//! `ptyard ui`: serves the web console on loopback, and lends it the user's credentials.
//!
//! The routes are those of [`ptyard_console`]. `router` puts the checks of `guard` in front of them: `Host` and `Origin`
//! for all, and the link's token for all but the page's own files.

mod guard;
mod router;
mod server;

pub use server::serve;
