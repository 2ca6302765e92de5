//! Calls that come through the API server, which names their user in headers.
//!
//! Those headers count only from the client certificate that the cluster names for its front proxy.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use http::{HeaderMap, HeaderValue};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use moka::sync::Cache;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use ptyard_cluster::{describe, pki};
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;

use super::user::User;

/// Where, in `kube-system`, the cluster describes its front proxy.
const CONFIG_MAP: &str = "extension-apiserver-authentication";
/// How long a certificate that passed is not verified again.
const VERIFIED_FOR: Duration = Duration::from_secs(60);
const VERIFIED_CERTIFICATES: u64 = 10_000;

type ConfigData = BTreeMap<String, String>;

pub struct FrontProxy {
    client: Client,
    settings: Mutex<Option<Arc<Settings>>>,
}

impl FrontProxy {
    pub fn new(client: Client) -> Self {
        Self { client, settings: Mutex::new(None) }
    }

    /// Keeps the settings current. Until it has read them, no headers are believed.
    pub async fn watch_settings(&self) {
        let config_maps = Api::<ConfigMap>::namespaced(self.client.clone(), "kube-system");
        let selector = watcher::Config::default().fields(&format!("metadata.name={CONFIG_MAP}"));
        let mut changes = watcher(config_maps, selector).default_backoff().applied_objects().boxed();

        while let Some(change) = changes.next().await {
            match change {
                Ok(config_map) => self.load(&config_map.data.unwrap_or_default()),
                Err(error) => tracing::warn!(error = describe(&error), "cannot watch {CONFIG_MAP}"),
            }
        }
    }

    pub fn is_loaded(&self) -> bool {
        self.settings.lock().is_some()
    }

    /// The user that the headers name, if the certificates are the proxy's.
    pub fn user(&self, certificates: &[CertificateDer<'_>], headers: &HeaderMap) -> Option<User> {
        let settings = self.settings.lock().clone()?;

        if settings.is_proxy(certificates) { settings.user(headers) } else { None }
    }

    fn load(&self, data: &ConfigData) {
        let settings = Settings::parse(data);
        if settings.is_none() {
            tracing::error!(
                "{CONFIG_MAP} has no usable requestheader settings; this cluster needs apiService.enabled=false"
            );
        }

        *self.settings.lock() = settings.map(Arc::new);
    }
}

struct Settings {
    verifier: Arc<dyn ClientCertVerifier>,
    /// Leaf certificates that passed. They are forgotten with the settings that they passed under.
    verified: Cache<Vec<u8>, ()>,
    /// Common names. None means any certificate of that authority.
    allowed_names: Vec<String>,
    user_headers: Vec<String>,
    uid_headers: Vec<String>,
    group_headers: Vec<String>,
    extra_prefixes: Vec<String>,
}

impl Settings {
    fn parse(data: &ConfigData) -> Option<Self> {
        let authorities = data.get("requestheader-client-ca-file")?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(authorities.as_bytes()).flatten());

        Some(Self {
            verifier: WebPkiClientVerifier::builder_with_provider(Arc::new(roots), pki::provider()).build().ok()?,
            verified: Cache::builder().time_to_live(VERIFIED_FOR).max_capacity(VERIFIED_CERTIFICATES).build(),
            allowed_names: list(data, "requestheader-allowed-names")?,
            user_headers: header_names(data, "requestheader-username-headers")?,
            uid_headers: header_names(data, "requestheader-uid-headers")?,
            group_headers: header_names(data, "requestheader-group-headers")?,
            extra_prefixes: header_names(data, "requestheader-extra-headers-prefix")?,
        })
    }

    fn is_proxy(&self, certificates: &[CertificateDer<'_>]) -> bool {
        let Some((leaf, intermediates)) = certificates.split_first() else { return false };
        if self.verified.contains_key::<[u8]>(leaf) {
            return true;
        }

        let is_issued = self.verifier.verify_client_cert(leaf, intermediates, UnixTime::now()).is_ok();
        if !is_issued || !self.has_allowed_name(leaf) {
            return false;
        }

        self.verified.insert(leaf.to_vec(), ());
        true
    }

    fn has_allowed_name(&self, leaf: &CertificateDer<'_>) -> bool {
        self.allowed_names.is_empty() || common_name(leaf).is_some_and(|name| self.allowed_names.contains(&name))
    }

    fn user(&self, headers: &HeaderMap) -> Option<User> {
        Some(User {
            name: values(headers, &self.user_headers).find(|name| !name.is_empty())?,
            uid: values(headers, &self.uid_headers).next(),
            groups: values(headers, &self.group_headers).collect(),
            extra: self.extra(headers),
        })
    }

    /// Each extra attribute comes in a header whose name is a prefix and the attribute's key, percent-encoded.
    fn extra(&self, headers: &HeaderMap) -> BTreeMap<String, Vec<String>> {
        let mut extra = BTreeMap::<String, Vec<String>>::new();

        for (name, value) in headers {
            let key = self.extra_prefixes.iter().find_map(|prefix| name.as_str().strip_prefix(prefix.as_str()));
            if let Some(key) = key {
                let key = percent_decode_str(key).decode_utf8_lossy().into_owned();
                extra.entry(key).or_default().push(text(value));
            }
        }

        extra
    }
}

/// A JSON list of strings. A missing or null one is empty, and a malformed one is `None`.
fn list(data: &ConfigData, key: &str) -> Option<Vec<String>> {
    let Some(json) = data.get(key) else { return Some(Vec::new()) };

    let list: Option<Vec<String>> = serde_json::from_str(json).ok()?;
    Some(list.unwrap_or_default())
}

fn header_names(data: &ConfigData, key: &str) -> Option<Vec<String>> {
    Some(list(data, key)?.iter().map(|name| name.to_lowercase()).collect())
}

fn common_name(certificate: &CertificateDer<'_>) -> Option<String> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let name = parsed.subject().iter_common_name().next()?;

    Some(name.as_str().ok()?.to_owned())
}

fn values(headers: &HeaderMap, names: &[String]) -> impl Iterator<Item = String> {
    names.iter().flat_map(|name| headers.get_all(name)).map(text)
}

fn text(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).into_owned()
}
