//! The queue between a conversation and its history, so that the terminals' thread never waits for the volume.
//!
//! One task carries out the jobs in order, a batch to a disk thread. The entries in it count as [`Memory`]'s backlog,
//! which holds the agent back. Any other job follows from an entry, or has a caller that waits for it.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use ptyard_acp::size;
use ptyard_protocol::agent::Event;
use ptyard_records::history::{Damage, Writer};
use ptyard_records::layout;
use tokio::sync::{mpsc, oneshot};

use super::memory::{Backlogged, Memory};
use super::scribe::Scribe;
use crate::clock::now_ms;
use crate::host::Host;
use crate::{disk, sys};

/// How long the notice of lost entries waits for its next try.
const RETRY: Duration = Duration::from_secs(5);
const BATCH: usize = 1024;
/// After a batch of this many bytes, the heap is worth trimming.
const LARGE_BATCH: usize = 2 * 1024 * 1024;

/// What the driver hears. It is never called from one of [`Journal`]'s methods.
pub enum News {
    Grew,
    /// The history was not where it had been left, so the record beside it may be gone too.
    Skipped,
    Failed(io::Error),
}

/// A handle: its clones share the queue.
#[derive(Clone)]
pub struct Journal {
    jobs: mpsc::UnboundedSender<Job>,
    shared: Arc<Shared>,
}

struct Shared {
    host: Arc<Host>,
    memory: Memory,
    folder: PathBuf,
    last_seq: AtomicU64,
    is_behind: AtomicBool,
    /// The segments that the host has been told of.
    damaged: Mutex<BTreeSet<PathBuf>>,
}

type Callback = Box<dyn FnOnce(u64) + Send>;

enum Job {
    Append(Unwritten),
    Offer(Unwritten, oneshot::Sender<io::Result<u64>>),
    Check,
    Sync(oneshot::Sender<()>),
    Then(Callback),
    Close(Callback),
}

struct Unwritten {
    at_ms: i64,
    event: Event,
    backlog: Backlogged,
}

impl Job {
    fn bytes(&self) -> usize {
        match self {
            Self::Append(entry) | Self::Offer(entry, _) => entry.backlog.bytes(),
            _ => 0,
        }
    }
}

impl Journal {
    /// `last_seq` is a number that the history is known to have reached. It touches no file until it is given a job.
    pub fn start(
        host: Arc<Host>,
        memory: Memory,
        folder: PathBuf,
        last_seq: u64,
        report: impl Fn(News) + Send + 'static,
    ) -> Self {
        let (jobs, queue) = mpsc::unbounded_channel();
        let scribe = Scribe::new(Writer::new(folder.clone(), last_seq));
        let shared = Arc::new(Shared {
            host,
            memory,
            folder,
            last_seq: last_seq.into(),
            is_behind: false.into(),
            damaged: Mutex::default(),
        });
        tokio::spawn(work(shared.clone(), scribe, queue, report));
        Self { jobs, shared }
    }

    pub fn folder(&self) -> &Path {
        &self.shared.folder
    }

    pub fn memory(&self) -> &Memory {
        &self.shared.memory
    }

    /// A `seq` that the history has reached. It is the last one, once anything has been written.
    pub fn last_seq(&self) -> u64 {
        self.shared.last_seq.load(Ordering::Relaxed)
    }

    /// Whether the volume has refused entries, and the history does not say so yet.
    pub fn is_behind(&self) -> bool {
        self.shared.is_behind.load(Ordering::Relaxed)
    }

    /// A failure is [`News`], and the history notes it as soon as it can.
    pub fn append(&self, event: Event) {
        self.push(Job::Append(self.unwritten(event)));
    }

    /// For an entry whose failure is the caller's to answer. Returns its `seq`, or nothing once the journal is closed.
    pub async fn offer(&self, event: Event) -> Option<io::Result<u64>> {
        let (sender, written) = oneshot::channel();
        self.push(Job::Offer(self.unwritten(event), sender));
        written.await.ok()
    }

    /// Calls back with the last `seq` once the entries so far can be read, or their failures have been reported.
    pub fn then(&self, callback: impl FnOnce(u64) + Send + 'static) {
        self.push(Job::Then(Box::new(callback)));
    }

    /// Waits as [`Self::then`] does.
    pub async fn written(&self) {
        let (sender, written) = oneshot::channel();
        self.then(move |_| sender.send(()).unwrap_or_default());
        let _ = written.await;
    }

    /// Has the entries so far synced to disk. Nobody need wait for the result.
    pub fn sync(&self) -> oneshot::Receiver<()> {
        let (sender, synced) = oneshot::channel();
        self.push(Job::Sync(sender));
        synced
    }

    /// For a reader that has found less than there should be: see [`Writer::check`].
    pub async fn check(&self) {
        self.push(Job::Check);
        self.written().await;
    }

    pub fn report_damage(&self, damage: Damage) {
        self.shared.report_damage(damage);
    }

