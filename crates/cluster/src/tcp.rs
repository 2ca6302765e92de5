//! Settings for the connections that carry keystrokes, from clients and to sidecars.

use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;

/// What one HTTP connection buffers of a request or a response.
pub const HTTP_BUFFER: usize = 128 * 1024;

const KEEPALIVE_AFTER: Duration = Duration::from_secs(45);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(10);

/// Makes small writes go at once, and the kernel notice a peer that has vanished within about two minutes.
pub fn tune(stream: &TcpStream) {
    let keepalive = TcpKeepalive::new().with_time(KEEPALIVE_AFTER).with_interval(KEEPALIVE_INTERVAL);

    // The connection works without either, and one that is already broken fails at its first use.
    let _ = stream.set_nodelay(true);
    let _ = SockRef::from(stream).set_tcp_keepalive(&keepalive);
}
