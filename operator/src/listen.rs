//! Opens a server's port.

use std::net::{Ipv4Addr, Ipv6Addr};

use anyhow::Context as _;
use tokio::net::TcpListener;

/// Listens on both families, or on IPv4 alone where the kernel has no IPv6.
pub async fn listen(port: u16) -> anyhow::Result<TcpListener> {
    if let Ok(listener) = TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)).await {
        return Ok(listener);
    }
    TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await.with_context(|| format!("cannot listen on port {port}"))
}
