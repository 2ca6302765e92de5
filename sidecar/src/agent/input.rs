//! The agent's stdin: a queue of messages, so that an agent which is not reading holds up nobody.

use std::sync::Arc;

use ptyard_acp::Message;
use ptyard_protocol::limits;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

/// What may wait for an agent that is not reading. Beyond it the agent is ended.
const QUEUE_BYTES: usize = 3 * limits::ACP_MESSAGE;

/// It belongs to one process, so a late response can never reach the next.
#[derive(Clone)]
pub struct Input {
    queue: mpsc::UnboundedSender<Item>,
    room: Arc<Semaphore>,
    overflow: CancellationToken,
}

enum Item {
    Line { bytes: Vec<u8>, _room: OwnedSemaphorePermit },
    Close,
}

impl Input {
    pub fn new(mut stdin: pipe::Sender) -> Self {
        let (queue, mut items) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(Item::Line { bytes, _room }) = items.recv().await {
                if stdin.write_all(&bytes).await.is_err() {
                    return;
                }
            }
        });
        Self { queue, room: Arc::new(Semaphore::new(QUEUE_BYTES)), overflow: CancellationToken::new() }
    }

    /// Does nothing once the pipe is closed.
    pub fn send(&self, message: &Message) {
        let Ok(mut bytes) = serde_json::to_vec(message) else { return };
        bytes.push(b'\n');

        match self.room.clone().try_acquire_many_owned(bytes.len().min(QUEUE_BYTES) as u32) {
            Ok(room) => {
                let _ = self.queue.send(Item::Line { bytes, _room: room });
            }
            Err(_) => self.overflow.cancel(),
        }
    }

    /// Closes the pipe after what is queued.
    pub fn close(&self) {
        let _ = self.queue.send(Item::Close);
    }

    /// Returns once a message has been dropped for want of room.
    pub async fn overflowed(&self) {
        self.overflow.cancelled().await;
    }
}
