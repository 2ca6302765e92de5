//! The files of one workspace. Paths are relative to `/workspace`, or absolute and within it.

use std::ops::Range;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, TryStreamExt};
use http::{HeaderName, Method, header};
use http_body_util::{BodyExt, StreamBody};
use ptyard_protocol::files::{Entry, FileQuery, Listing, Op};
use ptyard_protocol::{ApiError, layout};

use crate::transport::{self, Endpoint, Request, decode, escape, full};
use crate::{Body, Error, Result};

#[derive(Clone)]
pub struct Files(pub(crate) Endpoint);

pub struct Download {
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

fn route(path: &str) -> Result<String> {
    let outside = || ApiError::bad_request(format!("{path:?} is not inside {}", layout::WORKSPACE));
    let within = path.strip_prefix(layout::WORKSPACE).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let relative = if path.starts_with('/') { within.ok_or_else(outside)? } else { path };
    let mut parts = Vec::new();
    for part in relative.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." {
            parts.pop().ok_or_else(outside)?;
        } else {
            parts.push(format!("/{}", escape(part)));
        }
    }
    Ok(format!("proxy/files{}", parts.concat()))
}

fn with_header(mut request: Request, name: HeaderName, value: Option<String>) -> Result<Request> {
    let value = value.map(http::HeaderValue::try_from).transpose().map_err(Error::transport)?;
    request.headers_mut().extend(value.map(|value| (name, value)));
    Ok(request)
}

fn op(op: Op) -> FileQuery {
    FileQuery { op: Some(op), ..FileQuery::default() }
}

fn octal(mode: Option<u32>) -> Option<String> {
    mode.map(|mode| format!("{:04o}", mode & 0o777))
}

impl Files {
    async fn call<T: serde::de::DeserializeOwned>(&self, method: Method, path: &str, query: FileQuery) -> Result<T> {
        decode(self.0.send(self.0.request(method, &route(path)?, &query, full(""))?).await?).await
    }

    /// A symbolic link is described, not followed.
    pub async fn stat(&self, path: &str) -> Result<Entry> {
        self.call(Method::GET, path, op(Op::Stat)).await
    }

    /// One page, from the name after `after`.
    pub async fn list(&self, path: &str, after: Option<String>) -> Result<Listing> {
        self.call(Method::GET, path, FileQuery { after, ..op(Op::List) }).await
    }

    /// A `range` must not be empty.
    pub async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Download> {
        let request = self.0.request(Method::GET, &route(path)?, &op(Op::Read), full(""))?;
        let range = range.map(|range| format!("bytes={}-{}", range.start, range.end.saturating_sub(1)));
        let response = self.0.send(with_header(request, header::RANGE, range)?).await?;
        Ok(Download {
            etag: transport::header(&response, "etag").unwrap_or_default(),
            body: Box::pin(transport::pieces(response)),
        })
    }

    async fn put(&self, path: &str, body: Body, options: WriteOptions) -> Result<Entry> {
        let query = FileQuery { mode: octal(options.mode), ..FileQuery::default() };
        let request =
            with_header(self.0.request(Method::PUT, &route(path)?, &query, body)?, header::IF_MATCH, options.if_match)?;
        decode(self.0.send(request).await?).await
    }

    /// Replaces the file in one step, and makes missing directories.
    pub async fn write(&self, path: &str, content: impl Into<Bytes>, options: WriteOptions) -> Result<Entry> {
        self.put(path, full(content), options).await
    }

    /// The same from a stream. If that fails, the file stays as it was.
    pub async fn upload(
        &self,
        path: &str,
        pieces: impl Stream<Item = std::io::Result<Bytes>> + Send + 'static,
        options: WriteOptions,
    ) -> Result<Entry> {
        self.put(path, StreamBody::new(pieces.map_ok(hyper::body::Frame::data)).boxed_unsync(), options).await
    }

    /// With its parents.
    pub async fn mkdir(&self, path: &str, mode: Option<u32>) -> Result<Entry> {
        self.call(Method::POST, path, FileQuery { mode: octal(mode), ..op(Op::Mkdir) }).await
    }

    pub async fn rename(&self, from: &str, to: &str, overwrite: bool) -> Result<Entry> {
        self.call(Method::POST, from, FileQuery { to: Some(to.into()), overwrite, ..op(Op::Move) }).await
    }

    pub async fn symlink(&self, path: &str, target: &str, overwrite: bool) -> Result<Entry> {
        self.call(Method::POST, path, FileQuery { to: Some(target.into()), overwrite, ..op(Op::Symlink) }).await
    }

    pub async fn delete(&self, path: &str, recursive: bool) -> Result<Entry> {
        self.call(Method::DELETE, path, FileQuery { recursive, ..FileQuery::default() }).await
    }
}

#[test]
fn paths_become_routes_inside_the_workspace() {
    assert_eq!(route("/workspace/a b/./c/../d?%.txt").unwrap(), "proxy/files/a%20b/d%3F%25.txt");
    assert_eq!([route("").unwrap(), route("/workspace/").unwrap()], ["proxy/files"; 2]);
    assert!(["../a", "/workspaces/a", "/etc"].iter().all(|path| route(path).is_err()));
}
