//! Finds the archive, and the id under which it keeps this cluster's records.
//!
//! The Service's address comes from the API, so the operator needs no DNS. It is kept until a connection fails, since
//! a Service that is made anew has another.

use std::net::SocketAddr;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Namespace, Service};
use kube::Api;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::error::Error;
use crate::errors::explain;

/// The name of the archive's Service, in the operator's namespace.
pub const SERVICE: &str = "ptyard-archive";
const PORT: u16 = 443;

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
/// However many calls fail, the API server is asked at most once in this time.
const LOOKUP_INTERVAL: Duration = Duration::from_secs(1);

/// The namespace whose UID is commonly taken for the cluster's.
const SYSTEM_NAMESPACE: &str = "kube-system";

pub enum Endpoint {
    Fixed(Location),
    Service(Box<Finder>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub address: SocketAddr,
    /// Which cluster's records are meant.
    pub cluster: String,
}

pub struct Finder {
    services: Api<Service>,
    namespaces: Api<Namespace>,
    last: Mutex<Option<Lookup>>,
}

struct Lookup {
    at: Instant,
    location: Result<Location, Error>,
}

impl Endpoint {
    pub fn service(client: kube::Client, namespace: &str) -> Self {
        let services = Api::namespaced(client.clone(), namespace);
        Self::Service(Box::new(Finder { services, namespaces: Api::all(client), last: Mutex::default() }))
    }

    /// Where to dial. `failed` is a location that has just not answered.
    pub async fn locate(&self, failed: Option<&Location>) -> Result<Location, Error> {
        match self {
            Self::Fixed(location) => Ok(location.clone()),
            Self::Service(finder) => finder.locate(failed).await,
        }
    }
}

impl Finder {
    async fn locate(&self, failed: Option<&Location>) -> Result<Location, Error> {
        let mut last = self.last.lock().await;

        if let Some(lookup) = last.as_ref() {
            let is_good = lookup.location.as_ref().is_ok_and(|location| Some(location) != failed);
            if is_good || lookup.at.elapsed() < LOOKUP_INTERVAL {
                return lookup.location.clone();
            }
        }

        let location = match timeout(LOOKUP_TIMEOUT, self.look_up()).await {
            Ok(location) => location,
            Err(_elapsed) => Err(Error::Unavailable("the API server does not say where it is".into())),
        };
        *last = Some(Lookup { at: Instant::now(), location: location.clone() });
        location
    }

    async fn look_up(&self) -> Result<Location, Error> {
        let service = self.services.get(SERVICE).await.map_err(unreadable)?;
        let Some(ip) = service.spec.and_then(|spec| spec.cluster_ip?.parse().ok()) else {
            return Err(Error::Unavailable(format!("the Service {SERVICE} has no cluster IP")));
        };

        let system = self.namespaces.get(SYSTEM_NAMESPACE).await.map_err(unreadable)?;
        Ok(Location { address: SocketAddr::new(ip, PORT), cluster: system.metadata.uid.unwrap_or_default() })
    }
}

fn unreadable(error: kube::Error) -> Error {
    Error::Unavailable(explain(&error))
}
