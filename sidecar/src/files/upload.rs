//! Receives one file: as an atomic write, or into the file that is there.

use std::io::Write;
use std::sync::Arc;
use std::time::SystemTime;

use cap_std::fs::File;
use http_body_util::BodyExt;
use ptyard_protocol::ApiError;
use ptyard_protocol::files::Entry;

use super::draft::{self, Draft};
use super::resolved_path::ResolvedPath;
use super::root::Root;
use crate::disk::{self, DroppedOffThread, blocking};
use crate::http::{self, Body, Reply};

/// How much is read from or written to the disk at a time. The allocator would map each piece anew from 256 KiB on.
pub const PIECE: usize = 240 * 1024;

/// Where the bytes go.
pub enum Target {
    Draft(Draft),
    InPlace { root: Arc<Root>, path: ResolvedPath, file: File },
}

impl Target {
    fn write(&mut self, bytes: &[u8]) -> Result<(), ApiError> {
        match self {
            Self::Draft(draft) => draft.write(bytes),
            Self::InPlace { path, file, .. } => file.write_all(bytes).map_err(|error| path.error(error)),
        }
    }

    fn commit(&self, modified: Option<SystemTime>) -> Result<Entry, ApiError> {
        match self {
            Self::Draft(draft) => draft.commit(modified),
            Self::InPlace { root, path, file } => {
                draft::complete(file, modified).map_err(|error| path.error(error))?;
                root.stat(path)
            }
        }
    }

    fn state_after_break(&self) -> &'static str {
        match self {
            Self::Draft(_) => "nothing was changed",
            Self::InPlace { .. } => "the file has only a part of it",
        }
    }
}

pub async fn receive(target: DroppedOffThread<Target>, modified: Option<SystemTime>, body: &mut Body) -> Reply {
    let mut upload = Upload { target, pending: Vec::new() };
    while let Some(frame) = body.frame().await {
        let frame = match frame {
            Ok(frame) => frame,
            Err(error) => {
                let message = format!("the upload broke off, and {}: {error}", upload.target.state_after_break());
                disk::run(move || drop(upload)).await;
                return Err(ApiError::bad_request(message));
            }
        };
        upload.pending.extend_from_slice(&frame.into_data().unwrap_or_default());
        if upload.pending.len() >= PIECE {
            upload = blocking(move || upload.flush()).await?;
        }
    }

    let entry = blocking(move || upload.flush()?.target.commit(modified)).await?;
    http::json(&entry)
}

/// A file that is being received. It goes to a disk thread and back for each piece.
struct Upload {
    target: DroppedOffThread<Target>,
    pending: Vec<u8>,
}

impl Upload {
    fn flush(mut self) -> Result<Self, ApiError> {
        self.target.write(&self.pending)?;
        self.pending.clear();
        Ok(self)
    }
}
