//! Requests that belong to no one object: what a program needs to stand between a browser and the cluster.

use std::collections::BTreeMap;

use hyper::body::Incoming;
use ptyard_protocol::{CONSOLE_ROUTE, PREFIX};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::transport::{self, Transport};
use crate::{Body, Client, Error, Result};

impl Client {
    /// Sends a request with this client's credentials, and returns the response as it is. Its URI is a path: a session
    /// route, or any other of the API server's.
    pub async fn relay(&self, request: http::Request<Body>) -> Result<http::Response<Incoming>> {
        if request.uri().path().starts_with(PREFIX) {
            return self.0.transport.exchange(request).await;
        }
        if let Some(transport) = self.0.api_server.get() {
            return transport.exchange(request).await;
        }
        let transport = Transport::new(self.0.config.as_ref().map_err(|cause| Error::Config(cause.clone()))?)?;
        self.0.api_server.get_or_init(|| transport).exchange(request).await
    }

    async fn fetch<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let request = http::Request::get(path).body(transport::full("")).map_err(Error::transport)?;
        transport::decode(self.0.transport.send(request).await?).await
    }

    /// Succeeds if a gateway answers at this client's door. It needs no rights.
    pub async fn ping(&self) -> Result<()> {
        self.fetch::<serde::de::IgnoredAny>(PREFIX).await.map(drop)
    }

    /// The web console's files by name, from the operator's image.
    pub async fn console(&self) -> Result<BTreeMap<String, String>> {
        #[derive(Deserialize)]
        struct Bundle {
            files: BTreeMap<String, String>,
        }
        let path = format!("{PREFIX}/namespaces/{}/{CONSOLE_ROUTE}", transport::escape(self.namespace()));
        Ok(self.fetch::<Bundle>(&path).await?.files)
    }
}
