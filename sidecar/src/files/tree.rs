//! What the calls on a whole tree share, and the recursive listing.

use std::path::Path;
use std::sync::Arc;
use std::thread;

use cap_std::fs::Dir;
use ptyard_protocol::files::{Listing, Skipped};
use ptyard_protocol::{ApiError, limits};
use ptyard_tree::{Exclude, Unreadable, Walk, note_skipped};
use tokio::sync::{Semaphore, oneshot};

use super::{error, metadata};
use crate::descriptors;

/// Archives and searches at a time.
const WORKERS: usize = 16;
/// A page of a listing ends once its names and targets have passed this size.
const PAGE_BYTES: usize = 4 * 1024 * 1024;

/// Threads for work that lasts as long as a client likes. It must not take those on which records are written.
pub struct Workers(Arc<Semaphore>);

impl Default for Workers {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(WORKERS)))
    }
}

/// Tells work that nobody waits for its result any more.
pub type IsAbandoned<'a> = &'a dyn Fn() -> bool;

impl Workers {
    /// Starts the work at once.
    pub fn start<T, W>(&self, work: W) -> Result<impl Future<Output = Result<T, ApiError>> + use<T, W>, ApiError>
    where
        T: Send + 'static,
        W: FnOnce(IsAbandoned) -> Result<T, ApiError> + Send + 'static,
    {
        let Ok(permit) = self.0.clone().try_acquire_owned() else {
            let message = format!("this workspace has {WORKERS} archives and searches under way, which is the limit");
            return Err(ApiError::too_many(message));
        };

        let (sender, result) = oneshot::channel();
        let spawned = thread::Builder::new().name("tree".into()).spawn(move || {
            let result = work(&|| sender.is_closed());
            drop(permit);
            let _ = sender.send(result);
        });
        spawned.map_err(|error| ApiError::unavailable(format!("cannot start a thread in the workspace: {error}")))?;

        Ok(async { result.await.unwrap_or_else(|_| Err(ApiError::internal("the work on the tree has stopped"))) })
    }
}

pub fn exclude(list: Option<&str>) -> Result<Exclude, ApiError> {
    let Some(list) = list else { return Ok(Exclude::default()) };
    Exclude::parse(list)
        .map_err(|glob| ApiError::bad_request(format!("exclude takes names and not paths, so {glob:?} cannot match")))
}

/// An answer must not pass for whole when the sidecar itself could not look.
pub fn note_unreadable(skipped: &mut Vec<Skipped>, unreadable: Unreadable) -> Result<(), ApiError> {
    let Unreadable { path, cause } = unreadable;
    if descriptors::is_shortage(&cause) {
        return Err(error::at(format_args!("{path:?}"), cause));
    }

    note_skipped(skipped, &path, cause);
    Ok(())
}

/// One page, from what follows `after`. It blocks.
pub fn list(top: Dir, exclude: Exclude, after: &str) -> Result<Listing, ApiError> {
    let mut listing = Listing::default();
    let mut bytes = 0;

    for entry in Walk::new(top, exclude).after(Path::new(after)) {
        let found = match entry {
            Ok(found) => found,
            Err(unreadable) => {
                note_unreadable(&mut listing.skipped, unreadable)?;
                continue;
            }
        };

        // The next page starts from the last name, which must be one that a call can spell.
        let is_full = listing.entries.len() >= limits::LISTING || bytes > PAGE_BYTES;
        let can_resume = listing.entries.last().is_some_and(|last| !last.name.contains(char::REPLACEMENT_CHARACTER));
        if is_full && (can_resume || bytes > 2 * PAGE_BYTES) {
            listing.more = true;
            break;
        }

        let target = found.metadata.is_symlink().then(|| found.parent.read_link_contents(found.name()).ok());
        let entry = metadata::entry(found.path.as_os_str(), &found.metadata, target.flatten());
        bytes += entry.name.len() + entry.target.as_ref().map_or(0, String::len);
        listing.entries.push(entry);
    }
    Ok(listing)
}
