//! From a path as people write it to a root and the segments under it. No I/O.
//!
//! The gateway refuses `.` and `..` in a route, so they are resolved here.

use ptyard_protocol::files::Root;
use ptyard_protocol::layout;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FilePath<'a> {
    pub root: Root,
    pub segments: Vec<&'a str>,
}

impl<'a> FilePath<'a> {
    /// A path that is relative to `/workspace`, or absolute and within it.
    pub fn in_workspace(path: &'a str) -> Option<Self> {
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
        Some(Self { root: Root::Workspace, segments })
    }

    /// Any path, in the narrowest root that holds it. `~` is the home directory.
    pub fn anywhere(path: &'a str) -> Self {
        let absolute = Self::in_file_system(path);
        for root in [Root::Workspace, Root::Home] {
            let location = Self::in_file_system(root.location()).segments;
            if let Some(rest) = absolute.segments.strip_prefix(location.as_slice()) {
                return Self { root, segments: rest.to_vec() };
            }
        }
        absolute
    }

    /// The same, but always in the root `fs`.
    pub fn in_file_system(path: &'a str) -> Self {
        let (start, rest) = match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => (layout::HOME, rest),
            _ if path.starts_with('/') => ("", path),
            _ => (layout::WORKSPACE, path),
        };

        let mut segments = Vec::new();
        for segment in start.split('/').chain(rest.split('/')) {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop()),
                name => segments.push(name),
            }
        }
        Self { root: Root::Fs, segments }
    }

    pub fn relative(&self) -> String {
        self.segments.join("/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_in_the_narrowest_root() {
        let cases = [
            ("a b/./c/../d", Root::Workspace, "a b/d"),
            ("", Root::Workspace, ""),
            ("/workspace/", Root::Workspace, ""),
            ("./~/a", Root::Workspace, "~/a"),
            ("~ann", Root::Workspace, "~ann"),
            ("~", Root::Home, ""),
            ("~/.bashrc", Root::Home, ".bashrc"),
            ("/home/workspace/a", Root::Home, "a"),
            ("~/..", Root::Fs, "home"),
            ("../../tmp", Root::Fs, "tmp"),
            ("/workspaces/a", Root::Fs, "workspaces/a"),
        ];

        for (path, root, relative) in cases {
            let found = FilePath::anywhere(path);
            assert_eq!((found.root, found.relative().as_str()), (root, relative), "for {path}");
        }
    }

    #[test]
    fn a_path_that_must_be_in_the_workspace_is_taken_as_it_always_was() {
        assert_eq!(FilePath::in_workspace("/workspace/a/../~").unwrap().relative(), "~");
        assert_eq!(FilePath::in_workspace("~/a").unwrap().relative(), "~/a");
        for path in ["../a", "/workspaces/a", "/etc"] {
            assert_eq!(FilePath::in_workspace(path), None, "for {path}");
        }
    }
}
