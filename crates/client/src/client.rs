//! The client, and the handles that it gives out. `resources`, `watch` and `relay` add further methods.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kube::client::ClientBuilder;
use kube::config::KubeconfigError;
use ptyard_protocol::readiness::{Readiness, ReadyQuery};
use ptyard_protocol::routes::Operation;
use tower::util::MapRequestLayer;

use crate::agent::Agent;
use crate::bearer::BearerToken;
use crate::commands::Commands;
use crate::conversation::Conversation;
use crate::endpoint::Endpoint;
use crate::error::{Error, Result, describe};
use crate::files::Files;
use crate::settings::Settings;
use crate::shell::Shell;
use crate::sourced::Sourced;
use crate::task::Task;
use crate::transport::Transport;
use crate::tunnel::Tunnel;

/// Cheap to clone. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    namespace: Arc<str>,
    /// For session calls.
    sessions: Transport,
}

struct Shared {
    /// Session calls to the gateway endpoint need no kubeconfig, so its error waits until a call needs one.
    kubeconfig: std::result::Result<kube::Config, KubeconfigError>,
    /// For resources. Made on first use: most calls never touch one.
    kube: OnceLock<kube::Client>,
    /// For relayed requests that are not session calls. Made on first use.
    api_server: OnceLock<Transport>,
}

impl Client {
    /// Reads the configuration. No connection is opened until the first call.
    pub async fn connect(settings: Settings) -> Result<Self> {
        let kubeconfig = settings.load_kubeconfig().await;

        let sessions = match (&settings.direct, &kubeconfig) {
            (Some(direct), _) => Transport::to_gateway(direct)?,
            (None, Ok(config)) => Transport::new(config)?,
            (None, Err(error)) => return Err(no_kubeconfig(error)),
        };
        let namespace = match (settings.namespace, &kubeconfig) {
            (Some(namespace), _) => namespace,
            (None, Ok(config)) => config.default_namespace.clone(),
            (None, Err(_)) => "default".into(),
        };

        let shared = Shared { kubeconfig, kube: OnceLock::new(), api_server: OnceLock::new() };
        Ok(Self { shared: Arc::new(shared), namespace: namespace.into(), sessions })
    }

    /// A client that sends every call to the API server of `config` with a token, and shares no connection with others.
    pub fn with_bearer(config: kube::Config, bearer: BearerToken) -> Result<Self> {
        let transport = Transport::new(&config)?.with_bearer(bearer.clone());

        let authorize = MapRequestLayer::new(move |mut request: http::Request<kube::client::Body>| {
            bearer.authorize(request.headers_mut());
            request
        });
        let kube = ClientBuilder::try_from(config.clone())?.with_layer(&authorize).build();

        let namespace = config.default_namespace.as_str().into();
        let shared = Shared { kubeconfig: Ok(config), kube: kube.into(), api_server: transport.clone().into() };
        Ok(Self { shared: Arc::new(shared), namespace, sessions: transport })
    }

    /// A client for another namespace, on this one's connections.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// A client whose session calls name a backend's own user, for tickets, the call log and history. It grants nothing.
    pub fn on_behalf_of(&self, name: &str) -> Self {
        Self { sessions: self.sessions.on_behalf_of(name), ..self.clone() }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// A client for resources.
    pub fn kube(&self) -> Result<kube::Client> {
        if let Some(client) = self.shared.kube.get() {
            return Ok(client.clone());
        }

        let client = kube::Client::try_from(self.kubeconfig()?.clone())?;
        Ok(self.shared.kube.get_or_init(|| client).clone())
    }

    pub fn shell(&self, name: &str) -> Shell {
        Shell::new(self.endpoint(name))
    }

    pub fn conversation(&self, name: &str) -> Conversation {
        Conversation::new(self.endpoint(name))
    }

    pub fn task(&self, name: &str) -> Task {
        Task::new(self.endpoint(name))
    }

    pub fn agent(&self, workspace: &str) -> Agent {
        Agent::new(self.endpoint(workspace))
    }

    pub fn commands(&self, workspace: &str) -> Commands {
        Commands::new(self.endpoint(workspace))
    }

    pub fn files(&self, workspace: &str) -> Files {
        Files::new(self.endpoint(workspace))
    }

    /// One TCP connection to a port of a workspace's loopback.
    pub async fn tunnel(&self, workspace: &str, port: u16) -> Result<Tunnel> {
        Tunnel::open(&self.endpoint(workspace), port).await
    }

    /// One connection to a workspace's SSH server, for an SSH client to speak through. The server asks for no key.
    pub async fn ssh(&self, workspace: &str) -> Result<Tunnel> {
        Tunnel::open_ssh(&self.endpoint(workspace)).await
    }

    /// Has the gateway wait until a workspace is as its spec asks. Unlike [`Self::workspace_ready`], it needs no
    /// kubeconfig and no right on the resource.
    pub async fn readiness(&self, workspace: &str, timeout: Duration) -> Result<Readiness> {
        let query = ReadyQuery { timeout_ms: Some(timeout.as_millis() as u64) };
        self.endpoint(workspace).get_json(Operation::Ready, &query).await
    }

    /// What cloning the sources and running the setup have printed in this pod, or with no pod in the last one.
    pub async fn setup_log(&self, workspace: &str) -> Result<String> {
        Ok(self.setup_log_sourced(workspace).await?.value)
    }

    pub async fn setup_log_sourced(&self, workspace: &str) -> Result<Sourced<String>> {
        self.endpoint(workspace).get_text(Operation::SetupLog).await
    }

    /// The archive's copy, even while there is a pod. It has what earlier pods printed.
    pub async fn archived_setup_log(&self, workspace: &str) -> Result<Sourced<String>> {
        self.endpoint(workspace).archived().get_text(Operation::SetupLog).await
    }

    pub(crate) fn session_transport(&self) -> &Transport {
        &self.sessions
    }

    pub(crate) fn api_server_transport(&self) -> Result<&Transport> {
        if let Some(transport) = self.shared.api_server.get() {
            return Ok(transport);
        }

        let transport = Transport::new(self.kubeconfig()?)?;
        Ok(self.shared.api_server.get_or_init(|| transport))
    }

    pub(crate) fn endpoint(&self, name: &str) -> Endpoint {
        Endpoint::new(self.sessions.clone(), self.namespace(), name)
    }

    fn kubeconfig(&self) -> Result<&kube::Config> {
        self.shared.kubeconfig.as_ref().map_err(no_kubeconfig)
    }
}

fn no_kubeconfig(error: &KubeconfigError) -> Error {
    Error::Config(format!("{}; set KUBECONFIG or pass --kubeconfig", describe(error)))
}
