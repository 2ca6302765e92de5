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

#[cfg(test)]
mod tests {
    use std::convert::Infallible;
    use std::sync::Arc;

    use axum::body::Body;
    use axum::http::{Request, Response};
    use ptyard_protocol::ApiError;
    use serde_json::json;
    use tokio::time::advance;

    use super::*;

    type ClusterIp = Arc<parking_lot::Mutex<Option<&'static str>>>;

    fn api_server(cluster_ip: ClusterIp) -> kube::Client {
        let service = tower::service_fn(move |request: Request<kube::client::Body>| {
            let response = match (request.uri().path(), *cluster_ip.lock()) {
                ("/api/v1/namespaces/kube-system", _) => Ok(json!({"metadata": {"uid": "cluster"}})),
                ("/api/v1/namespaces/ptyard/services/ptyard-archive", Some(ip)) => {
                    Ok(json!({"spec": {"clusterIP": ip}}))
                }
                _ => Err(ApiError::not_found("no such service")),
            };
            let response = match response {
                Ok(object) => Response::new(Body::from(object.to_string())),
                Err(error) => Response::builder().status(error.code).body(error.to_status().into()).unwrap(),
            };
            std::future::ready(Ok::<_, Infallible>(response))
        });
        kube::Client::new(service, "default")
    }

    #[tokio::test(start_paused = true)]
    async fn a_service_is_found_when_it_comes_and_again_when_it_is_made_anew() {
        let cluster_ip = ClusterIp::default();
        let endpoint = Endpoint::service(api_server(cluster_ip.clone()), "ptyard");
        let at = |address: &str| Location { address: address.parse().unwrap(), cluster: "cluster".into() };
        let absent = Err(Error::Unavailable("no such service".into()));
        assert_eq!(endpoint.locate(None).await, absent);

        *cluster_ip.lock() = Some("10.0.0.1");
        assert_eq!(endpoint.locate(None).await, absent);
        advance(LOOKUP_INTERVAL).await;
        assert_eq!(endpoint.locate(None).await, Ok(at("10.0.0.1:443")));

        *cluster_ip.lock() = Some("10.0.0.2");
        advance(LOOKUP_INTERVAL).await;
        assert_eq!(endpoint.locate(None).await, Ok(at("10.0.0.1:443")));
        assert_eq!(endpoint.locate(Some(&at("10.0.0.1:443"))).await, Ok(at("10.0.0.2:443")));
    }
}
