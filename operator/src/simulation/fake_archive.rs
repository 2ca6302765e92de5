//! As much of an archive as the operator can tell. A pull takes one round of the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock, Weak};

use ptyard_archive::{CollectError, Inventory};
use ptyard_cluster::archive;
use ptyard_protocol::link::SessionPhase;

use super::fake_sidecar::FakeSidecar;
use crate::environment::{Pull, PullResult};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ArchiveState {
    #[default]
    Up,
    Down,
    Full,
    /// No pull ends.
    Silent,
}

struct Request {
    pod_uid: String,
    inventory: Inventory,
    result: Weak<OnceLock<PullResult>>,
}

#[derive(Default)]
pub struct FakeArchive {
    pub state: ArchiveState,
    /// The ids of the ended sessions that it has.
    pub sessions: BTreeSet<String>,
    /// The names of the conversations that it has.
    pub conversations: BTreeSet<String>,
    /// How many pulls have been started.
    pub pulls: usize,
    requests: Vec<Request>,
}

impl FakeArchive {
    pub fn start_pull(&mut self, pod_uid: String, inventory: Inventory) -> Pull {
        let result = Arc::default();
        self.pulls += 1;
        self.requests.push(Request { pod_uid, inventory, result: Arc::downgrade(&result) });
        Pull::simulated(result)
    }

    /// Ends the pulls that have not been dropped, and says how many those were.
    pub fn finish_pulls(&mut self, sidecars: &BTreeMap<String, FakeSidecar>) -> u64 {
        if self.state == ArchiveState::Silent {
            return 0;
        }

        let mut finished = 0;
        for request in std::mem::take(&mut self.requests) {
            let Some(result) = request.result.upgrade() else { continue };
            result.set(self.pull(&request.inventory, sidecars.get(&request.pod_uid))).unwrap();
            finished += 1;
        }
        finished
    }

    fn pull(&mut self, inventory: &Inventory, sidecar: Option<&FakeSidecar>) -> PullResult {
        let sidecar = sidecar.ok_or(CollectError::SidecarUnreachable("refused".into()))?;
        assert!(!inventory.stopping || sidecar.usage.wound_down || !sidecar.keeps_records, "a last pull came early");
        match self.state {
            ArchiveState::Down => return Err(archive::Error::Unavailable("refused".into()).into()),
            ArchiveState::Full => return Err(archive::Error::Full("no space".into()).into()),
            ArchiveState::Up | ArchiveState::Silent => {}
        }

        for session in inventory.shells.iter().flat_map(|shell| &shell.sessions) {
            if session.phase != SessionPhase::Running {
                self.sessions.insert(session.session_id.clone());
            }
        }
        self.conversations.extend(inventory.conversations.iter().map(|conversation| conversation.name.clone()));
        Ok(())
    }
}
