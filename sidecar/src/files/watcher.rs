//! One inotify instance, and the directories that it watches. It turns the kernel's events into the protocol's.
//!
//! It blocks while it walks a directory that has appeared.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use ptyard_protocol::ApiError;
use ptyard_protocol::files::FileEvent;
use ptyard_tree::{Exclude, Unreadable, Walk, is_temporary_name, open};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::error;

/// Directories that one watch covers.
const DIRECTORIES: usize = 16_384;
/// Entries that are reported of a directory that arrives with contents. Beyond that, the client is told to list.
const NEW_ENTRIES: usize = 10_000;
const READ_BUFFER: usize = 16 * 1024;

const WATCHED: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::DELETE_SELF)
    .union(WatchFlags::MOVE_SELF)
    .union(WatchFlags::EXCL_UNLINK)
    .union(WatchFlags::ONLYDIR);

/// Opens the watched directory anew. While a descriptor holds it, the kernel does not report its deletion.
pub type OpenTop = Box<dyn Fn() -> Result<Dir, ApiError> + Send>;

pub struct Watcher {
    inotify: OwnedFd,
    open_top: OpenTop,
    exclude: Exclude,
    is_recursive: bool,
    /// By watch descriptor. The top's is empty.
    paths: HashMap<i32, PathBuf>,
}

/// One event of the kernel's.
struct Change {
    watch: i32,
    flags: ReadFlags,
    name: Option<PathBuf>,
}

impl Watcher {
    pub fn start(open_top: OpenTop, exclude: Exclude, is_recursive: bool) -> Result<Self, ApiError> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(|error| {
            ApiError::unavailable(format!(
                "cannot watch: {error}; the node's fs.inotify.max_user_instances may be used up"
            ))
        })?;

