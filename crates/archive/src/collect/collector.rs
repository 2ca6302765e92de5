//! One pull of one workspace: its two logs, its task, its conversations and its Shells, a few at a time.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};
use ptyard_cluster::archive::{self, Archive, ObjectRef};
use ptyard_cluster::sidecars::{Address, Sidecars};
use ptyard_protocol::limits;
use ptyard_protocol::routes::Kind;
use tokio::time::timeout;

use super::error::CollectError;
use super::inventory::Inventory;
use super::memory::Memory;
use super::pull::Pull;
use super::sink::Sink;
use super::source::{Resource, Source};
use super::{checkpoints, conversation, shell, task};
use crate::format::{LogKind, digest};
use crate::messages::{Mark, Marks, Registration};

const CONCURRENT_OBJECTS: usize = 8;
const PULL_TIME: Duration = Duration::from_secs(300);
/// After this many objects have found the sidecar or the archive down, the others are not tried.
const OUTAGES: usize = 8;
/// Each byte that is not UTF-8 is answered as three.
const LOG_BYTES: usize = 3 * limits::DIAGNOSTICS;

/// A process has one, which bounds the memory of all its pulls together.
pub struct Collector {
    archive: Arc<Archive>,
    sidecars: Arc<Sidecars>,
    background: Memory,
    /// A pod waits for its last pull, so those have places of their own.
    stopping: Memory,
}

/// What came of pulling one object or log.
struct Pulled<'a> {
    /// Its key among the marks.
    key: &'a str,
    /// The new mark, if it may be passed over until it changes.
    result: Result<Option<Mark>, CollectError>,
}

impl Collector {
    pub fn new(archive: Arc<Archive>, sidecars: Arc<Sidecars>) -> Self {
        Self { archive, sidecars, background: Memory::default(), stopping: Memory::default() }
    }

    /// `Ok` if the archive now has everything that the sidecar had finished when the pull began.
    ///
    /// It may be repeated, given up at any point, or run by two leaders at once. What it has sent stays.
    pub async fn collect(&self, pod: &Address, inventory: &Inventory) -> Result<(), CollectError> {
        let memory = if inventory.stopping { &self.stopping } else { &self.background };
        let share = memory.share(&inventory.workspace.namespace);
        let source = Source { sidecars: &self.sidecars, pod, memory: &share };
        let pull = Pull { inventory, source, sink: Sink::new(&self.archive, &inventory.workspace)? };

        match timeout(PULL_TIME, pull_all(&pull)).await {
            Ok(result) => result,
            Err(_elapsed) => Err(CollectError::Unfinished(format!("a pull may take {} s", PULL_TIME.as_secs()))),
        }
    }
}

async fn pull_all(pull: &Pull<'_>) -> Result<(), CollectError> {
    let marks = pull.sink.register(&registration(pull.inventory)).await?;

    let mut new_marks = Marks::new();
    let mut errors = Vec::new();
    let mut jobs = stream::iter(jobs(pull, &marks)).buffer_unordered(CONCURRENT_OBJECTS);
    while let Some(Pulled { key, result }) = jobs.next().await {
        match result {
            Ok(Some(mark)) if marks.get(key) != Some(&mark) => {
                new_marks.insert(key.into(), mark);
            }
            Ok(_) => {}
            Err(error) => errors.push(error),
        }
        if errors.iter().filter(|error| is_outage(error)).count() >= OUTAGES {
            break;
        }
    }
    drop(jobs);

    if !new_marks.is_empty()
        && let Err(error) = pull.sink.mark(&new_marks).await
    {
        errors.push(error.into());
    }
    errors.into_iter().min_by_key(rank).map_or(Ok(()), Err)
}

fn registration(inventory: &Inventory) -> Registration {
    let object = |kind, name: &str, uid: &str| ObjectRef { kind, name: name.into(), uid: uid.into() };

    let shells = inventory.shells.iter().map(|shell| object(Kind::Shell, &shell.name, &shell.uid));
    let conversations = inventory.conversations.iter().map(|known| object(Kind::AgentSession, &known.name, &known.uid));
    Registration { name: inventory.name.clone(), objects: shells.chain(conversations).collect() }
}

fn jobs<'a>(pull: &'a Pull<'a>, marks: &'a Marks) -> Vec<BoxFuture<'a, Pulled<'a>>> {
    let mut jobs = Vec::new();

    for kind in LogKind::ALL {
        let key = kind.name();
        jobs.push(async move { Pulled { key, result: pull_log(pull, kind, marks.get(key)).await } }.boxed());
    }
    // Diffs and a task's records have no marks. Their indexes tell what is new.
    if pull.inventory.has_task {
        jobs.push(async move { Pulled { key: "task", result: task::pull(pull).await.map(|()| None) } }.boxed());
    }
    for known in &pull.inventory.conversations {
        let key = known.uid.as_str();
        jobs.push(async move { Pulled { key, result: conversation::pull(pull, key, marks.get(key)).await } }.boxed());
        if pull.inventory.has_checkpoints {
            jobs.push(async move { Pulled { key, result: checkpoints::pull(pull, key).await.map(|()| None) } }.boxed());
        }
    }
    for known in &pull.inventory.shells {
        let key = known.uid.as_str();
        jobs.push(async move { Pulled { key, result: shell::pull(pull, known, marks.get(key)).await } }.boxed());
    }
    jobs
}

async fn pull_log(pull: &Pull<'_>, kind: LogKind, mark: Option<&Mark>) -> Result<Option<Mark>, CollectError> {
    let resource = Resource::route("a log", kind.operation(), &pull.inventory.workspace.uid, LOG_BYTES);
    let mut download = pull.source.get(resource).await?;
    let text = download.bytes().await?;

    let new_mark = Mark { digest: digest(&text), ..Mark::default() };
    if mark != Some(&new_mark) {
        pull.sink.merge_log(kind, text).await?;
    }
    Ok(Some(new_mark))
}

fn is_outage(error: &CollectError) -> bool {
    matches!(error, CollectError::SidecarUnreachable(_) | CollectError::Archive(archive::Error::Unavailable(_)))
}

/// Of several errors, the caller is told the one that most needs a person.
fn rank(error: &CollectError) -> u8 {
    match error {
        CollectError::Archive(archive::Error::Conflict(_)) | CollectError::Unfinished(_) => 3,
        CollectError::Archive(_) => 0,
        CollectError::SidecarUnreachable(_) => 1,
        CollectError::BadAnswer(_) => 2,
    }
}
