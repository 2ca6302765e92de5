//! Finds and ends every process that a session started: those that carry its [`Tag`], and their descendants.
//!
//! A tree counts as ended only once a whole look at `/proc` has found no member.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use rustix::process::{self, Pid, Signal};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::exit::Exit;
use super::inspect::{self, Identity, Stat};
use super::tag::Tag;

/// How long processes get between SIGTERM and SIGKILL, where the caller names no time.
pub const DEFAULT_GRACE: Duration = Duration::from_secs(2);
/// How long SIGKILL may take. Only a process stuck in the kernel takes longer.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);
/// The pause between two looks at the tree doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("{0} processes did not end on SIGKILL; restart the workspace")]
    Survivors(usize),
    #[error("cannot list the processes, so some may still be running: {0}")]
    Unreadable(#[from] io::Error),
}

/// The processes of one session, or of several: ending them together takes one look at `/proc` for all.
pub struct Tree {
    roots: Vec<Root>,
    /// Members seen so far, so that one that loses its parent is still known.
    known: HashSet<Identity>,
}

/// The process that the reaper started.
struct Root {
    pid: Pid,
    tag: Tag,
    has_earlier_generations: bool,
    exit: watch::Receiver<Option<Exit>>,
}

impl Root {
    /// Whether a process with this limit on file locks is its own.
    fn covers(&self, limit: u64) -> bool {
        if self.has_earlier_generations { self.tag.covers(limit) } else { self.tag.value() == limit }
    }

    /// Until it has been reaped, no other process can have its pid.
    fn is_running(&self) -> bool {
        self.exit.borrow().is_none()
    }
}

/// A process whose children are still to be looked at.
struct Parent {
    pid: Pid,
    is_member: bool,
}

impl FromIterator<Tree> for Tree {
    fn from_iter<I: IntoIterator<Item = Self>>(trees: I) -> Self {
        Self { roots: trees.into_iter().flat_map(|tree| tree.roots).collect(), known: HashSet::new() }
    }
}

impl Tree {
    pub(super) fn new(pid: Pid, tag: Tag, exit: watch::Receiver<Option<Exit>>) -> Self {
        Self { roots: vec![Root { pid, tag, has_earlier_generations: true, exit }], known: HashSet::new() }
    }

    /// Leaves out what earlier holders of the tag started.
    pub fn without_earlier_generations(mut self) -> Self {
        for root in &mut self.roots {
            root.has_earlier_generations = false;
        }
        self
    }

    /// [`Self::try_end`] for a caller that has nobody to tell of a failure.
    pub async fn end(self, grace: Duration) {
        if let Err(error) = self.try_end(grace).await {
            eprintln!("{error}");
        }
    }

    /// Sends SIGTERM, and SIGKILL after `grace`.
    pub async fn try_end(mut self, grace: Duration) -> Result<(), TreeError> {
        if !grace.is_zero() {
            // A stopped job handles no signal until it is continued. Whoever is missed here gets SIGKILL.
            let _ = self.signal(&[Signal::TERM, Signal::CONT]);
            if self.wait_until_empty(&[], grace).await.is_ok() {
                return Ok(());
            }
        }
        self.wait_until_empty(&[Signal::KILL], KILL_TIMEOUT).await
    }

    /// Sends `signals` at every look, since members can start others.
    async fn wait_until_empty(&mut self, signals: &[Signal], limit: Duration) -> Result<(), TreeError> {
        let deadline = Instant::now() + limit;
        let mut pause = FIRST_PAUSE;
        loop {
            let failure = match self.signal(signals) {
                Ok(0) => return Ok(()),
                Ok(left) => TreeError::Survivors(left),
                Err(error) => TreeError::Unreadable(error),
            };
            if Instant::now() >= deadline {
                return Err(failure);
            }

            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Signals the members, and counts them. Where they cannot be listed, the roots' process groups are signalled.
    fn signal(&mut self, signals: &[Signal]) -> io::Result<usize> {
        let members = match self.members() {
            Ok(members) => members,
            Err(error) => {
                self.signal_groups(signals);
                return Err(error);
            }
        };

        for member in &members {
            for signal in signals {
                let _ = process::kill_process(*member, *signal);
            }
        }
        Ok(members.len())
    }

    fn signal_groups(&self, signals: &[Signal]) {
        for root in self.roots.iter().filter(|root| root.is_running()) {
            for signal in signals {
                let _ = process::kill_process_group(root.pid, *signal);
            }
        }
    }

    /// Parents come before their children, so that no parent gets to react to a child's death.
    fn members(&mut self) -> io::Result<Vec<Pid>> {
        let mut children = inspect::by_parent(inspect::list()?);
        let mut parents = vec![Parent { pid: process::getpid(), is_member: false }];
        let mut members = Vec::new();

        while let Some(parent) = parents.pop() {
            for child in children.remove(&parent.pid).unwrap_or_default() {
                let is_member = parent.is_member || self.recognizes(&child)?;
                parents.push(Parent { pid: child.pid, is_member });
                if is_member && !child.is_zombie() {
                    self.known.insert(child.identity());
                    members.push(child.pid);
                }
            }
        }
        Ok(members)
    }

    fn recognizes(&self, stat: &Stat) -> io::Result<bool> {
        let is_root = self.roots.iter().any(|root| root.pid == stat.pid && root.is_running());
        if is_root || self.known.contains(&stat.identity()) {
            return Ok(true);
        }

        let Some(limit) = inspect::lock_limit(stat.pid)? else { return Ok(false) };
        Ok(self.roots.iter().any(|root| root.covers(limit)))
    }
}
