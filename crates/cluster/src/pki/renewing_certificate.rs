//! A certificate that a long-running process keeps fresh, with no task of its own.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fmt, fs};

use parking_lot::Mutex;
use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::pem;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::certificate::certified_key;
use super::error::Error;

/// How soon a change to a Secret is noticed, after the kubelet has delivered it.
const RELOAD_INTERVAL: Duration = Duration::from_secs(30);

/// A certificate that is loaded again, when it is next wanted, once it has reached an age.
pub struct RenewingCertificate {
    load: Box<dyn Fn() -> Result<Arc<CertifiedKey>, Error> + Send + Sync>,
    max_age: Duration,
    current: Mutex<Loaded>,
}

struct Loaded {
    key: Arc<CertifiedKey>,
    /// The last attempt, whether or not it succeeded.
    at: SystemTime,
}

impl RenewingCertificate {
    pub fn new(
        max_age: Duration,
        load: impl Fn() -> Result<Arc<CertifiedKey>, Error> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let first = Loaded { key: load()?, at: SystemTime::now() };
        Ok(Self { load: Box::new(load), max_age, current: Mutex::new(first) })
    }

    /// The `tls.crt` and `tls.key` of a mounted Secret.
    pub fn from_folder(folder: PathBuf) -> Result<Self, Error> {
        Self::new(RELOAD_INTERVAL, move || {
            let read = |name| fs::read(folder.join(name)).map_err(pem::Error::Io);

            let mut pem = read("tls.key")?;
            pem.push(b'\n');
            pem.extend(read("tls.crt")?);
            certified_key(&pem)
        })
    }

    pub fn get(&self) -> Arc<CertifiedKey> {
        let mut current = self.current.lock();

        if current.at.elapsed().is_ok_and(|age| age >= self.max_age) {
            current.at = SystemTime::now();
            match (self.load)() {
                Ok(renewed) => current.key = renewed,
                Err(error) => tracing::warn!(%error, "cannot renew a certificate; the old one stays"),
            }
        }

        current.key.clone()
    }
}

impl ResolvesClientCert for RenewingCertificate {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        Some(self.get())
    }

    fn has_certs(&self) -> bool {
        true
    }
}

impl ResolvesServerCert for RenewingCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.get())
    }
}

impl fmt::Debug for RenewingCertificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RenewingCertificate").finish_non_exhaustive()
    }
}
