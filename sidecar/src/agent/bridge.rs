//! What the rest of the sidecar sees of the agent: the operator's orders, the reports, and the agent process.

use std::sync::Arc;

use futures::future::join_all;
use ptyard_acp::ConversationId;
use ptyard_protocol::ApiError;
use ptyard_protocol::agent::{AgentAnswer, AgentState};
use ptyard_protocol::link::{ConversationReport, Converse};
use serde_json::Value;

use super::conversation::Conversation;
use super::driver::{Driver, Machine};
use super::memory::Memory;
use super::opener::Opener;
use super::process::Launcher;
use crate::checkpoint::Checkpoints;
use crate::files::Root;
use crate::host::Host;
use crate::tail::Tail;

pub struct Bridge {
    driver: Arc<Driver>,
    opener: Arc<Opener>,
    log: Arc<Tail>,
}

impl Bridge {
    /// It reads nothing yet: only the settings say which of the volume's conversations are this Workspace's.
    pub fn open(host: Arc<Host>, files: Arc<Root>) -> Self {
        let log = Arc::new(Tail::default());
        let memory = Memory::new(host.budget().clone());
        let launcher = Launcher::new(host.clone(), memory.clone(), files, log.clone());
        let driver = Driver::start(host, memory, launcher);
        Self { opener: Opener::new(driver.clone()), driver, log }
    }

    /// Acts on the settings that the host has just been given.
    pub fn configure(&self) {
        if self.driver.host().is_configured() {
            self.opener.search();
        }
        self.driver.update(Machine::time_passed);
    }

    /// What to call with the cause when the broker says that a budget is spent. It ends the running turns.
    pub fn on_spent_budget(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let driver = self.driver.clone();
        move |cause| driver.update(|machine, now| machine.budget_spent(cause, now))
    }

    pub fn conversation(&self, uid: &str) -> Option<Arc<Conversation>> {
        let id = ConversationId::new(uid);
        if !self.driver.with_resources(&id, |resources| resources.is_published)? {
            return None;
        }
        Conversation::find(&self.driver, id).map(Arc::new)
    }

    pub fn checkpoints(&self) -> &Arc<Checkpoints> {
        self.driver.checkpoints()
    }

    pub fn reports(&self) -> Vec<ConversationReport> {
        self.driver.reports()
    }

    /// The state of the agent process.
    pub fn state(&self) -> AgentState {
        self.driver.read(|machine| machine.agent_state().clone())
    }

    /// Obeys the operator's order to have this conversation. It is safe to repeat. Turns that an earlier sidecar left
    /// open are recorded as lost.
    pub fn converse(&self, order: Converse) {
        self.opener.converse(order);
    }

    /// Ends a conversation's turns, and removes it from the volume.
    pub async fn forget(&self, uid: &str) {
        self.opener.forget(uid).await;
    }

    /// Records open turns as lost, and ends the agent. It returns once all is on disk, and reads go on working.
    ///
    /// The host must have stopped admitting work.
    pub async fn abandon(&self) {
        self.driver.update(Machine::shutting_down);

        // A prompt that was let in before is on its way into a queue.
        self.opener.settled().await;
        let conversations: Vec<_> =
            self.driver.ids().into_iter().filter_map(|id| Conversation::find(&self.driver, id)).collect();
        join_all(conversations.iter().map(Conversation::prompts_taken)).await;
        self.driver.update(Machine::shutting_down);

        // The records do not wait for the agent, which may take seconds to leave. It may say more until it has.
        let finish = || join_all(conversations.iter().map(Conversation::finish));
        tokio::join!(finish(), self.driver.stop_agent());
        finish().await;
    }

