//! The files of one workspace. `file_trees` adds the calls on whole trees.

use std::ops::Range;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use futures::Stream;
use futures::stream::BoxStream;
use http::{HeaderValue, Method, header};
use ptyard_protocol::attach::Ticket;
use ptyard_protocol::error::reason;
use ptyard_protocol::files::{Entry, FileQuery, FileTicketQuery, Listing, Op, Root, SearchQuery, TreeQuery};
use ptyard_protocol::routes::{Operation, Target};
use ptyard_protocol::{ApiError, layout};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use crate::body::{self, Body, Request, Response};
use crate::endpoint::Endpoint;
use crate::error::{Error, Result};
use crate::file_path::FilePath;

/// No workspace has this file, so asking for its archive costs nothing.
const ABSENT: &str = ".ptyard-absent";

/// A handle on a workspace's files. Paths are relative to `/workspace`, or absolute and within it, unless the handle
/// comes from [`Files::anywhere`].
#[derive(Clone)]
pub struct Files {
    endpoint: Endpoint,
    reaches_anywhere: bool,
    has_trees: Arc<OnceCell<()>>,
}

pub struct Download {
    /// For [`WriteOptions::if_match`].
    pub etag: String,
    pub body: BoxStream<'static, Result<Bytes>>,
}

#[derive(Debug, Clone, Default)]
pub struct WriteOptions {
    /// Permission bits. Default: those of the file that is replaced, or the usual ones.
    pub mode: Option<u32>,
    /// Write only if the file still has this ETag.
    pub if_match: Option<String>,
}

/// All that a file call's query can hold.
#[derive(Default, Serialize)]
pub(crate) struct CallQuery {
    #[serde(flatten)]
    pub file: FileQuery,
    #[serde(flatten)]
    pub tree: TreeQuery,
    #[serde(flatten)]
    pub search: SearchQuery,
}

impl From<FileQuery> for CallQuery {
    fn from(file: FileQuery) -> Self {
        Self { file, ..Self::default() }
    }
}

impl From<Op> for CallQuery {
    fn from(op: Op) -> Self {
        query_for(op).into()
    }
}

