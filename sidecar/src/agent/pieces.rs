//! JSON on its way to one client, in small pieces. Its large parts stay on the volume, or in memory that all clients
//! share, so that no number of slow clients multiplies a message.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures::Stream;
use ptyard_records::history::excerpt::{self, Part};

use crate::disk;

const PIECE: usize = 64 * 1024;

pub struct Pieces {
    sources: VecDeque<Source>,
    /// Kept open, so that an entry is still sent whole if its segment is dropped meanwhile.
    segment: Option<OpenSegment>,
}

enum Source {
    Memory(Bytes),
    Volume { segment: PathBuf, bytes: Range<u64> },
}

struct OpenSegment {
    path: PathBuf,
    file: File,
}

impl Pieces {
    pub fn of(parts: impl IntoIterator<Item = Bytes>) -> Self {
        Self { sources: parts.into_iter().map(Source::Memory).collect(), segment: None }
    }

    /// `json` may refer to excerpts of the history in `folder`.
    pub fn with_excerpts(json: String, folder: &Path) -> Self {
        let parts = excerpt::split(&json);
        let json = Bytes::from(json);
        let source = |part| match part {
            Part::Literal(range) => Source::Memory(json.slice(range)),
            Part::Excerpt(excerpt) => Source::Volume { segment: excerpt.path(folder), bytes: excerpt.bytes },
        };
        Self { sources: parts.into_iter().map(source).collect(), segment: None }
    }

    /// All of it, where it is one text in memory.
    pub fn whole(&self) -> Option<Bytes> {
        match self.sources.front() {
            Some(Source::Memory(bytes)) if self.sources.len() == 1 => Some(bytes.clone()),
            _ => None,
        }
    }

    pub fn is_done(&self) -> bool {
        self.sources.is_empty()
    }

    pub async fn next(&mut self) -> io::Result<Option<Bytes>> {
        match self.sources.pop_front() {
            None => Ok(None),
            Some(Source::Memory(mut bytes)) => {
                if bytes.len() > PIECE {
                    self.sources.push_front(Source::Memory(bytes.split_off(PIECE)));
                }
                Ok(Some(bytes))
            }
            Some(Source::Volume { segment, bytes }) => {
                let end = bytes.end.min(bytes.start + PIECE as u64);
                if end < bytes.end {
                    self.sources.push_front(Source::Volume { segment: segment.clone(), bytes: end..bytes.end });
                }
                self.read(segment, bytes.start..end).await.map(Some)
            }
        }
    }

    async fn read(&mut self, path: PathBuf, bytes: Range<u64>) -> io::Result<Bytes> {
        let open = self.segment.take().filter(|segment| segment.path == path);
        let read = move || {
            let segment = match open {
                Some(segment) => segment,
                None => OpenSegment { file: File::open(&path)?, path },
            };
            let mut piece = vec![0; (bytes.end - bytes.start) as usize];
            segment.file.read_exact_at(&mut piece, bytes.start)?;
            io::Result::Ok((segment, piece))
        };

        let (segment, piece) = disk::run(read).await?;
        self.segment = Some(segment);
        Ok(piece.into())
    }

    pub fn into_stream(self) -> impl Stream<Item = io::Result<Bytes>> + Send {
        futures::stream::try_unfold(
            self,
            |mut pieces| async move { Ok(pieces.next().await?.map(|piece| (piece, pieces))) },
        )
    }
}
