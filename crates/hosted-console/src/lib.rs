//! The web console at a host name. People sign in with OpenID Connect, and each call goes to the API server with the
//! caller's own ID token. The process has no rights of its own.
//!
//! ```text
//! browser ─┬▶ /auth/…: sign_in ─▶ provider          tokens stay here; the browser gets a cookie
//!          └▶ guard ─▶ sessions ─▶ ptyard_console ─▶ the API server
//!                         ▲
//!                     supervisor ─▶ renewal         until the session ends, which closes its sockets
//! ```
//!
//! Sessions are in memory, so there is one replica, and a restart signs everyone out.

mod cookies;
mod guard;
mod identity;
mod paths;
mod provider;
mod provider_http;
mod renewal;
mod server;
mod sessions;
mod settings;
mod sign_in;
mod state;
mod supervisor;

pub use server::serve;
pub use settings::{ProviderSettings, PublicUrl, Settings, StartError};
