//! Tar archives as the bodies of calls. A worker thread packs or unpacks, and a short queue joins it to the connection.

use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;

use bytes::{Buf, Bytes};
use cap_std::fs::Dir;
use futures::{StreamExt, stream};
use http_body_util::BodyExt;
use ptyard_protocol::{ApiError, header};
use ptyard_tree::{Exclude, PackOptions, UnpackOptions};
use tokio::sync::{mpsc, oneshot};

use super::error;
use super::tree::Workers;
use crate::http::{self, Body, Reply};

const TAR: &str = "application/x-tar";
const PIECE: usize = 128 * 1024;
const QUEUED_PIECES: usize = 4;

/// What is to be packed.
pub enum Source {
    Directory(Dir),
    File { file: std::fs::File, name: PathBuf },
}

/// Looks at the whole tree first, since a cause cannot be named once the answer has begun.
pub async fn download(workers: &Workers, source: Source, options: PackOptions, has_body: bool) -> Reply {
    let (size_sender, size) = oneshot::channel();
    let (sender, mut pieces) = mpsc::channel(QUEUED_PIECES);

    let packed = workers.start(move |_| {
        let _ = size_sender.send(measure(&source, &options)?);
        if !has_body {
            return Ok(());
        }

        let mut output = BufWriter::with_capacity(PIECE, Outgoing(sender));
        let packed = match source {
            Source::Directory(top) => ptyard_tree::pack_directory(top, &mut output, &options),
            Source::File { file, name } => ptyard_tree::pack_file(file, &name, &mut output),
        };
        packed.map(drop).map_err(error::in_tree)
    })?;
    let Ok(size) = size.await else {
        return Err(packed.await.err().unwrap_or_else(|| ApiError::internal("the tree was not measured")));
    };

    let pieces = stream::poll_fn(move |context| pieces.poll_recv(context)).map(Ok);
    let failure =
        stream::once(packed).filter_map(async |packed| packed.err().map(|error| Err(io::Error::other(error))));
    let response = http::response(TAR, http::stream(pieces.chain(failure)));
    http::with_headers(response, [(header::SIZE, size.to_string())])
}

fn measure(source: &Source, options: &PackOptions) -> Result<u64, ApiError> {
    let top = match source {
        Source::Directory(top) => top.try_clone().map_err(|cause| error::at("the directory", cause))?,
        Source::File { file, .. } => return Ok(file.metadata().map_or(0, |metadata| metadata.len())),
    };

    let survey = ptyard_tree::survey(top, &options.exclude);
    match survey.unreadable {
        Some(unreadable) if !options.partial => {
            let mut refusal = error::in_tree(unreadable);
            refusal.message += "; partial=true leaves out what cannot be read";
            Err(refusal)
        }
        _ => Ok(survey.bytes),
    }
}

pub async fn upload(workers: &Workers, top: Dir, exclude: Exclude, body: &mut Body) -> Reply {
    let (sender, pieces) = mpsc::channel(QUEUED_PIECES);
    let unpacked = workers.start(move |_| {
        let mut input = Incoming { pieces, current: Bytes::new() };
        ptyard_tree::unpack(&mut input, &top, &UnpackOptions { exclude, contents_only: false }).map_err(error::in_tree)
    })?;

    let receive = async move {
        while let Some(frame) = body.frame().await {
            let piece = frame.map(|frame| frame.into_data().unwrap_or_default()).map_err(io::Error::other);
            if sender.send(piece).await.is_err() {
                break;
            }
        }
        drop(sender);
        std::future::pending().await
    };
    tokio::select! {
        unpacked = unpacked => http::json(&unpacked?),
        never = receive => never,
    }
}

struct Outgoing(mpsc::Sender<Bytes>);

impl Write for Outgoing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Bytes::copy_from_slice(bytes)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Incoming {
    pieces: mpsc::Receiver<io::Result<Bytes>>,
    current: Bytes,
}

impl Read for Incoming {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty() {
            let Some(piece) = self.pieces.blocking_recv() else { return Ok(0) };
            self.current = piece?;
        }
        (&mut self.current).reader().read(buffer)
    }
}
