//! The calls of [`Files`] on a whole tree. `exclude` is globs for the names to leave out.

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use http::Method;
use ptyard_protocol::files::{FileEvent, FileQuery, Listing, Op, SearchQuery, SearchResult, TreeQuery, Unpacked};
use ptyard_protocol::header;

use crate::body;
use crate::error::{Error, Result};
use crate::files::{CallQuery, Files};

/// The longest line of a watch. It fits the longest path with every byte escaped.
const MAX_EVENT: usize = 1024 * 1024;

/// A tar archive as it arrives. If it breaks off, the stream ends in an error.
pub struct Archive {
    /// How many bytes of files to expect.
    pub size: u64,
    pub body: BoxStream<'static, Result<Bytes>>,
}

impl Files {
    /// One page of all that a directory holds, from what follows `after`.
    pub async fn list_tree(&self, path: &str, after: Option<String>, exclude: &[&str]) -> Result<Listing> {
        let mut query = tree_query(Op::List, exclude);
        query.file = FileQuery { after, recursive: true, ..query.file };
        body::read_json(self.send_tree_call(Method::GET, path, query, body::empty()).await?).await
    }

    /// With an empty `exclude`, `.git` is left out.
    pub async fn search(&self, path: &str, search: SearchQuery, exclude: &[&str]) -> Result<SearchResult> {
        let query = CallQuery { search, ..tree_query(Op::Search, exclude) };
        body::read_json(self.send_tree_call(Method::GET, path, query, body::empty()).await?).await
    }

    /// The changes in a directory, from `Ready` to `Ended`. It does not reconnect: a broken connection is an error.
    pub async fn watch(
        &self,
        path: &str,
        recursive: bool,
        exclude: &[&str],
    ) -> Result<BoxStream<'static, Result<FileEvent>>> {
        let mut query = tree_query(Op::Watch, exclude);
        query.file.recursive = recursive;
        let response = self.send_tree_call(Method::GET, path, query, body::empty()).await?;

        let events = body::into_lines(response, MAX_EVENT).map_err(Error::transport).try_filter_map(async |line| {
            line.strip_prefix("data: ").map(serde_json::from_str).transpose().map_err(Error::transport)
        });
        Ok(events.boxed())
    }

    /// A directory's contents, or one file. With `partial`, what cannot be read is left out and named in the archive.
    pub async fn download_archive(&self, path: &str, exclude: &[&str], partial: bool) -> Result<Archive> {
        let mut query = tree_query(Op::Archive, exclude);
        query.tree.partial = partial;
        let response = self.send_tree_call(Method::GET, path, query, body::empty()).await?;

        let size = body::header_text(&response, header::SIZE).parse().unwrap_or(0);
        Ok(Archive { size, body: body::into_stream(response) })
    }

    /// Unpacks a tar archive into a directory, which is made if need be.
    pub async fn upload_archive(
        &self,
        path: &str,
        pieces: impl Stream<Item = std::io::Result<Bytes>> + Send + 'static,
    ) -> Result<Unpacked> {
        let query = tree_query(Op::Archive, &[]);
        body::read_json(self.send_tree_call(Method::PUT, path, query, body::stream(pieces)).await?).await
    }

    async fn send_tree_call(
        &self,
        method: Method,
        path: &str,
        query: CallQuery,
        content: body::Body,
    ) -> Result<body::Response> {
        self.require_trees().await?;
        self.send(self.request(method, path, query, content).await?).await
    }
}

fn tree_query(op: Op, exclude: &[&str]) -> CallQuery {
    let exclude = (!exclude.is_empty()).then(|| exclude.join(","));
    CallQuery { tree: TreeQuery { exclude, ..TreeQuery::default() }, ..op.into() }
}
