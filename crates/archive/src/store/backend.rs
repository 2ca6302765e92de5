//! Opens the store that the settings name.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{BackoffConfig, Certificate, ClientOptions, ObjectStore, RetryConfig};
use ptyard_cluster::pki;

use crate::settings::{Settings, StartError};

const CONNECT_TIMEOUT: Duration = Duration::from_millis(1500);
/// It fits writing the largest entry over a slow network.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// The collector and people try again by themselves, and should hear the cause soon.
const RETRIES: usize = 2;
const RETRY_FOR: Duration = Duration::from_secs(2);

pub struct Backend {
    pub objects: Arc<dyn ObjectStore>,
    /// The root, if the store is a folder.
    pub folder: Option<PathBuf>,
}

impl Backend {
    pub fn open(settings: &Settings) -> Result<Self, StartError> {
        match settings.url.split_once("://") {
            Some(("file", folder)) if folder.starts_with('/') => Self::folder(folder.into()),
            Some(("s3", location)) => Self::bucket(location, settings),
            _ => Err(StartError::Url),
        }
    }

    fn folder(folder: PathBuf) -> Result<Self, StartError> {
        fs::create_dir_all(&folder).map_err(|source| StartError::File { path: folder.clone(), source })?;

        let objects = LocalFileSystem::new_with_prefix(&folder)?.with_fsync(true);
        Ok(Self { objects: Arc::new(objects), folder: Some(folder) })
    }

    fn bucket(location: &str, settings: &Settings) -> Result<Self, StartError> {
        let (bucket, prefix) = location.split_once('/').unwrap_or((location, ""));
        let prefix = Path::parse(prefix).map_err(|_| StartError::Url)?;
        if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
            return Err(StartError::Url);
        }

        // The HTTP client uses the process's provider. If it has one already, that will do.
        let _ = Arc::unwrap_or_clone(pki::provider()).install_default();

        let retry = RetryConfig { backoff: BackoffConfig::default(), max_retries: RETRIES, retry_timeout: RETRY_FOR };
        let mut builder = AmazonS3Builder::new().with_client_options(client_options(settings)?).with_retry(retry);
        for (name, value) in &settings.environment {
            if name.starts_with("AWS_")
                && let Ok(key) = name.to_ascii_lowercase().parse()
            {
                builder = builder.with_config(key, value);
            }
        }

        let objects = PrefixStore::new(builder.with_bucket_name(bucket).build()?, prefix);
        Ok(Self { objects: Arc::new(objects), folder: None })
    }
}

/// The image has no certificates of its own, so the public roots are compiled in.
fn client_options(settings: &Settings) -> Result<ClientOptions, StartError> {
    let mut options = ClientOptions::new()
        .with_connect_timeout(CONNECT_TIMEOUT)
        .with_timeout(REQUEST_TIMEOUT)
        .with_no_system_certificates(true);

    for root in webpki_root_certs::TLS_SERVER_ROOT_CERTS {
        options = options.with_root_certificate(Certificate::from_der(root)?);
    }

    if let Some(path) = &settings.ca_file {
        let pem = fs::read(path).map_err(|source| StartError::File { path: path.clone(), source })?;
        let certificates = Certificate::from_pem_bundle(&pem)?;
        if certificates.is_empty() {
            let source = std::io::Error::other("it holds no certificate in PEM");
            return Err(StartError::File { path: path.clone(), source });
        }

        for certificate in certificates {
            options = options.with_root_certificate(certificate);
        }
    }
    Ok(options)
}
