//! Reads and writes the workspace's files for the agent. The bridge has already decided that it may.

use std::sync::Arc;

use ptyard_acp::{Access, FileRequest, Message};
use ptyard_protocol::{ApiError, limits};

use crate::disk;
use crate::files::{self, Root};

/// Leaves room for JSON's escapes within one message.
const READ_LIMIT: usize = limits::ACP_MESSAGE / 2;

/// Returns the response for the agent.
pub async fn serve(root: Arc<Root>, request: FileRequest) -> Message {
    disk::run(move || respond(root, request)).await
}

fn respond(root: Arc<Root>, request: FileRequest) -> Message {
    match request.access() {
        Access::Read => match read(&root, &request) {
            Ok(content) => request.read(&content),
            Err(error) => request.failed(error),
        },
        Access::Write => match write(root, &request) {
            Ok(()) => request.written(),
            Err(error) => request.failed(error),
        },
    }
}

fn read(root: &Root, request: &FileRequest) -> Result<String, ApiError> {
    root.read_text(request.path()?, READ_LIMIT)
}

fn write(root: Arc<Root>, request: &FileRequest) -> Result<(), ApiError> {
    files::write_file(root, request.path()?, request.content()?.as_bytes())
}
