//! The ACP bridge: conversations that outlive their clients, the agent process and the pod.
//!
//! ```text
//! routes, client (ACP) ─▶ conversation ─▶ turn ─▶ process ─▶ peer ◀─stdio─▶ agent
//!          ▲                   │ ▲                            │
//!          └──── history ◀─────┘ └───────── requests ◀────────┘
//! ```
//!
//! Messages stay JSON values from end to end, so fields and methods that we do not know pass through.

mod client;
mod conversation;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod history;
mod opencode;
mod peer;
mod permissions;
mod process;
mod requests;
pub mod routes;
mod rpc;
mod turn;
mod updates;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_protocol::limits;
use ptyard_protocol::link::{ConversationReport, Converse};

use crate::files::Root;
use crate::{Host, store};
pub use conversation::Conversation;
use conversation::Record;
use process::Process;

pub struct Bridge {
    host: Arc<Host>,
    folder: PathBuf,
    pub process: Arc<Process>,
    conversations: Mutex<BTreeMap<String, Arc<Conversation>>>,
}

impl Bridge {
    pub fn open(host: Arc<Host>, files: Arc<Root>) -> Self {
        let (folder, process) =
            (ptyard_records::layout::conversations(&host.paths.state), Process::new(host.clone(), files));
        let bridge = Self { host, folder, process, conversations: Mutex::default() };
        for store::Stored { uid, record, .. } in store::load_all(&bridge.folder) {
            bridge.add(uid, record);
        }
        bridge
    }

    fn add(&self, uid: String, record: Record) -> Arc<Conversation> {
        let conversation = Conversation::open(self.host.clone(), self.process.clone(), self.folder.join(&uid), record);
        self.conversations.lock().insert(uid, conversation.clone());
        conversation
    }

    pub fn conversation(&self, uid: &str) -> Option<Arc<Conversation>> {
        self.conversations.lock().get(uid).cloned()
    }

    pub fn reports(&self) -> Vec<ConversationReport> {
        self.conversations.lock().iter().map(|(uid, conversation)| conversation.report(uid)).collect()
    }

    pub fn converse(&self, order: Converse) {
        let Converse { uid, name, working_dir, prompt, expect_prompt } = order;
        let workspace_uid = self.host.settings().workspace_uid.clone();
        let conversation = self.conversation(&uid).or_else(|| {
            // The operator enforces the limit; the room beyond it is for conversations that are being forgotten.
            let own = self.reports().iter().filter(|report| report.workspace_uid == workspace_uid).count();
            let record = Record { name, workspace_uid, working_dir, ..Record::default() };
            (own < 2 * limits::CONVERSATIONS && crate::is_uid(&uid)).then(|| self.add(uid, record))
        });
        let Some(conversation) = conversation else { return };
        if let Some(prompt) = prompt.filter(|prompt| prompt.boot_id == self.host.boot_id) {
            conversation.first_prompt(prompt);
        }
        conversation.lock().expect_prompt = expect_prompt;
        conversation.announce();
    }

    pub async fn forget(&self, uid: &str) {
        if let Some(conversation) = self.conversation(uid) {
            conversation.erase().await;
            self.conversations.lock().remove(uid);
            self.host.announce();
        }
    }

    /// Records running turns as lost, and ends the agent.
    pub async fn abandon(&self) {
        let conversations: Vec<_> = self.conversations.lock().values().cloned().collect();
        conversations.iter().for_each(|conversation| conversation.lose_turns());
        futures::future::join_all(conversations.iter().map(|conversation| conversation.flushed())).await;
        self.process.stop().await;
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::agent::Event;

    use super::*;

    #[tokio::test]
    async fn a_version_1_conversation_opens_whole_and_its_running_turn_is_lost() {
        let state = store::tests::fixture(1);
        let bridge = Bridge::open(Host::for_tests(state.path()), Arc::new(Root::open(state.path()).unwrap()));
        let [report] = &bridge.reports()[..] else { panic!("the fixture has one conversation") };
        assert_eq!((report.state.turns, report.state.usage.total_tokens), (2, 110));
        assert_eq!(report.state.last_stop_reason.as_deref(), Some("lost"));
        assert_eq!(report.first_turn.as_ref().unwrap().stop_reason.as_deref(), Some("end_turn"));

        let conversation = bridge.conversation(&report.uid).unwrap();
        let entries = conversation.reader(0).read(100).await.unwrap();
        assert_eq!(entries.iter().map(|entry| entry.seq).collect::<Vec<_>>(), (1..=10).collect::<Vec<_>>());
        assert!(!entries.iter().any(|entry| entry.event == Event::Unknown));
        assert!(
            matches!(&entries[9].event, Event::TurnEnded { turn, stop_reason, .. } if turn == "second" && stop_reason == "lost")
        );
        assert_eq!(conversation.final_message(&conversation.turn(Some("first")).unwrap()).await.unwrap(), "Done.");
    }
}
