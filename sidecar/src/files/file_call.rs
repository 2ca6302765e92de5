//! A file call's request, and the operations on one file or directory. Every method blocks.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use ::http::{Method, StatusCode};
use bytes::Bytes;
use cap_std::fs::{Dir, File};
use ptyard_protocol::files::{FileQuery, Kind, Op, TreeQuery};
use ptyard_protocol::{ApiError, header};

use super::archive::Source;
use super::draft::Draft;
use super::metadata::{self, PERMISSION_BITS};
use super::preconditions::Preconditions;
use super::resolved_path::{LastLink, ResolvedPath};
use super::root::{IfExists, IfNotEmpty, OpenFile, Root};
use super::upload::{PIECE, Target};
use super::{range, tree};
use crate::disk::{DroppedOffThread, blocking};
use crate::http::{self, Body, Reply, Request};

/// A request without its body, in a form that can go to a disk thread.
pub struct FileCall {
    root: Arc<Root>,
    path: String,
    method: Method,
    query: FileQuery,
    mode: Option<u32>,
    preconditions: Preconditions,
    range: Option<String>,
}

impl FileCall {
    pub fn new(root: Arc<Root>, path: String, request: &Request) -> Result<Self, ApiError> {
        let query: FileQuery = http::query(request)?;
        let mode = query.mode.as_deref().map(parse_mode).transpose()?;

        let header = |name| http::header(request, name).map(String::from);
        let preconditions = Preconditions { if_match: header("if-match"), if_none_match: header("if-none-match") };
        Ok(Self { root, path, method: request.method().clone(), query, mode, preconditions, range: header("range") })
    }

    pub fn op(&self) -> Option<Op> {
        self.query.op
    }

    pub fn is_recursive(&self) -> bool {
        self.query.recursive
    }

    /// Does what needs neither a body nor a thread of its own.
    pub fn perform(&self, tree_query: &TreeQuery) -> Reply {
        let path = self.root.resolve(&self.path, self.last_link())?;
        match (&self.method, self.query.op) {
            (&Method::GET | &Method::HEAD, None) => match self.root.stat(&path)?.kind {
                Kind::Directory => self.list(&path, tree_query),
                _ => self.read(&path),
            },
            (&Method::GET | &Method::HEAD, Some(Op::List)) => self.list(&path, tree_query),
            (&Method::GET | &Method::HEAD, Some(Op::Read)) => self.read(&path),
            (&Method::GET | &Method::HEAD, Some(Op::Stat)) => self.stat(&path),
            (&Method::POST, Some(Op::Mkdir)) => self.mkdir(&path),
            (&Method::POST, Some(Op::Symlink)) => self.symlink(&path),
            (&Method::POST, Some(Op::Move)) => self.rename(&path),
            (&Method::DELETE, None) => self.delete(&path),
            _ => Err(ApiError::bad_request(
                "op is read, stat, list, archive, search or watch with GET, and mkdir, move or symlink with POST",
            )),
        }
    }

    /// A call about an entry means the link itself. A call about contents means its target.
    fn last_link(&self) -> LastLink {
        let is_about_entry = matches!(self.query.op, Some(Op::Stat | Op::Move | Op::Symlink));
        if is_about_entry || self.method == Method::DELETE { LastLink::Keep } else { LastLink::Follow }
    }

    fn destination(&self) -> Result<&str, ApiError> {
        self.query.to.as_deref().ok_or_else(|| ApiError::bad_request("this operation needs the parameter to"))
    }

    fn if_exists(&self) -> IfExists {
        if self.query.overwrite { IfExists::Overwrite } else { IfExists::Fail }
    }

    fn stat(&self, path: &ResolvedPath) -> Reply {
        http::json(&self.root.stat(path)?)
    }

    fn list(&self, path: &ResolvedPath, tree_query: &TreeQuery) -> Reply {
        let after = self.query.after.as_deref().unwrap_or_default();
        let exclude = tree::exclude(tree_query.exclude.as_deref())?;
        if self.query.recursive {
            return http::json(&tree::list(self.root.open_directory(path)?, exclude, after)?);
        }
        http::json(&self.root.list(path, after, &exclude)?)
    }