    /// Whether any history lacks entries with no notice of that, as on a full volume.
    pub fn is_history_behind(&self) -> bool {
        let mut conversations = self.driver.ids().into_iter().filter_map(|id| Conversation::find(&self.driver, id));
        conversations.any(|conversation| conversation.is_history_behind())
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

    use ptyard_acp::{Origin, Prompt};
    use ptyard_protocol::agent::{Event, Turn, TurnStatus};
    use ptyard_protocol::link::{AgentSettings, Settings};
    use ptyard_records::{ConversationRecord, Document, layout};

    use super::*;
    use crate::store;

    const IN_THE_FIXTURE: &str = "7d3c1a52-88f4-4e0b-a6c9-52e1b07d4f3a";

    fn open(state: &Path) -> Bridge {
        let host = Host::for_tests(state);
        let agent = AgentSettings { turn_timeout_ms: 600_000, ..AgentSettings::default() };
        host.configure(Settings { agent, ..Settings::default() });
        Bridge::open(host, Arc::new(Root::open(state).unwrap()))
    }

    async fn converse(bridge: &Bridge, uid: &str) -> Arc<Conversation> {
        bridge.converse(Converse { uid: uid.into(), ..Converse::default() });
        bridge.driver.host().until(|| bridge.conversation(uid)).await
    }

    async fn prompt(conversation: &Conversation, id: &str) -> Result<Turn, ApiError> {
        let prompt = Prompt::text(id.into(), "say so", "ada".into(), Origin::Route);
        conversation.prompt(prompt, conversation.memory().keep_nothing()).await
    }

    #[tokio::test]
    async fn a_version_1_conversation_opens_whole_and_its_running_turn_is_lost() {
        let state = store::tests::fixture(1);
        let bridge = open(state.path());
        let conversation = converse(&bridge, IN_THE_FIXTURE).await;

        let [report] = &bridge.reports()[..] else { panic!("the fixture has one conversation") };
        assert_eq!(report.state.turns, 2);
        assert_eq!(report.state.usage.total_tokens, 110);
        assert_eq!(report.state.last_stop_reason.as_deref(), Some("lost"));
        assert_eq!(report.first_turn.as_ref().unwrap().stop_reason.as_deref(), Some("end_turn"));

        let entries = conversation.reader(0).read(100).await.unwrap();
        assert_eq!(entries.iter().map(|entry| entry.seq).collect::<Vec<_>>(), Vec::from_iter(1..=10));
        assert!(!entries.iter().any(|entry| entry.event == Event::Unknown));
        let Event::TurnEnded { turn, stop_reason, .. } = &entries[9].event else { panic!("{:?}", entries[9]) };
        assert_eq!([turn, stop_reason], ["second", "lost"]);
    }

    #[tokio::test]
    async fn a_prompt_that_the_history_cannot_take_is_refused_and_not_queued() {
        let state = tempfile::tempdir().unwrap();
        std::fs::write(layout::conversations(state.path()), "a file where the folder should be").unwrap();
        let bridge = open(state.path());
        let conversation = converse(&bridge, "a").await;

        assert_eq!(prompt(&conversation, "one").await.unwrap_err().code, 507);
        assert_eq!(conversation.turn(None), None);
    }

    #[tokio::test]
    async fn two_prompts_of_one_id_at_once_make_one_turn() {
        let state = tempfile::tempdir().unwrap();
        let bridge = open(state.path());
        let conversation = converse(&bridge, "a").await;

        let (first, second) = tokio::join!(prompt(&conversation, "one"), prompt(&conversation, "one"));

        assert_eq!(first.unwrap().seq, second.unwrap().seq);
        assert_eq!(conversation.records().turns.len(), 1);
    }

    #[tokio::test]
    async fn after_abandoning_all_is_on_disk_and_can_still_be_read() {
        let state = tempfile::tempdir().unwrap();
        let bridge = open(state.path());
        let conversation = converse(&bridge, "a").await;
        prompt(&conversation, "one").await.unwrap();

        bridge.driver.host().stop();
        bridge.abandon().await;

        let stored = ConversationRecord::load(&layout::conversations(state.path()).join("a")).unwrap();
        assert_eq!(stored.turns[0].stop_reason.as_deref(), Some("lost"));
        assert_eq!(conversation.records().turns, Vec::from(stored.turns));
        let last = conversation.reader(0).read(100).await.unwrap().pop().unwrap();
        assert!(matches!(last.event, Event::TurnEnded { .. }));
        assert_eq!(stored.last_seq, Some(last.seq));
    }

    #[tokio::test]
    async fn a_forgotten_conversation_still_shows_its_cancelled_turn_to_those_who_held_it() {
        let state = tempfile::tempdir().unwrap();
        let bridge = open(state.path());
        let conversation = converse(&bridge, "a").await;
        prompt(&conversation, "one").await.unwrap();

        bridge.forget("a").await;

        assert!(bridge.conversation("a").is_none());
        assert!(bridge.reports().is_empty());
        let turn = conversation.turn(Some("one")).unwrap();
        assert_eq!(turn.status, TurnStatus::Completed);
        assert_eq!(turn.stop_reason.as_deref(), Some("cancelled"));
        assert_eq!(prompt(&conversation, "two").await.unwrap_err().code, 404);
    }
}
