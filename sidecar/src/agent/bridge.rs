//! What the rest of the sidecar sees of the agent: the operator's orders, the reports, and the agent process.

use std::collections::BTreeMap;
use std::sync::Arc;

use ptyard_acp::{ConversationId, Origin, Prompt, Record};
use ptyard_protocol::agent::{AgentAnswer, AgentState};
use ptyard_protocol::link::{ConversationReport, Converse, FirstPrompt};
use ptyard_protocol::{ApiError, limits};
use ptyard_records::layout;
use serde_json::Value;

use super::conversation::Conversation;
use super::driver::{Driver, Machine};
use super::process::Launcher;
use super::storage;
use crate::files::Root;
use crate::host::Host;
use crate::ids::is_uid;
use crate::store;
use crate::tail::Tail;

/// The operator enforces the limit. The room beyond it is for conversations that are being forgotten.
const CONVERSATIONS: usize = 2 * limits::CONVERSATIONS;

pub struct Bridge {
    driver: Arc<Driver>,
    log: Arc<Tail>,
}

impl Bridge {
    /// Loads the conversations on the volume. Turns that an earlier sidecar left open are recorded as lost.
    pub fn open(host: Arc<Host>, files: Arc<Root>) -> Self {
        let mut found = BTreeMap::new();
        for stored in store::load_all(&layout::conversations(&host.paths.state)) {
            found.insert(ConversationId::new(&stored.uid), storage::from_stored(stored.record));
        }

        let log = Arc::new(Tail::default());
        let driver = Driver::start(host.clone(), Launcher::new(host, files, log.clone()));
        driver.add(found);
        Self { driver, log }
    }

    /// Acts on the settings that the host has just been given.
    pub fn configure(&self) {
        self.driver.update(Machine::time_passed);
    }

    pub fn conversation(&self, uid: &str) -> Option<Arc<Conversation>> {
        Conversation::find(&self.driver, ConversationId::new(uid)).map(Arc::new)
    }

    pub fn reports(&self) -> Vec<ConversationReport> {
        self.driver.read(|machine| machine.conversations().map(ptyard_acp::Conversation::report).collect())
    }

    /// The state of the agent process.
    pub fn state(&self) -> AgentState {
        self.driver.read(|machine| machine.agent_state().clone())
    }

    /// Obeys the operator's order to have this conversation. It is safe to repeat.
    pub fn converse(&self, order: Converse) {
        let Converse { uid, name, working_dir, prompt, expect_prompt } = order;
        let id = ConversationId::new(&uid);
        let host = self.driver.host();

        if self.driver.read(|machine| machine.conversation(&id).is_none()) {
            let workspace_uid = host.settings().workspace_uid.clone();
            if !is_uid(&uid) || self.count_of(&workspace_uid) >= CONVERSATIONS {
                return;
            }
            let record = Record { name, workspace_uid, working_dir, ..Record::default() };
            self.driver.add(BTreeMap::from([(id.clone(), record)]));
        }

        if let Some(prompt) = prompt
            && prompt.boot_id == host.boot_id
        {
            self.first_prompt(&id, prompt);
        }
        self.driver.update(|machine, _| machine.expect_prompt(&id, expect_prompt));
    }

    /// A retained volume can also hold the conversations of earlier Workspaces.
    fn count_of(&self, workspace_uid: &str) -> usize {
        self.driver.read(|machine| {
            machine.conversations().filter(|conversation| conversation.record().workspace_uid == workspace_uid).count()
        })
    }

    fn first_prompt(&self, id: &ConversationId, first: FirstPrompt) {
        let prompt = Prompt::text(first.id.clone(), &first.text, "spec.prompt".into(), Origin::Spec);
        if let Err(error) = self.driver.prompt(id, prompt) {
            self.driver.update(|machine, _| machine.first_prompt_refused(id, first.id, error.message));
        }
    }

    /// Ends a conversation's turns, and removes it from the volume.
    pub async fn forget(&self, uid: &str) {
        let Some(conversation) = self.conversation(uid) else { return };
        self.driver.update(|machine, now| machine.deleted(&ConversationId::new(uid), now));
        conversation.until(ptyard_acp::Conversation::is_erased).await;
    }