    /// Calls back once nothing more will be written.
    pub fn close(&self, callback: impl FnOnce() + Send + 'static) {
        self.push(Job::Close(Box::new(|_| callback())));
    }

    fn unwritten(&self, event: Event) -> Unwritten {
        Unwritten { at_ms: now_ms(), backlog: self.shared.memory.add_to_backlog(size::of_event(&event)), event }
    }

    fn push(&self, job: Job) {
        // Once it is closed, the job is dropped, and so is the wait for it.
        let _ = self.jobs.send(job);
    }
}

impl Shared {
    fn report_damage(&self, damage: Damage) {
        self.host.record_damaged(&damage.segment, format!("it is left as it is, and skipped ({})", damage.cause));
        self.damaged.lock().insert(damage.segment);
    }

    /// Takes back the report on each segment that has gone. It blocks.
    fn forget_removed_damage(&self) {
        let segments = self.damaged.lock().clone();
        for segment in segments.into_iter().filter(|segment| matches!(segment.try_exists(), Ok(false))) {
            self.host.record_mended(&segment);
            self.damaged.lock().remove(&segment);
        }
    }
}

async fn work(shared: Arc<Shared>, mut scribe: Scribe, mut queue: mpsc::UnboundedReceiver<Job>, report: impl Fn(News)) {
    loop {
        let mut jobs = Vec::new();
        tokio::select! {
            count = queue.recv_many(&mut jobs, BATCH) => if count == 0 { return },
            () = tokio::time::sleep(RETRY), if scribe.trouble().is_some() => {}
        }

        let needs_disk = scribe.trouble().is_some() || !jobs.iter().all(|job| matches!(job, Job::Then(_)));
        let write = move || Batch::write(scribe, jobs);
        let batch = if needs_disk { disk::run(write).await } else { write() };
        scribe = batch.scribe;
        shared.is_behind.store(scribe.trouble().is_some(), Ordering::Relaxed);

        if let Some(damage) = scribe.take_damage() {
            shared.report_damage(damage);
        }
        if shared.last_seq.swap(scribe.last_seq(), Ordering::Relaxed) != scribe.last_seq() {
            report(News::Grew);
        }
        for outcome in batch.outcomes {
            match outcome {
                Outcome::News(news) => report(news),
                Outcome::Then(callback, last_seq) => callback(last_seq),
            }
        }
        if let Some(closed) = batch.closed {
            return closed(scribe.last_seq());
        }

        let mut trouble = scribe.trouble().map(String::from);
        if !batch.awaiting_sync.is_empty() {
            let shared = shared.clone();
            let sync = move || {
                shared.forget_removed_damage();
                (scribe.sync(), scribe)
            };
            let (result, returned) = disk::run(sync).await;
            scribe = returned;
            trouble = trouble.or(result.err().map(|error| error.to_string()));
        }
        match trouble {
            Some(cause) => {
                shared.host.record_damaged(&layout::history(&shared.folder), format!("it cannot be written ({cause})"))
            }
            None => shared.host.record_mended(&layout::history(&shared.folder)),
        }
        for waiter in batch.awaiting_sync {
            let _ = waiter.send(());
        }
    }
}

/// What is left to do on the terminals' thread once a batch has been written.
struct Batch {
    scribe: Scribe,
    outcomes: Vec<Outcome>,
    awaiting_sync: Vec<oneshot::Sender<()>>,
    closed: Option<Callback>,
}

enum Outcome {
    News(News),
    Then(Callback, u64),
}

impl Batch {
    /// It blocks.
    fn write(scribe: Scribe, jobs: Vec<Job>) -> Self {
        let mut batch = Self { scribe, outcomes: Vec::new(), awaiting_sync: Vec::new(), closed: None };
        let bytes: usize = jobs.iter().map(Job::bytes).sum();
        for job in jobs {
            batch.carry_out(job);
        }
        if bytes > LARGE_BATCH {
            sys::release_memory();
        }
        // A failure leaves the scribe in trouble, which is reported and tried again.
        let _ = batch.scribe.catch_up();
        batch
    }

    fn carry_out(&mut self, job: Job) {
        let mut expected = self.scribe.last_seq();
        match job {
            Job::Append(entry) => match self.scribe.append(entry.at_ms, entry.event) {
                Ok(_) => expected += 1,
                Err(error) => self.outcomes.push(Outcome::News(News::Failed(error))),
            },
            Job::Offer(entry, sender) => {
                let result = self.scribe.offer(entry.at_ms, entry.event);
                expected += u64::from(result.is_ok());
                self.outcomes.push(Outcome::Then(Box::new(|_| drop(sender.send(result))), expected));
            }
            // The reader that asked gets no further, and asks again when it next reads.
            Job::Check => drop(self.scribe.check()),
            Job::Sync(waiter) => self.awaiting_sync.push(waiter),
            Job::Then(callback) => self.outcomes.push(Outcome::Then(callback, expected)),
            Job::Close(callback) => self.closed = Some(callback),
        }

        if self.scribe.last_seq() != expected {
            self.outcomes.push(Outcome::News(News::Skipped));
        }
    }
}
