//! A handle on one conversation, for routes and attached clients. It holds no state: the driver does.
//!
//! It stays good after the conversation has been erased, and then shows its last state.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use ptyard_acp::{Admission, ConversationId, Origin, Prompt, Record, Refusal, size};
use ptyard_protocol::agent::{ConversationState, Decision, Turn, TurnStatus, stop_reason};
use ptyard_protocol::records::ConversationRecords;
use ptyard_protocol::{ApiError, limits};
use serde_json::Value;
use tokio::time::timeout;

use super::commands::CommandLog;
use super::driver::{Answer, Driver};
use super::feed::Feed;
use super::history::Reader;
use super::journal::Journal;
use super::memory::{Kept, Memory, Shortage};
use super::message;
use super::storage::{self, Storage};
use crate::descriptors;
use crate::host::{self, Host};

/// How long a call waits for a volume that does not answer.
pub const VOLUME_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Conversation {
    id: ConversationId,
    driver: Arc<Driver>,
    feed: Arc<Feed>,
    commands: Arc<CommandLog>,
    journal: Journal,
    intake: Arc<tokio::sync::Mutex<()>>,
}

/// Reading and waiting.
impl Conversation {
    pub(super) fn find(driver: &Arc<Driver>, id: ConversationId) -> Option<Self> {
        driver.with_resources(&id, |resources| Self {
            id: id.clone(),
            driver: driver.clone(),
            feed: resources.feed.clone(),
            commands: resources.commands.clone(),
            journal: resources.storage.journal.clone(),
            intake: resources.intake.clone(),
        })
    }

    pub(super) fn memory(&self) -> &Memory {
        self.driver.memory()
    }

    pub(super) fn host(&self) -> &Host {
        self.driver.host()
    }

    pub(super) fn feed(&self) -> &Feed {
        &self.feed
    }

    pub(super) fn commands(&self) -> &Arc<CommandLog> {
        &self.commands
    }

    pub(super) fn read<T>(&self, look: impl FnOnce(&ptyard_acp::Conversation) -> T) -> T {
        self.driver.read(|machine| {
            let conversation = self.feed.erased().or_else(|| machine.conversation(&self.id));
            look(conversation.expect("the driver moves an erased conversation to its feed, under its lock"))
        })
    }

    /// Waits until the conversation is like this.
    pub(super) async fn until(&self, check: impl Fn(&ptyard_acp::Conversation) -> bool) {
        host::until(self.feed.subscribe(), || self.read(&check).then_some(())).await;
    }

    pub(super) fn is_erased(&self) -> bool {
        self.feed.erased().is_some()
    }

    pub(super) fn status(&self) -> ConversationState {
        self.read(ptyard_acp::Conversation::status)
    }

    /// What the operator copies to the archive, beside the history.
    pub fn records(&self) -> ConversationRecords {
        self.read(ptyard_acp::Conversation::records)
    }

    /// A turn by id, by default the latest.
    pub(super) fn turn(&self, id: Option<&str>) -> Option<Turn> {
        self.read(|conversation| conversation.turn(id).cloned())
    }

    /// Waits until a turn has ended. One that the conversation does not know, or no longer, is answered as failed.
    pub async fn ended(&self, id: &str) -> Turn {
        self.until(|state| state.turn(Some(id)).is_none_or(|turn| turn.status == TurnStatus::Completed)).await;
        self.turn(Some(id)).unwrap_or_else(|| Turn {
            id: id.into(),
            status: TurnStatus::Completed,
            stop_reason: Some(stop_reason::ERROR.into()),
            error: Some(format!("this conversation has no turn {id:?}")),
            ..Turn::default()
        })
    }

    /// The start of what the agent said after a turn's last tool call. It is empty if the history cannot be read.
    pub async fn final_message(&self, turn: &Turn, max_bytes: usize) -> String {
        message::text(self.reader(turn.seq), turn, max_bytes).await.unwrap_or_else(|error| {
            eprintln!("cannot read a turn's final message: {error}");
            String::new()
        })
    }