    /// Records open turns as lost, and ends the agent.
    pub async fn abandon(&self) {
        self.driver.update(Machine::shutting_down);
        for report in self.reports() {
            // A record that cannot be written now is mended by the next sidecar, which also finds its turns open.
            let _ = self.driver.flushed(&ConversationId::new(&report.uid)).await;
        }
        self.driver.stop_agent().await;
    }

    /// Whether an agent is running or starting.
    pub(super) fn has_agent(&self) -> bool {
        self.driver.read(Machine::has_agent)
    }

    /// Starts the agent, unless it is running.
    pub(super) async fn start(&self) -> Result<AgentAnswer, ApiError> {
        let mut handshake = self.driver.ask(Machine::need_agent).await?;
        let capabilities = handshake.get_mut("agentCapabilities").map(Value::take).unwrap_or_default();
        Ok(AgentAnswer { state: self.state(), capabilities })
    }

    pub(super) async fn stop(&self) -> AgentAnswer {
        AgentAnswer { state: self.driver.stop_agent().await, ..AgentAnswer::default() }
    }

    /// The end of the agent's stderr.
    pub(super) fn log(&self) -> String {
        self.log.since(0)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use ptyard_protocol::agent::{Event, TurnStatus};

    use super::*;

    fn open(state: &Path) -> Bridge {
        Bridge::open(Host::for_tests(state), Arc::new(Root::open(state).unwrap()))
    }

    fn prompt(id: &str) -> Prompt {
        Prompt::text(id.into(), "say so", "ada".into(), Origin::Route)
    }

    #[tokio::test]
    async fn a_version_1_conversation_opens_whole_and_its_running_turn_is_lost() {
        let state = store::tests::fixture(1);
        let bridge = open(state.path());

        let [report] = &bridge.reports()[..] else { panic!("the fixture has one conversation") };
        assert_eq!(report.state.turns, 2);
        assert_eq!(report.state.usage.total_tokens, 110);
        assert_eq!(report.state.last_stop_reason.as_deref(), Some("lost"));
        assert_eq!(report.first_turn.as_ref().unwrap().stop_reason.as_deref(), Some("end_turn"));

        let conversation = bridge.conversation(&report.uid).unwrap();
        let entries = conversation.reader(0).read(100).await.unwrap();
        assert_eq!(entries.iter().map(|entry| entry.seq).collect::<Vec<_>>(), Vec::from_iter(1..=10));
        assert!(!entries.iter().any(|entry| entry.event == Event::Unknown));
        let Event::TurnEnded { turn, stop_reason, .. } = &entries[9].event else { panic!("{:?}", entries[9]) };
        assert_eq!([turn, stop_reason], ["second", "lost"]);

        let first = conversation.turn(Some("first")).unwrap();
        assert_eq!(conversation.final_message(&first).await.unwrap(), "Done.");
    }

    #[tokio::test]
    async fn a_prompt_that_the_history_cannot_take_is_refused_and_not_queued() {
        let state = tempfile::tempdir().unwrap();
        std::fs::write(layout::conversations(state.path()), "a file where the folder should be").unwrap();
        let bridge = open(state.path());
        bridge.converse(Converse { uid: "a".into(), ..Converse::default() });
        let conversation = bridge.conversation("a").unwrap();

        assert_eq!(conversation.prompt(prompt("one")).unwrap_err().code, 507);
        assert_eq!(conversation.turn(None), None);
    }

    #[tokio::test]
    async fn a_forgotten_conversation_still_shows_its_cancelled_turn_to_those_who_held_it() {
        let state = tempfile::tempdir().unwrap();
        let bridge = open(state.path());
        bridge.converse(Converse { uid: "a".into(), ..Converse::default() });
        let conversation = bridge.conversation("a").unwrap();
        conversation.prompt(prompt("one")).unwrap();

        bridge.forget("a").await;

        assert!(bridge.conversation("a").is_none());
        assert!(bridge.reports().is_empty());
        let turn = conversation.turn(Some("one")).unwrap();
        assert_eq!(turn.status, TurnStatus::Completed);
        assert_eq!(turn.stop_reason.as_deref(), Some("cancelled"));
        assert_eq!(conversation.prompt(prompt("two")).unwrap_err().code, 404);
    }
}
