//! The files of one workspace.

use std::ops::Range;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, TryStreamExt};
use http::{HeaderValue, Method, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use ptyard_protocol::files::{Entry, FileQuery, Listing, Op};
use ptyard_protocol::{ApiError, layout, routes};
use serde::de::DeserializeOwned;

use crate::body::{self, Body, Request};
use crate::endpoint::Endpoint;
use crate::error::{Error, Result};

/// A handle on a workspace's files. Paths are relative to `/workspace`, or absolute and within it.
#[derive(Clone)]
pub struct Files {
    endpoint: Endpoint,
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

impl Files {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint }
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
        let mut request = self.request(Method::GET, path, &query_for(Op::Read), body::empty())?;
        if let Some(range) = range {
            let last_byte = range.end.saturating_sub(1);
            request.headers_mut().insert(header::RANGE, header_value(format!("bytes={}-{last_byte}", range.start))?);
        }

        let response = self.endpoint.send(request).await?;
        let etag = body::header_text(&response, header::ETAG.as_str()).to_owned();
        Ok(Download { etag, body: body::into_stream(response) })
    }

    /// Replaces the file in one step, and makes missing directories.
    pub async fn write(&self, path: &str, content: impl Into<Bytes>, options: WriteOptions) -> Result<Entry> {
        self.put(path, body::full(content), options).await
    }

    /// The same from a stream. If that fails, the file stays as it was.
    pub async fn upload(
        &self,
        path: &str,
        pieces: impl Stream<Item = std::io::Result<Bytes>> + Send + 'static,
        options: WriteOptions,
    ) -> Result<Entry> {
        let content = StreamBody::new(pieces.map_ok(Frame::data)).boxed_unsync();
        self.put(path, content, options).await
    }

    /// Makes a directory and its parents.
    pub async fn mkdir(&self, path: &str, mode: Option<u32>) -> Result<Entry> {
        let query = FileQuery { mode: mode.map(octal), ..query_for(Op::Mkdir) };
        self.call(Method::POST, path, query).await
    }

    pub async fn rename(&self, from: &str, to: &str, overwrite: bool) -> Result<Entry> {
        let query = FileQuery { to: Some(to.into()), overwrite, ..query_for(Op::Move) };
        self.call(Method::POST, from, query).await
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

    async fn put(&self, path: &str, content: Body, options: WriteOptions) -> Result<Entry> {
        let query = FileQuery { mode: options.mode.map(octal), ..FileQuery::default() };
        let mut request = self.request(Method::PUT, path, &query, content)?;
        if let Some(etag) = options.if_match {
            request.headers_mut().insert(header::IF_MATCH, header_value(etag)?);
        }

        let response = self.endpoint.send(request).await?;
        body::read_json(response).await
    }

    /// A call with no body, and JSON for an answer.
    async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, query: FileQuery) -> Result<T> {
        let request = self.request(method, path, &query, body::empty())?;
        let response = self.endpoint.send(request).await?;
        body::read_json(response).await
    }

    fn request(&self, method: Method, path: &str, query: &FileQuery, content: Body) -> Result<Request> {
        self.endpoint.request(method, route_to(path)?, query, content)
    }
}

fn route_to(path: &str) -> Result<routes::Target> {
    match segments_in_workspace(path) {
        Some(segments) => Ok(routes::Target::file(segments)),
        None => Err(ApiError::bad_request(format!("{path:?} is not inside {}", layout::WORKSPACE)).into()),
    }
}

/// A path's segments under `/workspace`. The gateway refuses `.` and `..` in a route, so they are resolved here.
fn segments_in_workspace(path: &str) -> Option<Vec<&str>> {
    let relative = match path.strip_prefix(layout::WORKSPACE) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => rest,
        _ if path.starts_with('/') => return None,
        _ => path,
    };

    let mut segments = Vec::new();
    for segment in relative.split('/') {
        match segment {
            "" | "." => {}
            ".." => {
                segments.pop()?;
            }
            name => segments.push(name),
        }
    }
    Some(segments)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_become_routes_inside_the_workspace() {
        assert_eq!(route_to("/workspace/a b/./c/../d?%.txt").unwrap().tail(), "proxy/files/a%20b/d%3F%25.txt");
        assert_eq!(route_to("").unwrap().tail(), "proxy/files");
        assert_eq!(route_to("/workspace/").unwrap().tail(), "proxy/files");
    }

    #[test]
    fn a_path_outside_the_workspace_is_refused() {
        for path in ["../a", "/workspaces/a", "/etc"] {
            assert!(route_to(path).is_err(), "{path}");
        }
    }
}
