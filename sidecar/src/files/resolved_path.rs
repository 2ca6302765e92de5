//! From the path that a caller gives to one that is known to lie in its root.

use std::ffi::OsStr;
use std::fmt;
use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use ptyard_protocol::ApiError;

use super::error;
use crate::descriptors;

/// Symbolic links in one path.
const LINK_HOPS: usize = 40;

/// What a path means if its last part is a symbolic link.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LastLink {
    /// What the link points at.
    Follow,
    /// The link itself.
    Keep,
}

/// A path relative to its root, with no symbolic link in it except perhaps the last part.
///
/// It is displayed in quotes, for error messages.
#[derive(Debug, Clone)]
pub struct ResolvedPath(PathBuf);

impl ResolvedPath {
    /// Resolves a path that is relative to `root`, or absolute and within its `location`.
    ///
    /// `root` alone would confine every access, but it also refuses absolute links that stay inside, which are common.
    /// It remains the guard against a link that is swapped in after this has looked.
    pub fn new(root: &Dir, location: &Path, path: &str, last_link: LastLink) -> Result<Self, ApiError> {
        let outside = || ApiError::forbidden(format!("{path:?} leads outside {}", location.display()));

        let mut resolved = PathBuf::new();
        let mut remaining = relative_to(location, Path::new(path)).ok_or_else(outside)?.to_path_buf();
        let mut hops = 0;
        loop {
            let mut components = remaining.components();
            let Some(component) = components.next() else { return Ok(Self(resolved)) };
            let rest = components.as_path();

            let mut link_target = None;
            if let Component::Normal(name) = component {
                resolved.push(name);
                if last_link == LastLink::Follow || !rest.as_os_str().is_empty() {
                    link_target = match root.read_link_contents(&resolved) {
                        Err(error) if descriptors::is_shortage(&error) => return Err(Self(resolved).error(error)),
                        // Whatever else is wrong with it, the operation itself will say.
                        result => result.ok(),
                    };
                }
            } else if component == Component::ParentDir && !resolved.pop() && location.parent().is_some() {
                return Err(outside());
            }
            let Some(target) = link_target else {
                remaining = rest.to_path_buf();
                continue;
            };

            hops += 1;
            if hops > LINK_HOPS {
                return Err(ApiError::conflict(format!("{path:?} has a loop of symbolic links")));
            }

            // The link's target takes the link's place, and is resolved in turn.
            if target.is_absolute() {
                resolved.clear();
            } else {
                resolved.pop();
            }
            let target = relative_to(location, &target).ok_or_else(outside)?;
            remaining = target.components().chain(rest.components()).collect();
        }
    }

    pub fn is_root(&self) -> bool {
        self.0.as_os_str().is_empty()
    }

    /// The last part, which is empty for the root itself.
    pub fn name(&self) -> &OsStr {
        self.0.file_name().unwrap_or_default()
    }

    pub fn parent(&self) -> Self {
        Self(self.0.parent().map(PathBuf::from).unwrap_or_default())
    }

    /// The entry of this directory that has the given name.
    pub fn child(&self, name: impl AsRef<OsStr>) -> Self {
        Self(self.0.join(name.as_ref()))
    }

    /// Gives an I/O error its HTTP status, and names this path in it.
    pub fn error(&self, cause: io::Error) -> ApiError {
        error::at(self, cause)
    }
}

impl AsRef<Path> for ResolvedPath {
    fn as_ref(&self) -> &Path {
        if self.is_root() { Path::new(".") } else { &self.0 }
    }
}

impl fmt::Display for ResolvedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.as_ref())
    }
}

/// A relative path as it is, and an absolute one only if it lies in `location`.
fn relative_to<'a>(location: &Path, path: &'a Path) -> Option<&'a Path> {
    if path.is_absolute() { path.strip_prefix(location).ok() } else { Some(path) }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_inside_the_workspace_and_never_out_of_it() {
        let folder = tempfile::tempdir().unwrap();
        let location = folder.path().join("workspace");
        std::fs::create_dir_all(location.join("a/b")).unwrap();
        symlink("a/b", location.join("near")).unwrap();
        symlink("..", location.join("a/up")).unwrap();
        symlink(location.join("a"), location.join("far")).unwrap();
        symlink("..", location.join("out")).unwrap();
        symlink("/etc", location.join("etc")).unwrap();
        symlink("loop", location.join("loop")).unwrap();

        let root = Dir::open_ambient_dir(&location, cap_std::ambient_authority()).unwrap();
        let resolve = |path: &str, last_link| match ResolvedPath::new(&root, &location, path, last_link) {
            Ok(resolved) => Ok(resolved.0.display().to_string()),
            Err(error) => Err(error.code),
        };

        assert_eq!(resolve("near/new", LastLink::Follow), Ok("a/b/new".into()));
        assert_eq!(resolve("a/up/far/b", LastLink::Follow), Ok("a/b".into()));
        assert_eq!(resolve(location.join("near").to_str().unwrap(), LastLink::Follow), Ok("a/b".into()));
        assert_eq!(resolve("etc", LastLink::Keep), Ok("etc".into()));
        assert_eq!(resolve("loop", LastLink::Follow), Err(409));
        for path in ["etc", "etc/passwd", "out/workspace", "a/up/..", "../workspace", "/etc/passwd"] {
            assert_eq!(resolve(path, LastLink::Follow), Err(403), "for {path}");
        }
    }
}
