//! Certificates and loopback addresses.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ptyard_cluster::pki::Authority;
use ptyard_cluster::sidecars::Address;
use ptyard_protocol::layout;

pub const POD_UID: &str = "pod";

pub static AUTHORITY: LazyLock<Arc<Authority>> = LazyLock::new(|| {
    let pem = Authority::generate().unwrap();
    Arc::new(Authority::load(pem.certificate, pem.key, Duration::from_secs(86_400)).unwrap())
});

pub struct PodListener {
    pub listener: TcpListener,
    pub address: Address,
}

/// The sidecar's port is fixed, so each pod gets a loopback address of its own.
pub fn listen_as_pod() -> PodListener {
    static NEXT: AtomicU32 = AtomicU32::new(Ipv4Addr::new(127, 76, 0, 1).to_bits());

    loop {
        let ip = Ipv4Addr::from_bits(NEXT.fetch_add(1, Ordering::Relaxed));
        assert!(ip.octets()[..2] == [127, 76], "port {} is taken on every address", layout::PORT);

        match TcpListener::bind((ip, layout::PORT)) {
            Ok(listener) => {
                listener.set_nonblocking(true).unwrap();
                return PodListener { listener, address: Address { pod_uid: POD_UID.into(), ip: ip.into() } };
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::AddrInUse),
        }
    }
}