        let mut watcher = Self { inotify, open_top, exclude, is_recursive, paths: HashMap::new() };
        watcher.watch_tree(Path::new(""), &mut Vec::new(), 0)?;
        Ok(watcher)
    }

    /// A descriptor that is readable when there are changes.
    pub fn readiness(&self) -> io::Result<OwnedFd> {
        self.inotify.try_clone()
    }

    /// The next changes, or nothing if the kernel has none. After `Ended` it must not be called again.
    pub fn read(&mut self) -> Option<Vec<FileEvent>> {
        let changes = self.read_changes();
        if changes.is_empty() {
            return None;
        }

        let mut events = Vec::new();
        for change in changes {
            if let Err(error) = self.apply(change, &mut events) {
                events.push(FileEvent::Ended { message: error.message });
                break;
            }
        }
        events.dedup();
        Some(events)
    }

    fn read_changes(&self) -> Vec<Change> {
        let mut buffer = [MaybeUninit::uninit(); READ_BUFFER];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);

        let mut changes = Vec::new();
        while let Ok(event) = reader.next() {
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()).into());
            changes.push(Change { watch: event.wd(), flags: event.events(), name });
            if reader.is_buffer_empty() {
                break;
            }
        }
        changes
    }

    fn apply(&mut self, change: Change, events: &mut Vec<FileEvent>) -> Result<(), ApiError> {
        let Change { watch, flags, name } = change;
        if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
            // Directories may have come and gone unseen.
            self.unwatch(|path| !path.as_os_str().is_empty());
            self.watch_tree(Path::new(""), &mut Vec::new(), 0)?;
            events.push(FileEvent::Missed { message: "changes came faster than they were read".into() });
            return Ok(());
        }

        let Some(directory) = self.paths.get(&watch) else { return Ok(()) };
        let Some(name) = name else {
            let is_gone = flags.intersects(ReadFlags::DELETE_SELF | ReadFlags::MOVE_SELF | ReadFlags::IGNORED);
            if is_gone && directory.as_os_str().is_empty() {
                return Err(ApiError::not_found("the directory has been deleted or moved"));
            }
            if flags.contains(ReadFlags::IGNORED) {
                self.paths.remove(&watch);
            }
            return Ok(());
        };
        if self.exclude.matches(name.as_os_str()) || is_temporary(name.as_os_str()) {
            return Ok(());
        }

        let path = directory.join(name);
        let name = path.to_string_lossy().into_owned();
        let is_subtree = self.is_recursive && flags.contains(ReadFlags::ISDIR);
        if flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO) {
            events.push(FileEvent::Created { name });
            if is_subtree {
                self.watch_tree(&path, events, NEW_ENTRIES)?;
            }
        } else if flags.intersects(ReadFlags::DELETE | ReadFlags::MOVED_FROM) {
            events.push(FileEvent::Deleted { name });
            if is_subtree && flags.contains(ReadFlags::MOVED_FROM) {
                self.unwatch(|watched| watched.starts_with(&path));
            }
        } else {
            events.push(FileEvent::Modified { name });
        }
        Ok(())
    }

    /// Each directory is watched before it is read, so nothing falls between the two. What it holds is reported as
    /// created, while `events` is shorter than `most_events`.
    fn watch_tree(&mut self, path: &Path, events: &mut Vec<FileEvent>, most_events: usize) -> Result<(), ApiError> {
        let top = (self.open_top)()?;
        let Some(directory) = self.watch(open::directory_at(&top, path), path)? else { return Ok(()) };
        if !self.is_recursive {
            return Ok(());
        }

        let mut has_missed = false;
        for entry in Walk::new(directory, self.exclude.clone()) {
            let found = match entry {
                Ok(found) => found,
                Err(Unreadable { cause, .. }) if cause.kind() == ErrorKind::PermissionDenied => continue,
                Err(Unreadable { path, cause }) => return Err(error::at(format_args!("{path:?}"), cause)),
            };
            let path = path.join(&found.path);
            if found.metadata.is_dir() {
                self.watch(open::directory(&found.parent, found.name()), &path)?;
            }

            if events.len() >= most_events {
                has_missed = true;
            } else if !is_temporary(found.name()) {
                events.push(FileEvent::Created { name: path.to_string_lossy().into() });
            }
        }
        if has_missed {
            events.push(FileEvent::Missed { message: "a directory came with too many entries to report".into() });
        }
        Ok(())
    }

    /// Nothing for a directory that has gone again, or that the user may not read.
    fn watch(&mut self, opened: io::Result<Dir>, path: &Path) -> Result<Option<Dir>, ApiError> {
        let directory = match opened {
            Ok(directory) => directory,
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied
                ) =>
            {
                return Ok(None);
            }
            Err(cause) => return Err(error::at(format_args!("{path:?}"), cause)),
        };
        if self.paths.len() >= DIRECTORIES {
            let message = format!("a watch covers at most {DIRECTORIES} directories; leave some out with exclude");
            return Err(ApiError::too_large(message));
        }

        // inotify takes only paths. This one leads to the open directory, whatever has happened to its name.
        let by_descriptor = format!("/proc/self/fd/{}", directory.as_raw_fd());
        let watch = inotify::add_watch(&self.inotify, by_descriptor, WATCHED).map_err(|error| match error {
            Errno::NOSPC => ApiError::unavailable("cannot watch: the node's fs.inotify.max_user_watches is used up"),
            _ => error::at(format_args!("{path:?}"), error.into()),
        })?;
        self.paths.insert(watch, path.into());
        Ok(Some(directory))
    }

    fn unwatch(&mut self, is_meant: impl Fn(&Path) -> bool) {
        for (watch, _) in self.paths.extract_if(|_, path| is_meant(path)) {
            let _ = inotify::remove_watch(&self.inotify, watch);
        }
    }
}

/// The file API's own unfinished files are no news.
fn is_temporary(name: &OsStr) -> bool {
    name.to_str().is_some_and(is_temporary_name)
}
