//! Copies the listed items one by one, in an order that is safe in both directions.

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use indicatif::ProgressBar;
use ptyard_client::Files;
use ptyard_protocol::files::{Kind, Unpacked};
use ptyard_tree::note_skipped;

use super::item::Item;
use super::{download, upload};

/// The most files or links that are copied at once.
const PARALLEL: usize = 8;

#[derive(Clone, Copy)]
pub enum Direction {
    Upload,
    Download,
}

pub struct Transfer {
    pub files: Files,
    pub direction: Direction,
    /// A directory comes before what it holds.
    pub items: Vec<Item>,
}

impl Transfer {
    fn items_of(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Item> {
        self.items.iter().filter(move |item| item.kind == kind)
    }

    fn summary(&self) -> Unpacked {
        let mut skipped = Vec::new();
        for item in self.items_of(Kind::Other) {
            note_skipped(&mut skipped, &item.local, "it is a pipe, socket or device, or its name is not UTF-8");
        }

        let bytes = self.items_of(Kind::File).map(|item| item.size).fold(0, u64::saturating_add);
        Unpacked { files: self.items_of(Kind::File).count() as u64, bytes, skipped }
    }

    pub async fn run(&self, progress: &ProgressBar) -> Result<Unpacked> {
        let summary = self.summary();
        progress.set_length(summary.bytes);

        for directory in self.items_of(Kind::Directory) {
            self.create(directory, progress).await?;
        }

        // Links come after files, so that nothing is written through a link of this copy.
        self.create_all(Kind::File, progress).await?;
        self.create_all(Kind::Symlink, progress).await?;

        // A directory gets its mode last, since that may forbid writing to it.
        for directory in self.items_of(Kind::Directory).rev() {
            if !directory.is_contents_only() {
                self.set_directory_mode(directory).await?;
            }
        }
        // A file that the kernel makes up has no size until it has been read.
        Ok(Unpacked { bytes: progress.position(), ..summary })
    }

    async fn create_all(&self, kind: Kind, progress: &ProgressBar) -> Result<()> {
        let copies = self.items_of(kind).map(|item| self.create(item, progress));
        futures::stream::iter(copies).buffer_unordered(PARALLEL).try_collect().await
    }

    async fn create(&self, item: &Item, progress: &ProgressBar) -> Result<()> {
        let result = match self.direction {
            Direction::Upload => upload::create(&self.files, item, progress).await,
            Direction::Download => download::create(&self.files, item, progress).await,
        };
        result.with_context(|| self.failure(item))
    }

    async fn set_directory_mode(&self, directory: &Item) -> Result<()> {
        let result = match self.direction {
            Direction::Upload => upload::set_directory_mode(&self.files, directory).await,
            Direction::Download => download::set_directory_mode(directory),
        };
        result.with_context(|| self.failure(directory))
    }

    fn failure(&self, item: &Item) -> String {
        match self.direction {
            Direction::Upload => format!("cannot copy {}", item.local.display()),
            Direction::Download => format!("cannot copy {}", item.remote),
        }
    }
}
