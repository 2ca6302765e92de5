//! The HTTP proxy for `egress`. It adds no key, and looks into no TLS. `guard` decides, and `proxy` carries the bytes.

mod guard;
mod proxy;

pub use guard::lists;
pub use proxy::{forward, tunnel};
