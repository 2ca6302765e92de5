//! A watch as server-sent events.
//!
//! The kernel's queue is the only one. Changes are read as the client takes them, and if it overflows, `missed` says so.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};
use ptyard_protocol::files::FileEvent;
use ptyard_protocol::{ApiError, limits};
use ptyard_tree::Exclude;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;

use super::watcher::{OpenTop, Watcher};
use crate::disk::{self, DroppedOffThread};
use crate::host::Host;
use crate::http::{self, Reply};
use crate::sys;

/// Each takes one of the node's inotify instances, of which a user has 128 by default.
const WATCHES: usize = 16;
/// A walk can take seconds, and must leave disk threads for the records.
static WALKS: Semaphore = Semaphore::const_new(2);

pub struct Watches(Arc<Semaphore>);

impl Default for Watches {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(WATCHES)))
    }
}

pub struct WatchRequest {
    pub open_top: OpenTop,
    pub exclude: Exclude,
    pub is_recursive: bool,
    /// Whether the client has come back with `Last-Event-ID`, as a browser does by itself.
    pub is_reconnect: bool,
}

struct Watch {
    host: Arc<Host>,
    /// Dropped before the watcher, since closing inotify's last descriptor takes milliseconds.
    readiness: AsyncFd<OwnedFd>,
    watcher: DroppedOffThread<Watcher>,
    _permit: OwnedSemaphorePermit,
}

impl Watches {
    pub async fn open(&self, host: Arc<Host>, request: WatchRequest) -> Reply {
        let WatchRequest { open_top, exclude, is_recursive, is_reconnect } = request;
        let Ok(permit) = self.0.clone().try_acquire_owned() else {
            return Err(ApiError::too_many(format!("this workspace has {WATCHES} watches open, which is the limit")));
        };

        let start = move || Watcher::start(open_top, exclude, is_recursive).map(DroppedOffThread::new);
        let watcher = walk(start).await?;
        let readiness = watcher.readiness().and_then(|fd| sys::watch(fd, Interest::READABLE));
        let readiness = readiness.map_err(|error| ApiError::unavailable(format!("cannot watch: {error}")))?;

        let mut opening = vec![FileEvent::Ready];
        if is_reconnect {
            opening.push(FileEvent::Missed { message: "nothing was watched while the connection was down".into() });
        }
        // The id makes a browser say when it has reconnected.
        let opening = Bytes::from(format!("id: 0\n{}", encode(&opening)));

        let watch = Watch { host, readiness, watcher, _permit: permit };
        let changes = stream::try_unfold(Some(watch), next_piece);
        Ok(http::response(http::EVENTS, http::stream(stream::iter([Ok(opening)]).chain(changes))))
    }
}

async fn next_piece(watch: Option<Watch>) -> io::Result<Option<(Bytes, Option<Watch>)>> {
    let Some(Watch { host, readiness, mut watcher, _permit }) = watch else { return Ok(None) };

    let mut text = String::new();
    while text.is_empty() {
        let mut ready = tokio::select! {
            ready = readiness.readable() => ready?,
            () = sleep(limits::PING_INTERVAL) => {
                text.push_str(":\n\n");
                break;
            }
            () = host.stopping() => {
                let ended = FileEvent::Ended { message: "the workspace's pod is stopping".into() };
                return Ok(Some((encode(&[ended]).into(), None)));
            }
        };

        let events;
        (events, watcher) = walk(move || (watcher.read(), watcher)).await;
        let Some(events) = events else {
            ready.clear_ready();
            continue;
        };

        text = encode(&events);
        if matches!(events.last(), Some(FileEvent::Ended { .. })) {
            return Ok(Some((text.into(), None)));
        }
    }
    Ok(Some((text.into(), Some(Watch { host, readiness, watcher, _permit }))))
}

async fn walk<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let turn = WALKS.acquire().await;
    disk::run(move || {
        let _turn = turn;
        work()
    })
    .await
}

fn encode(events: &[FileEvent]) -> String {
    events.iter().map(|event| format!("data: {}\n\n", serde_json::json!(event))).collect()
}
