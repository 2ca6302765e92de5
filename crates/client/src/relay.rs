//! Requests that belong to no one object: what a program needs to stand between a browser and the cluster.

use std::collections::BTreeMap;

use hyper::body::Incoming;
use ptyard_protocol::{PREFIX, routes};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::body::{self, Body};
use crate::client::Client;
use crate::error::{Error, Result};

#[derive(Deserialize)]
struct ConsoleBundle {
    files: BTreeMap<String, String>,
}

impl Client {
    /// Sends a request with this client's credentials, and returns the response as it is. Its URI is a path: a session
    /// route, or any other of the API server's.
    pub async fn relay(&self, request: http::Request<Body>) -> Result<http::Response<Incoming>> {
        let is_session_call = request.uri().path().starts_with(PREFIX);
        let transport = if is_session_call { self.session_transport() } else { self.api_server_transport()? };
        transport.send_unchecked(request).await
    }

    /// Succeeds if a gateway answers where this client sends session calls. It needs no rights.
    pub async fn ping(&self) -> Result<()> {
        self.get_from_gateway::<IgnoredAny>(PREFIX).await?;
        Ok(())
    }

    /// The web console's files by name, from the operator's image.
    pub async fn console(&self) -> Result<BTreeMap<String, String>> {
        let bundle: ConsoleBundle = self.get_from_gateway(&routes::console_path(self.namespace())).await?;
        Ok(bundle.files)
    }

    async fn get_from_gateway<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let request = http::Request::get(path).body(body::empty()).map_err(Error::transport)?;
        let response = self.session_transport().send(request).await?;
        body::read_json(response).await
    }
}
