//! An archive on a loopback port, with the operator's client and collector.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ptyard_archive::{CollectError, Collector, Inventory, KnownConversation, KnownShell, Metrics, Settings};
use ptyard_cluster::archive::{Archive, Error, Scope, WorkspaceKey};
use ptyard_cluster::sidecars::{Address, Sidecars};
use ptyard_protocol::agent::{Entry, HistoryPage};
use ptyard_protocol::link::{Session, SessionPhase};
use ptyard_protocol::routes::Operation;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::answer::{Answer, Call};
use super::network::AUTHORITY;

pub const CLUSTER: &str = "cluster";

pub fn key() -> WorkspaceKey {
    WorkspaceKey { namespace: "team".into(), uid: "workspace".into() }
}

/// A workspace with nothing in it, whose sidecar is of this release.
pub fn inventory() -> Inventory {
    Inventory {
        workspace: key(),
        name: "demo".into(),
        shells: Vec::new(),
        conversations: Vec::new(),
        keep_output: true,
        has_records: true,
        has_checkpoints: false,
        has_task: false,
        stopping: false,
    }
}

/// Adds the Shell `job`.
pub fn with_shell(mut inventory: Inventory, sessions: Vec<Session>) -> Inventory {
    inventory.shells.push(KnownShell { uid: "job".into(), name: "nightly".into(), sessions, reported: true });
    inventory
}

/// Adds the conversation `talk`.
pub fn with_conversation(mut inventory: Inventory) -> Inventory {
    inventory.conversations.push(KnownConversation { uid: "talk".into(), name: "fix".into() });
    inventory
}

pub fn exited(id: &str, code: i32) -> Session {
    Session { session_id: id.into(), phase: SessionPhase::Exited, exit_code: Some(code), ..Session::default() }
}

pub struct Site {
    pub address: SocketAddr,
    pub archive: Arc<Archive>,
    pub collector: Collector,
    /// What the Shell's status would say.
    pub current_session: &'static str,
    folder: Arc<TempDir>,
    server: JoinHandle<()>,
}

impl Site {
    pub async fn start() -> Self {
        Self::with(|_| {}).await
    }

    pub async fn with(configure: impl FnOnce(&mut Settings)) -> Self {
        Self::serve(Arc::new(tempfile::tempdir().unwrap()), configure).await
    }

    /// A new archive process on the same folder.
    pub async fn restart(self, configure: impl FnOnce(&mut Settings)) -> Self {
        self.server.abort();
        Self::serve(self.folder.clone(), configure).await
    }

    async fn serve(folder: Arc<TempDir>, configure: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = Settings::new(format!("file://{}", folder.path().display()));
        configure(&mut settings);

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let address = listener.local_addr().unwrap();
        let server = tokio::spawn(async move {
            let never = std::future::pending();
            ptyard_archive::serve(listener, AUTHORITY.clone(), settings, Metrics::default(), never).await.unwrap();
        });

        let archive = Archive::at(address, CLUSTER, &AUTHORITY).unwrap();
        let collector = Collector::new(archive.clone(), Sidecars::new(AUTHORITY.clone()).unwrap());
        Self { address, archive, collector, current_session: "one", folder, server }
    }

    pub async fn stop(&mut self) {
        self.server.abort();
        let _ = (&mut self.server).await;
    }

    pub async fn collect(&self, pod: &Address, inventory: &Inventory) -> Result<(), CollectError> {
        self.collector.collect(pod, inventory).await
    }

    pub async fn read_from(&self, workspace: WorkspaceKey, call: &Call) -> Result<Option<Answer>, Error> {
        let current_session = Some(self.current_session.into());
        let scope = Scope { workspace, operation: call.operation, uid: call.uid.clone(), current_session };

        match self.archive.read(&scope, call.request()).await? {
            Some(response) => Ok(Some(Answer::read(response).await)),
            None => Ok(None),
        }
    }

    pub async fn try_read(&self, call: &Call) -> Result<Option<Answer>, Error> {
        self.read_from(key(), call).await
    }

    pub async fn read(&self, call: &Call) -> Answer {
        self.try_read(call).await.unwrap().unwrap_or_else(|| panic!("not in the archive: {call:?}"))
    }

    /// All of the conversation `talk`, page by page.
    pub async fn history(&self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();

        loop {
            let after = entries.last().map_or(0, |entry| entry.seq);
            let call = Call::new(Operation::ConversationHistory, "talk").query(&format!("after={after}"));
            let Some(answer) = self.try_read(&call).await.unwrap() else { return entries };

            let page: HistoryPage = answer.json();
            entries.extend(page.entries);
            if !page.more {
                return entries;
            }
        }
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    /// A record of the usual workspace.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join("v1/cluster/team/workspace").join(name)
    }

    /// Every file in the store, sorted.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let mut folders = vec![self.root().to_owned()];

        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                if path.is_dir() {
                    folders.push(path);
                } else {
                    files.push(path);
                }
            }
        }
        files.sort();
        files
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.abort();
    }
}
