//! Finds out whether the cluster enforces the pod's NetworkPolicy, by dialling a port of the broker's that it leaves out.
//!
//! Silence there proves something only while the broker's other port answers.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::broker::{PORT, PROBE_BANNER, PROBE_PORT};
use ptyard_protocol::link::Probe;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::host::Host;

/// Long enough for one lost packet to be sent again.
const CONNECT_TIME: Duration = Duration::from_millis(1500);
const BANNER_TIME: Duration = Duration::from_secs(10);
/// Many clusters apply a policy a moment after the pod has started, so an open port is tried this often.
const TRIES: usize = 4;
const PAUSE: Duration = Duration::from_secs(1);
/// How soon it probes again with no new settings, after a result and after none.
const INTERVAL: Duration = Duration::from_secs(300);
const RETRY: Duration = Duration::from_secs(2);

pub async fn keep_probing(host: Arc<Host>) {
    loop {
        let access = host.settings().broker.clone();
        let is_changed = || (host.settings().broker != access).then_some(());
        let serving = access.as_ref().filter(|access| access.outage.is_none());

        let mut pause = INTERVAL;
        if let Some(endpoint) = serving.and_then(|access| access.endpoint.as_ref()) {
            match probe(endpoint.address).await {
                Probe::Untried => pause = RETRY,
                found => host.report_broker(|report| report.probe = found),
            }
        }
        let _ = timeout(pause, host.until(is_changed)).await;
    }
}

async fn probe(broker: IpAddr) -> Probe {
    for _ in 1..TRIES {
        match try_once(broker).await {
            Probe::Open => sleep(PAUSE).await,
            found => return found,
        }
    }
    try_once(broker).await
}

async fn try_once(broker: IpAddr) -> Probe {
    if connect(broker, PORT).await.is_none() {
        return Probe::Untried;
    }

    if let Some(mut stream) = connect(broker, PROBE_PORT).await {
        let mut banner = [0; PROBE_BANNER.len()];
        match timeout(BANNER_TIME, stream.read_exact(&mut banner)).await {
            Ok(Ok(_)) => return Probe::Open,
            // A service mesh's proxy in this pod accepts the connection, and closes it when it gets no further.
            Ok(Err(_)) => {}
            Err(_) => return Probe::Untried,
        }
    }
    if connect(broker, PORT).await.is_some() { Probe::Blocked } else { Probe::Untried }
}

async fn connect(address: IpAddr, port: u16) -> Option<TcpStream> {
    timeout(CONNECT_TIME, TcpStream::connect((address, port))).await.ok()?.ok()
}