    /// Waits until its record is on disk, or has failed to get there.
    pub(super) async fn flushed(&self) -> io::Result<()> {
        match self.driver.with_resources(&self.id, |resources| resources.storage.flushed()) {
            Some(flushed) => flushed.await,
            None => Ok(()),
        }
    }

    /// Waits until the entries so far can be read.
    pub(super) async fn written(&self) {
        self.journal.written().await;
    }

    /// Waits until its turns are over and all is on disk. What cannot be written has been reported, and the next
    /// sidecar finds those turns open.
    pub(super) async fn finish(&self) {
        self.until(ptyard_acp::Conversation::is_idle).await;
        let _ = self.journal.sync().await;
        if self.journal.last_seq() > 0 {
            self.driver.save(&self.id);
        }
        let _ = self.flushed().await;
    }

    pub(super) fn is_history_behind(&self) -> bool {
        self.journal.is_behind()
    }

    /// Reads the history's entries whose `seq` is greater than `after`.
    pub(super) fn reader(&self, after: u64) -> Reader {
        Reader::new(self.journal.clone(), after)
    }

    /// Reads only what the history gains from now on.
    pub(super) async fn reader_at_end(&self) -> io::Result<Reader> {
        // The journal knows the end only once it has appended.
        let mut reader = self.reader(self.journal.last_seq());
        while !reader.read(limits::HISTORY_PAGE).await?.is_empty() {}
        Ok(reader)
    }
}

/// Taking a prompt.
impl Conversation {
    /// Queues a turn, as the route `exec/prompt` does. A known id answers that turn and queues nothing.
    pub async fn submit(&self, id: &str, text: &str, user: &str) -> Result<Turn, ApiError> {
        let kept = self.memory().try_keep(text.len()).map_err(Shortage::refuse_prompt)?;
        self.submit_kept(Prompt::text(id.into(), text, user.into(), Origin::Route), kept).await
    }

    /// [`Self::submit`] for a prompt whose memory is counted already.
    pub(super) async fn submit_kept(&self, prompt: Prompt, kept: Kept) -> Result<Turn, ApiError> {
        if let Some(failure) = self.host().setup().failure {
            return Err(ApiError::conflict(format!("the workspace's setup has not succeeded: {}", failure.message)));
        }
        let turn = self.prompt_in_time(prompt, kept).await?;
        // If this fails, so does the turn, with the cause. If it is slow, the turn waits for it.
        let _ = timeout(VOLUME_WAIT, self.flushed()).await;
        Ok(turn)
    }

    /// Queues a turn. A known id answers that turn and queues nothing. `kept` is the prompt's memory.
    pub(super) async fn prompt(&self, prompt: Prompt, kept: Kept) -> Result<Turn, ApiError> {
        let intake = self.intake.clone().lock_owned().await;
        let conversation = self.clone();

        // A prompt that the history has must be queued, also if its caller has left.
        let task = tokio::spawn(async move {
            let _intake = intake;
            conversation.record_and_queue(prompt, kept).await
        });
        task.await.map_err(|error| ApiError::internal(error.to_string()))?
    }

    /// [`Self::prompt`] for a caller that must not wait for ever.
    pub(super) async fn prompt_in_time(&self, prompt: Prompt, kept: Kept) -> Result<Turn, ApiError> {
        let consequence =
            format!("the prompt may yet be queued, with the id {:?}; repeat it only under that id", prompt.id);
        timeout(VOLUME_WAIT, self.prompt(prompt, kept)).await.map_err(|_| slow_volume(&consequence))?
    }

    async fn record_and_queue(&self, prompt: Prompt, mut kept: Kept) -> Result<Turn, ApiError> {
        let readable = self.read_record_again().await;
        let entry = match self.read(|conversation| conversation.admit(&prompt))? {
            Admission::Known(turn) => return Ok(turn),
            Admission::New(entry) => entry,
        };
        readable?;
        self.host().admit()?;
        let _awake = self.driver.host().hold();

        let seq = self.journal.offer(entry).await.ok_or(Refusal::Deleted)?.map_err(unwritable)?;
        kept.shrink_to(size::of_value(&prompt.params));
        Ok(self.driver.queue(&self.id, prompt, seq, kept)?)
    }

