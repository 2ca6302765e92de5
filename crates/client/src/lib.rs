//! The Rust client: what the CLI, the MCP server and the tests call.
//!
//! ```text
//! Client ─┬─ resources: create, watch, restart and delete objects          (the API server)
//!         └─ shell, conversation, agent, files, tunnel ─▶ transport         (either door)
//! ```
//!
//! No session call is ever repeated by itself, since that could type or run something twice. Only [`Attachment`]
//! reconnects, and it counts bytes.

mod agent;
mod attach;
mod error;
mod files;
mod relay;
mod resources;
mod shell;
mod target;
mod transport;
mod tunnel;
mod watch;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub use agent::{Agent, Conversation};
pub use attach::{AttachOptions, Attachment, End, Event, Input};
pub use error::{Error, Result};
pub use files::{Download, Files, WriteOptions};
use kube::config::{KubeConfigOptions, Kubeconfig};
use ptyard_protocol::attach::SUBPROTOCOL;
pub use resources::Object;
pub use shell::{Log, Shell};
pub use target::Target;
pub use transport::{Body, Socket};
use transport::{Endpoint, Transport};
pub use tunnel::Tunnel;
pub use watch::Change;

/// Where to connect. The defaults are kubectl's.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub namespace: Option<String>,
    pub context: Option<String>,
    pub kubeconfig: Option<PathBuf>,
    /// Sends session calls straight to the gateway. Resources still need a kubeconfig.
    pub direct: Option<Direct>,
}

#[derive(Clone)]
pub struct Direct {
    pub url: String,
    pub token: String,
    /// A PEM file. Default: the system's authorities.
    pub ca_file: Option<PathBuf>,
}

impl std::fmt::Debug for Direct {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Direct").field("url", &self.url).finish_non_exhaustive()
    }
}

/// Cheap to clone. Clones share their connections.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    namespace: String,
    /// Why there is none, where only the direct door was asked for.
    config: std::result::Result<kube::Config, String>,
    /// Made on first use: most calls never touch a resource.
    kube: OnceLock<kube::Client>,
    transport: Transport,
    /// To the API server, where `transport` leads to the gateway. Made on first use.
    api_server: OnceLock<Transport>,
}

impl Client {
    pub async fn connect(settings: Settings) -> Result<Self> {
        let config = kubeconfig(&settings).await;
        let transport = match (&settings.direct, &config) {
            (Some(direct), _) => Transport::direct(direct)?,
            (None, Ok(config)) => Transport::new(config)?,
            (None, Err(cause)) => return Err(Error::Config(cause.clone())),
        };
        let namespace = settings.namespace.or(config.as_ref().ok().map(|config| config.default_namespace.clone()));
        Ok(Self(Arc::new(Inner {
            namespace: namespace.unwrap_or("default".into()),
            config,
            kube: OnceLock::new(),
            transport,
            api_server: OnceLock::new(),
        })))
    }

    pub fn namespace(&self) -> &str {
        &self.0.namespace
    }

    /// A client for resources.
    pub fn kube(&self) -> Result<kube::Client> {
        if let Some(client) = self.0.kube.get() {
            return Ok(client.clone());
        }
        let client = self.0.config.clone().map_err(Error::Config)?.try_into()?;
        Ok(self.0.kube.get_or_init(|| client).clone())
    }

    fn endpoint(&self, resource: &str, name: &str) -> Endpoint {
        Endpoint::new(self.0.transport.clone(), &self.0.namespace, resource, name)
    }

    pub fn shell(&self, name: &str) -> Shell {
        Shell(self.endpoint("shells", name))
    }

    pub fn conversation(&self, name: &str) -> Conversation {
        Conversation(self.endpoint("agentsessions", name))
    }

    pub fn agent(&self, workspace: &str) -> Agent {
        Agent(self.endpoint("workspaces", workspace))
    }

    pub fn files(&self, workspace: &str) -> Files {
        Files(self.endpoint("workspaces", workspace))
    }

    /// One TCP connection to a port of a workspace's loopback.
    pub async fn tunnel(&self, workspace: &str, port: u16) -> Result<Tunnel> {
        let route = format!("proxy/ports/{port}");
        Ok(Tunnel(self.endpoint("workspaces", workspace).socket(&route, &(), Some(SUBPROTOCOL)).await?))
    }

    /// What cloning the sources and running the setup have printed in this pod.
    pub async fn setup_log(&self, workspace: &str) -> Result<String> {
        self.endpoint("workspaces", workspace).text("log/setup").await
    }
}

async fn kubeconfig(settings: &Settings) -> std::result::Result<kube::Config, String> {
    let options = KubeConfigOptions { context: settings.context.clone(), ..KubeConfigOptions::default() };
    let file = settings.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let is_implicit = settings.kubeconfig.is_none() && settings.context.is_none();
    let config = match file {
        Ok(file) => kube::Config::from_custom_kubeconfig(file, &options).await,
        Err(error) => kube::Config::incluster().ok().filter(|_| is_implicit).ok_or(error),
    };
    config.map_err(|error| format!("{}; set KUBECONFIG or pass --kubeconfig", error::describe(&error)))
}
