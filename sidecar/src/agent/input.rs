//! The agent's stdin: a queue of messages, so that an agent which is not reading holds up nobody.

use std::sync::Arc;

use ptyard_acp::{Message, SHORT_LINE, size};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use super::memory::Memory;
use crate::budget::Reservation;
use crate::disk;

/// It belongs to one process, so a late response can never reach the next.
#[derive(Clone)]
pub struct Input {
    queue: mpsc::UnboundedSender<Item>,
    /// What may wait for an agent that is not reading. Beyond it the agent is ended.
    room: Arc<Semaphore>,
    memory: Memory,
    overflow: CancellationToken,
}

enum Item {
    Message(Box<Queued>),
    Close,
}

struct Queued {
    message: Message,
    _room: OwnedSemaphorePermit,
    reservation: Reservation,
}

impl Input {
    pub fn new(stdin: pipe::Sender, memory: Memory) -> Self {
        let (queue, items) = mpsc::unbounded_channel();
        tokio::spawn(write_all(stdin, items, memory.clone()));
        Self { queue, room: Arc::new(Semaphore::new(memory.largest())), memory, overflow: CancellationToken::new() }
    }

    /// Does nothing once the pipe is closed.
    pub fn send(&self, message: Message) {
        let bytes = size::of_message(&message);
        let Ok(room) = self.room.clone().try_acquire_many_owned(bytes.min(self.memory.largest()) as u32) else {
            self.overflow.cancel();
            return;
        };
        let queued = Queued { message, _room: room, reservation: self.memory.reserve(bytes) };
        let _ = self.queue.send(Item::Message(Box::new(queued)));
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

async fn write_all(mut stdin: pipe::Sender, mut items: mpsc::UnboundedReceiver<Item>, memory: Memory) {
    while let Some(Item::Message(queued)) = items.recv().await {
        let Queued { message, _room, mut reservation } = *queued;
        let line = if reservation.bytes() > SHORT_LINE {
            // It is held twice meanwhile, as a long line is while it is parsed.
            let _permit = memory.parse(reservation.bytes()).await;
            disk::run(move || to_line(message)).await
        } else {
            to_line(message)
        };

        reservation.resize(line.len());
        if stdin.write_all(&line).await.is_err() {
            return;
        }
    }
}

fn to_line(message: Message) -> Vec<u8> {
    let mut line = serde_json::to_vec(&message).unwrap_or_default();
    line.push(b'\n');
    line
}
