//! What a file ticket opens: one path of one root, by some methods.
//!
//! `POST` is never among them. It could move the file elsewhere, or put a link to anywhere in its place. An uploaded
//! archive could hold such links too, so the caller refuses those.

use http::Method;
use ptyard_protocol::ApiError;
use ptyard_protocol::files::{FileTicketQuery, Root};
use ptyard_protocol::routes::Target;
use serde::{Deserialize, Serialize};

const GRANTABLE: [Method; 3] = [Method::GET, Method::PUT, Method::DELETE];
/// As the kernel's.
const PATH_BYTES: usize = 4096;

/// Tickets hold its serialized form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileGrant {
    root: Root,
    /// The call's path after the workspace's name.
    tail: String,
    methods: Vec<String>,
}

impl FileGrant {
    pub fn new(query: FileTicketQuery) -> Result<Self, ApiError> {
        // A name that was lost on its way must not stand for everything.
        let Some(path) = query.path.filter(|path| !path.is_empty()) else {
            return Err(ApiError::bad_request("a file ticket needs a path; the root itself is '.'"));
        };
        let segments: Vec<&str> = path.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
        if path.starts_with('/') || path.len() > PATH_BYTES || path.contains('\0') || segments.contains(&"..") {
            return Err(ApiError::bad_request(format!(
                "path must be relative to the root, with no '..' and at most {PATH_BYTES} bytes"
            )));
        }

        let mut methods = Vec::new();
        for name in query.methods.as_deref().unwrap_or("GET").split(',') {
            let name = name.trim().to_ascii_uppercase();
            if !GRANTABLE.iter().any(|method| *method == *name) {
                return Err(ApiError::bad_request("methods must be any of GET, PUT and DELETE, with commas between"));
            }
            if !methods.contains(&name) {
                methods.push(name);
            }
        }

        Ok(Self { root: query.root.unwrap_or_default(), tail: Target::file(segments).tail().into(), methods })
    }

    pub fn methods(&self) -> impl Iterator<Item = Method> {
        GRANTABLE.into_iter().filter(|method| self.methods.iter().any(|name| name == method.as_str()))
    }

    pub fn allows(&self, method: &Method, root: Root, target: &Target) -> bool {
        let method = if method == Method::HEAD { &Method::GET } else { method };
        root == self.root && target.tail() == self.tail && self.methods().any(|granted| granted == method)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grant(path: &str, methods: &str) -> Result<FileGrant, ApiError> {
        FileGrant::new(FileTicketQuery { root: None, path: Some(path.into()), methods: Some(methods.into()) })
    }

    #[test]
    fn a_grant_opens_its_own_path_root_and_methods_only() {
        let grant = grant("./out/a b/", "get, PUT").unwrap();
        let file = Target::file(["out", "a b"]);

        for method in [Method::GET, Method::HEAD, Method::PUT] {
            assert!(grant.allows(&method, Root::Workspace, &file), "for {method}");
        }
        for method in [Method::DELETE, Method::POST] {
            assert!(!grant.allows(&method, Root::Workspace, &file), "for {method}");
        }
        assert!(!grant.allows(&Method::GET, Root::Fs, &file));
        for other in [Target::file(["out"]), Target::file(["out", "a b", "c"]), Target::port(80)] {
            assert!(!grant.allows(&Method::GET, Root::Workspace, &other), "for {other:?}");
        }
    }

    #[test]
    fn a_bad_path_or_method_is_refused() {
        for (path, methods) in [("", "GET"), ("/etc", "GET"), ("a/../b", "GET"), ("a", "POST"), ("a", "")] {
            assert_eq!(grant(path, methods).unwrap_err().code, 400, "for {path} by {methods}");
        }
    }
}