    /// Returns once the prompts that are being taken have been queued or refused.
    pub(super) async fn prompts_taken(&self) {
        drop(self.intake.lock().await);
    }

    /// Fails while its record cannot be read.
    pub(super) async fn retry_record(&self) -> Result<(), ApiError> {
        let _intake = self.intake.lock().await;
        self.read_record_again().await
    }

    async fn read_record_again(&self) -> Result<(), ApiError> {
        let checked = self.driver.with_resources(&self.id, |resources| resources.storage.check());
        let Some(Err(refusal)) = checked else { return Ok(()) };
        let found = storage::find(self.journal.folder()).await;
        if let Err(error) = &found {
            return Err(storage::refusal(self.journal.folder(), error));
        }
        if self.host().is_asleep() {
            return Err(refusal);
        }

        let Record { name, workspace_uid, working_dir, .. } = self.read(|conversation| conversation.record().clone());
        let new = Record { name, workspace_uid, working_dir, ..Record::default() };
        let opened = Storage::open(self.driver.host(), self.journal.clone(), found, new).await;
        opened.storage.check()?;

        self.driver.restore(&self.id, opened);
        self.until(ptyard_acp::Conversation::is_idle).await;
        Ok(())
    }
}

/// `consequence` says what may still happen.
pub fn slow_volume(consequence: &str) -> ApiError {
    let seconds = VOLUME_WAIT.as_secs();
    ApiError::new(504, "Timeout", format!("the workspace's volume has not answered for {seconds} s: {consequence}"))
}

fn unwritable(error: io::Error) -> ApiError {
    if descriptors::is_shortage(&error) {
        return descriptors::refusal("the prompt was not queued");
    }
    ApiError::new(507, "InsufficientStorage", format!("cannot write the conversation's history to the volume: {error}"))
}

/// Events. [`ptyard_acp::Bridge`] says what each does.
impl Conversation {
    /// For a prompt whose sender wants the agent's own response.
    pub(super) fn new_answer(&self) -> Answer {
        self.driver.new_answer()
    }

    /// Cancels one turn, or all that have not ended. Returns the running turn, if it is among them.
    pub fn cancel(&self, turn: Option<&str>) -> Option<String> {
        self.driver.update(|machine, now| machine.cancel(&self.id, turn, now))
    }

    /// Cancels these turns and the running one, in one step, so that the next turn in the queue is spared.
    pub(super) fn cancel_with_running(&self, turns: &[String]) {
        self.driver.update(|machine, now| {
            for turn in turns {
                machine.cancel(&self.id, Some(turn), now);
            }
            machine.cancel_running(&self.id, now);
        });
    }

    pub(super) fn command_interrupted(&self, line: &str, by: &str) {
        self.driver.update(|machine, _| machine.command_interrupted(&self.id, line, by));
    }

    pub(super) fn decide(&self, decision: &Decision, by: &str) -> Result<(), ApiError> {
        Ok(self.driver.update(|machine, now| machine.decide(&self.id, decision, by, now))?)
    }

    /// The agent's answer to `initialize`.
    pub(super) fn agent(&self) -> Answer {
        self.driver.ask(|machine, ticket| machine.need_agent(ticket))
    }

    /// The agent's answer to opening the session.
    pub(super) fn session(&self) -> Answer {
        self.driver.ask(|machine, ticket| machine.need_session(&self.id, ticket))
    }

    pub(super) fn forward_request(&self, method: String, params: Value) -> Answer {
        self.driver.ask(|machine, ticket| machine.forward_request(&self.id, method, params, ticket))
    }

    pub(super) fn forward_notification(&self, method: String, params: Value) {
        self.driver.update(|machine, _| machine.forward_notification(&self.id, method, params));
    }
}
