//! Where a client connects, and as whom.

use std::fmt;
use std::path::PathBuf;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

/// Where to connect. The defaults are kubectl's.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub namespace: Option<String>,
    pub context: Option<String>,
    pub kubeconfig: Option<PathBuf>,
    /// Sends session calls to the gateway endpoint, and not through the API server. Resources still need a kubeconfig.
    pub direct: Option<Direct>,
}

impl Settings {
    pub(crate) async fn load_kubeconfig(&self) -> Result<kube::Config, KubeconfigError> {
        let file = match &self.kubeconfig {
            Some(path) => Kubeconfig::read_from(path),
            None => Kubeconfig::read(),
        };

        match file {
            Ok(file) => {
                let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
                kube::Config::from_custom_kubeconfig(file, &options).await
            }
            // A pod's service account must not stand in for a file or a context that was asked for by name.
            Err(error) if self.kubeconfig.is_some() || self.context.is_some() => Err(error),
            Err(error) => kube::Config::incluster().map_err(|_| error),
        }
    }
}

/// The gateway endpoint, and the credentials for it.
#[derive(Clone)]
pub struct Direct {
    pub url: String,
    pub token: String,
    /// A PEM file. Default: the system's authorities.
    pub ca_file: Option<PathBuf>,
}

/// Leaves out the token.
impl fmt::Debug for Direct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Direct").field("url", &self.url).finish_non_exhaustive()
    }
}
