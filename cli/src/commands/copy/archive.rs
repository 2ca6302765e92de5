//! A directory's copy as one tar stream. A thread packs or unpacks, and a pipe joins it to the connection.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use cap_std::fs::Dir;
use futures::TryStreamExt;
use indicatif::ProgressBar;
use ptyard_client::Files;
use ptyard_protocol::files::Unpacked;
use ptyard_tree::{Exclude, PackOptions, UnpackOptions};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::task::spawn_blocking;
use tokio_util::io::ReaderStream;
use tokio_util::sync::CancellationToken;

use super::download::refuse_link;
use super::item::{BUFFER_SIZE, Item};

/// `root` is a directory.
pub async fn upload(files: &Files, root: &Item, progress: &ProgressBar) -> Result<Unpacked> {
    let top = open_directory(&root.local)?;
    if !progress.is_hidden() {
        progress.set_length(ptyard_tree::survey(top.try_clone()?, &Exclude::default()).bytes);
    }

    let options = PackOptions { partial: true, contents_only: root.is_contents_only(), ..PackOptions::default() };
    let (reader, writer) = io::pipe()?;
    let packing = spawn_blocking(move || {
        ptyard_tree::pack_directory(top, &mut BufWriter::with_capacity(BUFFER_SIZE, writer), &options)
    });

    let progress = progress.clone();
    let pieces = ReaderStream::with_capacity(pipe::Receiver::from_owned_fd(reader.into())?, BUFFER_SIZE);
    let unpacked =
        files.upload_archive(&root.remote, pieces.inspect_ok(move |piece| progress.inc(piece.len() as u64))).await;

    // Where packing has failed, the workspace only knows that the archive stopped.
    if unpacked.as_ref().is_err_and(|error| error.code() == Some(400))
        && let Err(error @ ptyard_tree::Error::Entry { .. }) = packing.await?
    {
        return Err(error.into());
    }
    Ok(unpacked?)
}

/// `root` is a directory. After a `stop`, it returns once the file that was being written has been removed.
pub async fn download(
    files: &Files,
    root: &Item,
    progress: &ProgressBar,
    stop: &CancellationToken,
) -> Result<Unpacked> {
    let partial = true;
    let opened = stop.run_until_cancelled(files.download_archive(&root.remote, &[], partial)).await;
    let mut archive = opened.context("it was stopped")??;
    progress.set_length(archive.size);

    refuse_link(&root.local)?;
    fs::create_dir_all(&root.local).with_context(|| format!("cannot make {}", root.local.display()))?;
    let top = open_directory(&root.local)?;
    let options = UnpackOptions { contents_only: root.is_contents_only(), ..UnpackOptions::default() };

    let (reader, writer) = io::pipe()?;
    let mut writer = pipe::Sender::from_owned_fd(writer.into())?;
    let unpacking =
        spawn_blocking(move || ptyard_tree::unpack(&mut BufReader::with_capacity(BUFFER_SIZE, reader), &top, &options));

    let receive = async move {
        while let Some(piece) = archive.body.try_next().await? {
            progress.inc(piece.len() as u64);
            // The thread has stopped reading, and its result says why.
            if writer.write_all(&piece).await.is_err() {
                break;
            }
        }
        Ok::<_, ptyard_client::Error>(())
    };
    let received = stop.run_until_cancelled(receive).await;

    match (unpacking.await?, received) {
        (Ok(unpacked), _) => Ok(unpacked),
        (Err(_), Some(Err(error))) => Err(error.into()),
        (Err(error), _) => Err(anyhow!(error)),
    }
}

fn open_directory(path: &Path) -> Result<Dir> {
    let directory = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Dir::from_std_file(directory))
}
