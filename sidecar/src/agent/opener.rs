//! Brings conversations from the volume into the driver, one at a time and off the terminals' thread.
//!
//! A conversation is opened when the operator names it. A retained volume can hold thousands of earlier Workspaces',
//! and those are never opened. One search finds this Workspace's others, which the operator must hear of to have them
//! erased. Nobody sees a conversation until its lost turns have ended and its first prompt is queued.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ptyard_acp::{ConversationId, Origin, Prompt, Record};
use ptyard_protocol::limits;
use ptyard_protocol::link::{Converse, FirstPrompt};
use ptyard_records::{ConversationRecord, layout};

use super::conversation::Conversation;
use super::driver::Driver;
use super::storage::{self, Storage};
use crate::disk;
use crate::host::Hold;
use crate::ids::is_uid;

/// The operator enforces the limit. The room beyond it is for conversations that are being forgotten.
const CONVERSATIONS: usize = 2 * limits::CONVERSATIONS;
/// How long a record that cannot be read waits for its next try.
const RETRY: Duration = Duration::from_secs(5);

pub struct Opener {
    driver: Arc<Driver>,
    /// Held while a conversation is opened, or its deletion begins.
    turn: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The latest order for each conversation that has a task waiting for its turn.
    orders: BTreeMap<ConversationId, Waiting>,
    search: Search,
}

struct Waiting {
    order: Converse,
    /// A first prompt is work, also before it is queued.
    _awake: Option<Hold>,
}

#[derive(Default)]
enum Search {
    #[default]
    NotBegun,
    Running {
        forgotten: BTreeSet<ConversationId>,
    },
    Done,
}

impl Opener {
    pub fn new(driver: Arc<Driver>) -> Arc<Self> {
        Arc::new(Self { driver, turn: tokio::sync::Mutex::default(), state: Mutex::default() })
    }

    /// It is safe to repeat.
    pub fn converse(self: &Arc<Self>, mut order: Converse) {
        let id = ConversationId::new(&order.uid);
        let host = self.driver.host();
        let is_known = self.driver.read(|machine| machine.conversation(&id).is_some());
        let count = self.driver.read(|machine| machine.conversations().count());
        order.prompt.take_if(|prompt| prompt.boot_id != host.boot_id);

        let mut state = self.state.lock();
        if !is_known && (!is_uid(&order.uid) || count.max(state.orders.len()) >= CONVERSATIONS) {
            return;
        }
        let earlier = state.orders.remove(&id);
        let has_task = earlier.is_some();
        if let Some(earlier) = earlier {
            order.prompt = order.prompt.or(earlier.order.prompt);
        }
        let awake = order.prompt.is_some().then(|| host.hold());
        state.orders.insert(id.clone(), Waiting { order, _awake: awake });

        if !has_task {
            tokio::spawn(self.clone().obey(id));
        }
    }

    async fn obey(self: Arc<Self>, id: ConversationId) {
        let _turn = self.turn.lock().await;
        let Some(Waiting { order, _awake }) = self.state.lock().orders.remove(&id) else { return };
        let Converse { name, working_dir, prompt, expect_prompt, .. } = order;

        let Some(conversation) = self.open(&id, Record { name, working_dir, ..Record::default() }).await else {
            return;
        };
        if let Some(prompt) = prompt {
            self.first_prompt(&id, &conversation, prompt).await;
        }
        self.driver.update(|machine, _| machine.expect_prompt(&id, expect_prompt));
        self.driver.publish(&id);
    }

    async fn first_prompt(&self, id: &ConversationId, conversation: &Conversation, first: FirstPrompt) {
        let prompt = Prompt::text(first.id.clone(), &first.text, "spec.prompt".into(), Origin::Spec);
        // Nobody could try it again, so it is not refused for want of memory. The operator limits their number.
        let memory = self.driver.memory();
        let kept = memory.try_keep(first.text.len()).unwrap_or_else(|_| memory.keep_nothing());

        if let Err(error) = conversation.prompt(prompt, kept).await {
            self.driver.update(|machine, _| machine.first_prompt_refused(id, first.id, error.message));
        }
    }

