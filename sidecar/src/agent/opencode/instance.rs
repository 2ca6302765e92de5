//! One opencode process, as seen through its own server.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use ptyard_acp::profile::opencode::{Effective, Launch, OwnConfig, Spending, Verdict};
use ptyard_acp::usage;
use ptyard_protocol::agent::Usage;
use ptyard_protocol::link::AgentSettings;
use rustix::process::Pid;
use serde::de::IgnoredAny;
use tokio::sync::{Mutex, OnceCell};

use super::instructions::Instructions;
use super::server::{self, Server};
use crate::disk::blocking;
use crate::host::Host;

/// How many of a conversation's subagent sessions are counted. With more, the count is partial.
const COUNTED_SESSIONS: usize = 1024;
/// How long the end of a turn may wait for its count.
const COUNT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Opencode {
    launch: Arc<Launch>,
    workspace: PathBuf,
    password: String,
    /// Absent where opencode looks for them by itself.
    instructions: Option<Instructions>,
    server: OnceCell<Server>,
    /// The directories whose configuration it has loaded. They load one at a time, as they share `instructions`.
    loaded: Mutex<HashSet<PathBuf>>,
}

impl Opencode {
    /// Writes the files that the variables of [`Self::prepare`] refer to.
    pub async fn prepare_files(host: &Host, settings: &AgentSettings) -> io::Result<()> {
        if settings.project_config {
            return Ok(());
        }
        let workspace = host.paths.workspace.clone();
        let instructions = Instructions::new(&workspace, &host.paths.run);
        blocking(move || instructions.point_at(&workspace)).await
    }

    /// Adds opencode's variables to the command of any agent, since it is not known yet which one will answer.
    pub fn prepare(command: &mut Command, host: &Host, settings: &AgentSettings, own: OwnConfig) -> io::Result<Self> {
        let environment = host.environment();
        let variable = |name: &str| match environment.iter().rfind(|(key, _)| key == name) {
            Some((_, value)) => Some(value.clone()),
            None => std::env::var(name).ok(),
        };
        let launch = Launch::new(settings.clone(), own, variable);

        let workspace = host.paths.workspace.clone();
        let instructions = (!settings.project_config).then(|| Instructions::new(&workspace, &host.paths.run));
        let entries = instructions.as_ref().map(Instructions::entries).unwrap_or_default();
        command.envs(launch.environment(&entries));

        // Its server shows the provider's key to anyone in the pod unless it has a password.
        let password = new_password()?;
        command.env("OPENCODE_SERVER_USERNAME", server::USER);
        command.env("OPENCODE_SERVER_PASSWORD", &password);

        Ok(Self {
            launch: Arc::new(launch),
            workspace,
            password,
            instructions,
            server: OnceCell::new(),
            loaded: Mutex::default(),
        })
    }

    /// Whether a turn may start in `directory`. Call it before any ACP message names that directory.
    pub async fn check(&self, pid: Pid, directory: &Path) -> io::Result<Verdict> {
        let server = self.server.get_or_try_init(|| self.find_server(pid)).await?;
        self.load(server, directory).await?;

        let config = server.get("/config", directory).await?;
        let agents = server.get("/agent", directory).await?;
        let providers = server.get("/config/providers", directory).await?;
        let effective = Effective { config, agents, providers };

        // The rules are as many as the user wrote, so comparing them must not hold up a keystroke.
        let launch = self.launch.clone();
        blocking(move || Ok(launch.judge(&effective))).await
    }

    async fn find_server(&self, pid: Pid) -> io::Result<Server> {
        let mut problem = io::Error::other("it has no server on 127.0.0.1");
        for port in blocking(move || server::listening_ports(pid)).await? {
            let server = Server::new(port, &self.password);
            match self.load(&server, &self.workspace).await {
                Ok(()) => return Ok(server),
                Err(error) => problem = error,
            }
        }
        Err(problem)
    }

    async fn load(&self, server: &Server, directory: &Path) -> io::Result<()> {
        let mut loaded = self.loaded.lock().await;
        if loaded.contains(directory) {
            return Ok(());
        }

        if let Some(instructions) = self.instructions.clone() {
            let directory = directory.to_owned();
            blocking(move || instructions.point_at(&directory)).await?;
        }
        server.get::<IgnoredAny>("/config", directory).await?;
        loaded.insert(directory.into());
        Ok(())
    }

    /// What a session and its subagents have used since it began, if opencode says.
    pub async fn usage(&self, directory: &Path, session_id: &str) -> Option<Usage> {
        tokio::time::timeout(COUNT_TIMEOUT, self.count(directory, session_id)).await.ok()?.ok()
    }

    async fn count(&self, directory: &Path, session_id: &str) -> io::Result<Usage> {
        let server = self.server.get().ok_or(io::ErrorKind::NotConnected)?;
        let path_of = |id: &str| format!("/session/{}", utf8_percent_encode(id, NON_ALPHANUMERIC));

        let mut total = Usage::default();
        let mut uncounted: Vec<Spending> = vec![server.get(&path_of(session_id), directory).await?];
        for _ in 0..COUNTED_SESSIONS {
            let Some(session) = uncounted.pop() else { break };
            usage::add(&mut total, session.usage());
            let children: Vec<Spending> = server.get(&format!("{}/children", path_of(&session.id)), directory).await?;
            uncounted.extend(children);
        }
        total.partial = !uncounted.is_empty();
        Ok(total)
    }
}

fn new_password() -> io::Result<String> {
    let mut bytes = [0; 16];
    crate::crypto::provider().secure_random.fill(&mut bytes).map_err(|_| io::Error::other("no random bytes"))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}