    fn mkdir(&self, path: &ResolvedPath) -> Reply {
        self.root.mkdir(path, self.mode)?;
        self.stat(path)
    }

    fn symlink(&self, path: &ResolvedPath) -> Reply {
        self.root.symlink(path, self.destination()?, self.if_exists())?;
        self.stat(path)
    }

    fn rename(&self, path: &ResolvedPath) -> Reply {
        let destination = self.root.resolve(self.destination()?, LastLink::Keep)?;
        self.root.rename(path, &destination, self.if_exists(), &self.preconditions)?;
        self.stat(&destination)
    }

    fn delete(&self, path: &ResolvedPath) -> Reply {
        let entry = self.root.stat(path)?;
        let if_not_empty = if self.query.recursive { IfNotEmpty::DeleteAll } else { IfNotEmpty::Fail };
        self.root.delete(path, if_not_empty, &self.preconditions)?;
        http::json(&entry)
    }

    fn read(&self, path: &ResolvedPath) -> Reply {
        let OpenFile { mut file, metadata } = self.root.open_file(path)?;
        // On a read, `If-None-Match` asks for a 304, which this API does not give.
        let preconditions = Preconditions { if_match: self.preconditions.if_match.clone(), if_none_match: None };
        preconditions.check(path, Some(&metadata))?;

        if self.root.is_generated(path) {
            return Ok(http::response(http::BINARY, download(file.take(u64::MAX))));
        }

        let size = metadata.len();
        let part = match &self.range {
            Some(header) => range::parse(header, size)?,
            None => 0..size,
        };
        let length = part.end - part.start;
        file.seek(SeekFrom::Start(part.start)).map_err(|error| path.error(error))?;

        let mut response = http::response(http::BINARY, download(file.take(length)));
        let mut headers = vec![
            ("content-length", length.to_string()),
            ("accept-ranges", "bytes".into()),
            ("etag", metadata::etag(&metadata)),
            (header::MODE, metadata::mode(&metadata)),
        ];
        if self.range.is_some() {
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
            headers.push(("content-range", format!("bytes {}-{}/{size}", part.start, part.end - 1)));
        }
        http::with_headers(response, headers)
    }

    pub fn upload_target(self, in_place: bool) -> Result<Target, ApiError> {
        if !in_place {
            return Draft::begin(self.root, &self.path, self.preconditions, self.mode).map(Target::Draft);
        }

        let path = self.root.resolve(&self.path, LastLink::Follow)?;
        let file = self.root.open_emptied(&path, &self.preconditions, self.mode)?;
        Ok(Target::InPlace { root: self.root, path, file })
    }

    pub fn open_directory(&self) -> Result<Dir, ApiError> {
        self.root.open_directory(&self.root.resolve(&self.path, LastLink::Follow)?)
    }

    pub fn make_directory(&self) -> Result<Dir, ApiError> {
        self.root.mkdir(&self.root.resolve(&self.path, LastLink::Follow)?, None)?;
        self.open_directory()
    }

    pub fn archive_source(&self) -> Result<Source, ApiError> {
        let path = self.root.resolve(&self.path, LastLink::Follow)?;
        if self.root.stat(&path)?.kind == Kind::Directory {
            return self.root.open_directory(&path).map(Source::Directory);
        }
        Ok(Source::File { file: self.root.open_file(&path)?.file.into_std(), name: path.name().into() })
    }
}

fn download(part: io::Take<File>) -> Body {
    let pieces = futures::stream::try_unfold(DroppedOffThread::new(part), |mut part| {
        blocking(move || {
            let mut piece = Vec::with_capacity(part.limit().min(PIECE as u64) as usize);
            part.by_ref().take(PIECE as u64).read_to_end(&mut piece)?;
            Ok((!piece.is_empty()).then_some((Bytes::from(piece), part)))
        })
    });
    http::stream(pieces)
}

fn parse_mode(text: &str) -> Result<u32, ApiError> {
    match u32::from_str_radix(text, 8) {
        Ok(mode) if mode <= PERMISSION_BITS => Ok(mode),
        _ => Err(ApiError::bad_request(format!("mode {text:?} is not octal permission bits, such as 0644"))),
    }
}