impl Files {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, reaches_anywhere: false, has_trees: Arc::default() }
    }

    /// A handle that also takes `~/x` and any absolute path. Those need `create` on `shells/exec`.
    pub fn anywhere(self) -> Self {
        Self { reaches_anywhere: true, ..self }
    }

    /// A symbolic link is described, not followed.
    pub async fn stat(&self, path: &str) -> Result<Entry> {
        self.call(Method::GET, path, query_for(Op::Stat)).await
    }

    /// One page, from the name after `after`.
    pub async fn list(&self, path: &str, after: Option<String>) -> Result<Listing> {
        self.call(Method::GET, path, FileQuery { after, ..query_for(Op::List) }).await
    }

    /// A `range` must not be empty.
    pub async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Download> {
        let mut request = self.request(Method::GET, path, Op::Read.into(), body::empty()).await?;
        if let Some(range) = range {
            let last_byte = range.end.saturating_sub(1);
            request.headers_mut().insert(header::RANGE, header_value(format!("bytes={}-{last_byte}", range.start))?);
        }

        let response = self.send(request).await?;
        let etag = body::header_text(&response, header::ETAG.as_str()).to_owned();
        Ok(Download { etag, body: body::into_stream(response) })
    }

    /// Replaces the file in one step, and makes missing directories.
    pub async fn write(&self, path: &str, content: impl Into<Bytes>, options: WriteOptions) -> Result<Entry> {
        self.put(path, body::full(content), options, TreeQuery::default()).await
    }

    /// The same from a stream. If that fails, the file stays as it was.
    pub async fn upload(
        &self,
        path: &str,
        pieces: impl Stream<Item = std::io::Result<Bytes>> + Send + 'static,
        options: WriteOptions,
    ) -> Result<Entry> {
        self.put(path, body::stream(pieces), options, TreeQuery::default()).await
    }

    /// The same, and it gives the file a time.
    pub async fn upload_dated(
        &self,
        path: &str,
        pieces: impl Stream<Item = std::io::Result<Bytes>> + Send + 'static,
        options: WriteOptions,
        modified: SystemTime,
    ) -> Result<Entry> {
        self.require_trees().await?;
        let modified_ms = Some(modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64);
        self.put(path, body::stream(pieces), options, TreeQuery { modified_ms, ..TreeQuery::default() }).await
    }

    /// Writes into the file that is there, so that its other hard links change too. It is not atomic.
    pub async fn write_in_place(&self, path: &str, content: impl Into<Bytes>, options: WriteOptions) -> Result<Entry> {
        self.require_trees().await?;
        self.put(path, body::full(content), options, TreeQuery { in_place: true, ..TreeQuery::default() }).await
    }

    /// Makes a directory and its parents.
    pub async fn mkdir(&self, path: &str, mode: Option<u32>) -> Result<Entry> {
        let query = FileQuery { mode: mode.map(octal), ..query_for(Op::Mkdir) };
        self.call(Method::POST, path, query).await
    }

    pub async fn rename(&self, from: &str, to: &str, overwrite: bool) -> Result<Entry> {
        let mut source = self.locate(from)?;
        let destination = if !self.reaches_anywhere {
            to.into()
        } else if FilePath::anywhere(to).root == source.root {
            FilePath::anywhere(to).relative()
        } else {
            source = FilePath::in_file_system(from);
            FilePath::in_file_system(to).relative()
        };

        let query = FileQuery { to: Some(destination), overwrite, ..query_for(Op::Move) };
        let request = self.request_at(Method::POST, source, query.into(), body::empty()).await?;
        body::read_json(self.send(request).await?).await
    }

    /// Makes a link at `path` that points at `target`.
    pub async fn symlink(&self, path: &str, target: &str, overwrite: bool) -> Result<Entry> {
        let query = FileQuery { to: Some(target.into()), overwrite, ..query_for(Op::Symlink) };
        self.call(Method::POST, path, query).await
    }

    /// A directory that is not empty needs `recursive`.
    pub async fn delete(&self, path: &str, recursive: bool) -> Result<Entry> {
        self.call(Method::DELETE, path, FileQuery { recursive, ..FileQuery::default() }).await
    }

    /// A ticket with which a browser can call this one path, by any of `GET`, `PUT` and `DELETE`.
    pub async fn ticket(&self, path: &str, methods: &[Method]) -> Result<Ticket> {
        let path = self.locate(path)?;
        let methods = methods.iter().map(Method::as_str).collect::<Vec<_>>().join(",");
        let relative = format!("./{}", path.relative());
        let query = FileTicketQuery { root: Some(path.root), path: Some(relative), methods: Some(methods) };
        self.endpoint.get_json(Operation::FileTicket, &query).await
    }

    /// Fails with the reason `RestartNeeded` unless the workspace has other roots and calls on whole trees.
    ///
    /// The first release would ignore a root, and write to `/workspace`. It does refuse an `op` that it does not know.
    pub async fn require_trees(&self) -> Result<()> {
        let probe = async || {
            let query = CallQuery::from(Op::Archive);
            let request = self.endpoint.request(Method::GET, Target::file([ABSENT]), &query, body::empty())?;
            match self.send(request).await {
                Ok(_) => Ok(()),
                Err(Error::Api(error)) if error.code == 404 && error.message.contains(ABSENT) => Ok(()),
                Err(error) if error.code() == Some(400) => {
                    let message =
                        "ptyard in this cluster is of an earlier release; upgrade it, and restart the workspace";
                    Err(ApiError::new(409, reason::RESTART_NEEDED, message).into())
                }
                Err(error) => Err(error),
            }
        };
        self.has_trees.get_or_try_init(probe).await.copied()
    }

    async fn put(&self, path: &str, content: Body, options: WriteOptions, tree: TreeQuery) -> Result<Entry> {
        let file = FileQuery { mode: options.mode.map(octal), ..FileQuery::default() };
        let mut request = self.request(Method::PUT, path, CallQuery { tree, ..file.into() }, content).await?;
        if let Some(etag) = options.if_match {
            request.headers_mut().insert(header::IF_MATCH, header_value(etag)?);
        }
        body::read_json(self.send(request).await?).await
    }

    /// A call with no body, and JSON for an answer.
    async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, query: FileQuery) -> Result<T> {
        let request = self.request(method, path, query.into(), body::empty()).await?;
        body::read_json(self.send(request).await?).await
    }

    pub(crate) async fn request(&self, method: Method, path: &str, query: CallQuery, content: Body) -> Result<Request> {
        self.request_at(method, self.locate(path)?, query, content).await
    }

    async fn request_at(
        &self,
        method: Method,
        path: FilePath<'_>,
        mut query: CallQuery,
        content: Body,
    ) -> Result<Request> {
        if path.root != Root::Workspace {
            self.require_trees().await?;
            query.tree.root = Some(path.root);
        }
        self.endpoint.request(method, Target::file(path.segments), &query, content)
    }

    pub(crate) async fn send(&self, request: Request) -> Result<Response> {
        self.endpoint.send(request).await
    }

    fn locate<'a>(&self, path: &'a str) -> Result<FilePath<'a>> {
        if self.reaches_anywhere {
            return Ok(FilePath::anywhere(path));
        }
        let outside = || ApiError::bad_request(format!("{path:?} is not inside {}", layout::WORKSPACE)).into();
        FilePath::in_workspace(path).ok_or_else(outside)
    }
}

fn query_for(op: Op) -> FileQuery {
    FileQuery { op: Some(op), ..FileQuery::default() }
}

fn octal(mode: u32) -> String {
    format!("{:04o}", mode & 0o777)
}

fn header_value(text: String) -> Result<HeaderValue> {
    HeaderValue::try_from(text).map_err(Error::transport)
}
