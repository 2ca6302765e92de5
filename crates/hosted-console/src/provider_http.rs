//! HTTPS to the OpenID provider, within limits.

use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use ptyard_cluster::pki;
use reqwest::Certificate;
use reqwest::redirect::Policy;

use crate::settings::{StartError, read_certificates};

const TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_ANSWER: usize = 1024 * 1024;

pub struct ProviderHttp(reqwest::Client);

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error(transparent)]
    Request(#[from] reqwest::Error),
    #[error("cannot read the answer")]
    Body(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl ProviderHttp {
    /// The image has no certificates of its own, so the public roots are compiled in.
    pub fn new(ca_file: Option<&Path>) -> Result<Self, StartError> {
        // It fails only if one is installed already.
        let _ = Arc::unwrap_or_clone(pki::provider()).install_default();

        let mut roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.to_vec();
        if let Some(path) = ca_file {
            roots.extend(read_certificates(path)?);
        }
        let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root)).collect::<Result<_, _>>()?;

        // A redirect would take the client's secret elsewhere.
        let builder = reqwest::Client::builder().redirect(Policy::none()).https_only(true).timeout(TIMEOUT);
        Ok(Self(builder.tls_certs_only(roots).build()?))
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = self.0.execute(request.try_into()?).await?;

        let (parts, body) = http::Response::from(response).into_parts();
        let body = Limited::new(body, LARGEST_ANSWER).collect().await.map_err(HttpError::Body)?;
        Ok(HttpResponse::from_parts(parts, body.to_bytes().into()))
    }
}

impl<'c> AsyncHttpClient<'c> for ProviderHttp {
    type Error = HttpError;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, HttpError>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}
