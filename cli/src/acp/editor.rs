//! The way to the editor. All messages pass through one queue, so that none is written into the middle of another.

use std::io;

use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use super::rpc::{self, ErrorCode};
use crate::output::compact_json;

/// The most messages that wait for the editor to read. Beyond that, senders wait.
const QUEUE: usize = 64;

#[derive(Clone)]
pub struct Editor {
    queue: mpsc::Sender<Value>,
}

impl Editor {
    /// Also returns the future that writes the queue to stdout.
    pub fn on_stdout() -> (Self, impl Future<Output = io::Result<()>>) {
        let (queue, queued) = mpsc::channel(QUEUE);
        (Self { queue }, write_lines(queued))
    }

    pub async fn send(&self, message: Value) {
        // This fails only once stdout has, and that ends the command.
        let _ = self.queue.send(message).await;
    }

    pub async fn answer(&self, id: &Value, result: anyhow::Result<Value>) {
        match result {
            Ok(result) => self.send(rpc::response(id, result)).await,
            Err(error) => self.fail(id, &error).await,
        }
    }

    pub async fn fail(&self, id: &Value, error: &anyhow::Error) {
        self.refuse(id, ErrorCode::Internal, &format!("{error:#}")).await;
    }

    pub async fn refuse(&self, id: &Value, code: ErrorCode, message: &str) {
        self.send(rpc::error_response(id, code, message)).await;
    }
}

async fn write_lines(mut queued: mpsc::Receiver<Value>) -> io::Result<()> {
    let mut stdout = tokio::io::stdout();

    while let Some(message) = queued.recv().await {
        let line = compact_json(message) + "\n";
        stdout.write_all(line.as_bytes()).await?;
        stdout.flush().await?;
    }
    Ok(())
}
