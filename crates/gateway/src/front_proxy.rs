//! The API server's door: identity headers count only from the client certificate that the cluster names for its proxy.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use http::HeaderMap;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use parking_lot::Mutex;
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;

use crate::identity::User;
use crate::memo::Memo;

const CONFIG_MAP: &str = "extension-apiserver-authentication";
/// How long a certificate's verification is reused.
const VERDICT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct FrontProxy(Mutex<Option<Arc<Trust>>>);

struct Trust {
    verifier: Arc<dyn ClientCertVerifier>,
    verdicts: Memo<Vec<u8>, bool>,
    /// None means any certificate of that authority.
    names: Vec<String>,
    user_headers: Vec<String>,
    uid_headers: Vec<String>,
    group_headers: Vec<String>,
    extra_prefixes: Vec<String>,
}

impl FrontProxy {
    pub async fn follow(&self, client: Client) {
        let selector = watcher::Config::default().fields(&format!("metadata.name={CONFIG_MAP}"));
        let mut changes = watcher(Api::<ConfigMap>::namespaced(client, "kube-system"), selector)
            .default_backoff()
            .applied_objects()
            .boxed();
        while let Some(change) = changes.next().await {
            match change.map(|map| Trust::read(&map.data.unwrap_or_default())) {
                Ok(None) => {
                    tracing::error!(
                        "{CONFIG_MAP} has no usable requestheader settings; this cluster needs apiService.enabled=false"
                    );
                    *self.0.lock() = None;
                }
                Ok(trust) => *self.0.lock() = trust.map(Arc::new),
                Err(error) => tracing::warn!(error = crate::describe(&error), "cannot watch {CONFIG_MAP}"),
            }
        }
    }

    pub fn is_loaded(&self) -> bool {
        self.0.lock().is_some()
    }

    /// The user that the headers name, if the certificates are the proxy's.
    pub fn user(&self, chain: &[CertificateDer<'_>], headers: &HeaderMap) -> Option<User> {
        let trust = self.0.lock().clone().filter(|trust| trust.is_proxy(chain))?;
        let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let values =
            |names: &[String]| names.iter().flat_map(|name| headers.get_all(name)).map(text).collect::<Vec<_>>();
        let mut extra: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (name, value) in headers {
            if let Some(key) =
                trust.extra_prefixes.iter().find_map(|prefix| name.as_str().strip_prefix(prefix.as_str()))
            {
                extra
                    .entry(percent_encoding::percent_decode_str(key).decode_utf8_lossy().into())
                    .or_default()
                    .push(text(value));
            }
        }
        let name = values(&trust.user_headers).into_iter().find(|name| !name.is_empty())?;
        Some(User {
            name,
            uid: values(&trust.uid_headers).into_iter().next(),
            groups: values(&trust.group_headers),
            extra,
        })
    }
}

impl Trust {
    fn read(data: &BTreeMap<String, String>) -> Option<Self> {
        let list = |key: &str| {
            data.get(key).map_or(Some(Vec::new()), |json| {
                serde_json::from_str::<Option<Vec<String>>>(json).ok().map(Option::unwrap_or_default)
            })
        };
        let headers = |key| list(key).map(|names| names.iter().map(|name| name.to_lowercase()).collect());
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            CertificateDer::pem_slice_iter(data.get("requestheader-client-ca-file")?.as_bytes()).flatten(),
        );
        Some(Self {
            verifier: WebPkiClientVerifier::builder_with_provider(roots.into(), crate::pki::provider()).build().ok()?,
            verdicts: Memo::default(),
            names: list("requestheader-allowed-names")?,
            user_headers: headers("requestheader-username-headers")?,
            uid_headers: headers("requestheader-uid-headers")?,
            group_headers: headers("requestheader-group-headers")?,
            extra_prefixes: headers("requestheader-extra-headers-prefix")?,
        })
    }

    fn is_proxy(&self, chain: &[CertificateDer<'_>]) -> bool {
        let Some((leaf, intermediates)) = chain.split_first() else { return false };
        if self.verdicts.get(&leaf.to_vec()).is_some() {
            return true;
        }
        let name = || {
            Some(
                x509_parser::parse_x509_certificate(leaf)
                    .ok()?
                    .1
                    .subject()
                    .iter_common_name()
                    .next()?
                    .as_str()
                    .ok()?
                    .to_owned(),
            )
        };
        let trusted = self.verifier.verify_client_cert(leaf, intermediates, UnixTime::now()).is_ok()
            && (self.names.is_empty() || name().is_some_and(|name| self.names.contains(&name)));
        if trusted {
            self.verdicts.put(leaf.to_vec(), true, VERDICT);
        }
        trusted
    }
}
