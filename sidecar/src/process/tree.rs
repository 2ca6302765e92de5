//! Finds and ends every process that a session started: those that carry its [`Tag`], and their descendants.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use rustix::process::{self, Pid, Signal};
use tokio::time::{Instant, sleep};

use super::inspect::{self, Stat};
use super::tag::Tag;

/// How long processes get between SIGTERM and SIGKILL, where the caller names no time.
pub const DEFAULT_GRACE: Duration = Duration::from_secs(2);
/// How long SIGKILL may take. Only a process stuck in the kernel takes longer.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);
/// The pause between two looks at the tree doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub struct Tree {
    tag: Tag,
    /// Members seen so far, so that one that loses its parent is still known.
    known: HashSet<Identity>,
}

/// Names one process for good, although pids are used again.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    pid: Pid,
    started: u64,
}

impl Identity {
    fn of(stat: &Stat) -> Self {
        Self { pid: stat.pid, started: stat.started }
    }
}

/// A process whose children are still to be looked at.
struct Parent {
    pid: Pid,
    is_member: bool,
}

impl Tree {
    pub(super) fn new(tag: Tag, leader: Option<Pid>) -> Self {
        let mut known = HashSet::new();
        if let Some(stat) = leader.and_then(inspect::stat) {
            known.insert(Identity::of(&stat));
        }
        Self { tag, known }
    }

    /// Sends SIGTERM, and SIGKILL after `grace`. Returns how many processes outlived both.
    pub async fn end(mut self, grace: Duration) -> usize {
        if !grace.is_zero() {
            // A stopped job handles no signal until it is continued.
            self.signal(&[Signal::TERM, Signal::CONT]);
            if self.wait_until_empty(&[], grace).await == 0 {
                return 0;
            }
        }
        self.wait_until_empty(&[Signal::KILL], KILL_TIMEOUT).await
    }

    /// Sends `signals` at every look, since members can start others. Returns how many are left after `limit`.
    async fn wait_until_empty(&mut self, signals: &[Signal], limit: Duration) -> usize {
        let deadline = Instant::now() + limit;
        let mut pause = FIRST_PAUSE;
        loop {
            let left = self.signal(signals);
            if left == 0 || Instant::now() >= deadline {
                return left;
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Signals the members, parents before children so that no parent reacts to a child's death, and counts them.
    fn signal(&mut self, signals: &[Signal]) -> usize {
        let mut children = children_by_parent();
        let mut parents = vec![Parent { pid: process::getpid(), is_member: false }];
        let mut count = 0;

        while let Some(parent) = parents.pop() {
            for child in children.remove(&parent.pid).unwrap_or_default() {
                let is_member = parent.is_member || self.recognizes(&child);
                parents.push(Parent { pid: child.pid, is_member });
                if !is_member || child.is_zombie() {
                    continue;
                }

                self.known.insert(Identity::of(&child));
                count += 1;
                for signal in signals {
                    let _ = process::kill_process(child.pid, *signal);
                }
            }
        }
        count
    }

    fn recognizes(&self, stat: &Stat) -> bool {
        self.known.contains(&Identity::of(stat))
            || inspect::lock_limit(stat.pid).is_some_and(|value| self.tag.covers(value))
    }
}

fn children_by_parent() -> HashMap<Pid, Vec<Stat>> {
    let mut children: HashMap<Pid, Vec<Stat>> = HashMap::new();
    for (_, stat) in inspect::processes() {
        if let Some(parent) = stat.parent {
            children.entry(parent).or_default().push(stat);
        }
    }
    children
}
