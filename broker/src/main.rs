//! The `ptyard-broker` program. The operator runs one for each AccessBroker.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use ptyard_broker::{Folders, Listeners};
use ptyard_protocol::broker::{HEALTH_PORT, LINK_PORT, PORT, PROBE_PORT, SECRETS_FOLDER, TLS_FOLDER};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

/// It mostly copies bytes, and a thread for each of a large node's cores would only cost memory.
#[tokio::main(worker_threads = 2)]
async fn main() -> io::Result<()> {
    tracing_subscriber::fmt().json().flatten_event(true).with_target(false).init();
    let mut terminate = signal(SignalKind::terminate())?;

    // Each stream takes two descriptors, and a container's soft limit can be as low as 1024.
    let descriptors = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: descriptors.maximum, ..descriptors })?;

    let folders = Folders { tls: TLS_FOLDER.into(), secrets: SECRETS_FOLDER.into() };
    let listeners = Listeners {
        calls: listen(PORT).await?,
        link: listen(LINK_PORT).await?,
        probe: listen(PROBE_PORT).await?,
        health: listen(HEALTH_PORT).await?,
    };
    let stop = async move {
        terminate.recv().await;
    };
    ptyard_broker::run(folders, listeners, stop).await
}

/// Listens on both families, or on IPv4 alone where the kernel has no IPv6.
async fn listen(port: u16) -> io::Result<TcpListener> {
    match TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)).await {
        Ok(listener) => Ok(listener),
        Err(_) => TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await,
    }
}