    /// Looks, once, for the Workspace's conversations that the operator has not named.
    pub fn search(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if matches!(state.search, Search::NotBegun) {
            state.search = Search::Running { forgotten: BTreeSet::new() };
            tokio::spawn(self.clone().open_unnamed());
        }
    }

    async fn open_unnamed(self: Arc<Self>) {
        let host = self.driver.host();
        let parent = layout::conversations(&host.paths.state);
        let workspace_uid = host.settings().workspace_uid.clone();
        let found = disk::run(move || list(&parent, &workspace_uid)).await;

        let mut opened = 0;
        for id in found {
            let _turn = self.turn.lock().await;
            if opened < limits::CONVERSATIONS && self.is_unnamed(&id) {
                self.open(&id, Record::default()).await;
                self.driver.publish(&id);
                opened += 1;
            }
        }
        self.state.lock().search = Search::Done;
    }

    fn is_unnamed(&self, id: &ConversationId) -> bool {
        let is_open = self.driver.read(|machine| machine.conversation(id).is_some());
        let state = self.state.lock();
        let is_forgotten = matches!(&state.search, Search::Running { forgotten } if forgotten.contains(id));
        !is_open && !is_forgotten && !state.orders.contains_key(id)
    }

    /// Opens it, unless it is open. `new` has what the operator says of it. Nothing at the limit.
    async fn open(&self, id: &ConversationId, new: Record) -> Option<Conversation> {
        if let Some(conversation) = Conversation::find(&self.driver, id.clone()) {
            return Some(conversation);
        }
        if self.driver.read(|machine| machine.conversations().count()) >= CONVERSATIONS {
            return None;
        }

        let host = self.driver.host();
        let found = storage::find(&self.driver.folder(id)).await;
        let journal = self.driver.start_journal(id, storage::last_seq(&found));
        let new = Record { workspace_uid: host.settings().workspace_uid.clone(), ..new };
        let opened = Storage::open(host, journal, found, new).await;
        let is_unreadable = opened.storage.check().is_err();
        self.driver.add(id, opened);

        let conversation = Conversation::find(&self.driver, id.clone())?;
        if is_unreadable {
            tokio::spawn(await_mending(conversation.clone()));
        }
        conversation.until(ptyard_acp::Conversation::is_idle).await;
        Some(conversation)
    }

    /// Ends a conversation's turns, and removes it from the volume, whether or not it has been opened.
    pub async fn forget(&self, uid: &str) {
        let id = ConversationId::new(uid);
        {
            let mut state = self.state.lock();
            state.orders.remove(&id);
            if let Search::Running { forgotten } = &mut state.search {
                forgotten.insert(id.clone());
            }
        }

        let turn = self.turn.lock().await;
        let conversation = Conversation::find(&self.driver, id.clone());
        self.driver.update(|machine, now| machine.deleted(&id, now));
        drop(turn);

        match conversation {
            Some(conversation) => conversation.until(ptyard_acp::Conversation::is_erased).await,
            None if is_uid(uid) => storage::erase(self.driver.host().clone(), &self.driver.folder(&id)),
            None => {}
        }
    }

    /// Returns once the orders so far have been carried out.
    pub async fn settled(&self) {
        while !self.state.lock().orders.is_empty() {
            drop(self.turn.lock().await);
            // An order's task may not have got in line yet.
            tokio::task::yield_now().await;
        }
        drop(self.turn.lock().await);
    }
}

/// The conversations whose records name this Workspace. It blocks, and keeps nothing of the others.
fn list(parent: &Path, workspace_uid: &str) -> Vec<ConversationId> {
    let folders = fs::read_dir(parent).into_iter().flatten().flatten();
    let ours =
        folders.filter(|folder| ConversationRecord::is_of_workspace(&folder.path(), workspace_uid).unwrap_or(false));
    let uids = ours.filter_map(|folder| folder.file_name().into_string().ok()).filter(|uid| is_uid(uid));
    uids.take(CONVERSATIONS).map(|uid| ConversationId::new(&uid)).collect()
}

async fn await_mending(conversation: Conversation) {
    while !conversation.is_erased() && !conversation.host().is_asleep() {
        tokio::time::sleep(RETRY).await;
        if conversation.retry_record().await.is_ok() {
            return;
        }
    }
}
