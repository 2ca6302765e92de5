//! One conversation's calls on the checkpoint store: in the order they were asked for, and each within a time limit.

use std::sync::Arc;
use std::time::Duration;

use ptyard_acp::{ConversationId, Moment};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::checkpoint::Checkpoints;
use crate::host::Host;

/// How long a turn waits for a checkpoint, whatever holds that up. The store gives up sooner by itself.
const LONGEST_WAIT: Duration = Duration::from_secs(90);
/// The same once the pod is stopping, when the turn's record matters more.
const LONGEST_WAIT_WHEN_STOPPING: Duration = Duration::from_secs(3);

pub struct TurnCheckpoints {
    host: Arc<Host>,
    store: Arc<Checkpoints>,
    conversation: ConversationId,
    last_call: Option<JoinHandle<()>>,
}

impl TurnCheckpoints {
    pub fn new(host: Arc<Host>, store: Arc<Checkpoints>, conversation: ConversationId) -> Self {
        Self { host, store, conversation, last_call: None }
    }

    /// Takes one once `ready` is, and then calls `done` with a notice for the history, if there is any.
    pub fn take(
        &mut self,
        turn: String,
        moment: Moment,
        ready: impl Future<Output = ()> + Send + 'static,
        done: impl FnOnce(Option<String>) + Send + 'static,
    ) {
        let host = self.host.clone();
        let store = self.store.clone();
        let conversation = self.conversation.clone();

        let taken = async move {
            ready.await;
            match moment {
                Moment::Before => store.begin_turn(conversation.as_str(), &turn).await,
                Moment::After => store.end_turn(conversation.as_str(), &turn).await,
            }
        };
        self.queue(async move {
            let notice = tokio::select! {
                notice = taken => notice,
                cause = time_is_up(&host) => {
                    Some(format!("This turn's changes were not recorded for diff and undo: {cause}."))
                }
            };
            done(notice);
        });
    }

    /// The conversation has been erased.
    pub fn forget(mut self) {
        let store = self.store.clone();
        let conversation = self.conversation.clone();
        self.queue(async move { store.forget(conversation.as_str()).await });
    }

    fn queue(&mut self, call: impl Future<Output = ()> + Send + 'static) {
        let earlier = self.last_call.take();
        self.last_call = Some(tokio::spawn(async move {
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            call.await;
        }));
    }
}

/// Returns the cause.
async fn time_is_up(host: &Host) -> String {
    let stopped = async {
        host.stopping().await;
        sleep(LONGEST_WAIT_WHEN_STOPPING).await;
    };
    tokio::select! {
        () = stopped => "the pod stopped first".into(),
        () = sleep(LONGEST_WAIT) => format!("a checkpoint took longer than {} s", LONGEST_WAIT.as_secs()),
    }
}
