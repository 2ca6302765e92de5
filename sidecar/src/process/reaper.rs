//! The one caller of `waitpid`, for the sidecar's children and for the orphans that it inherits.

use std::collections::{HashMap, HashSet};
use std::io;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{self, Pid, WaitOptions};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use super::child::Child;
use super::exit::Exit;
use super::tag::Tag;

/// Starts processes, and tells each one's [`Child`] how it ended.
#[derive(Clone, Default)]
pub struct Reaper {
    children: Arc<Mutex<Children>>,
}

#[derive(Default)]
struct Children {
    running: HashMap<Pid, watch::Sender<Option<Exit>>>,
    ended: u64,
}

/// The processes that the reaper has started itself, as opposed to those that they started.
#[derive(Default)]
pub struct Spawned {
    pub running: HashSet<Pid>,
    /// How many have ended so far.
    pub ended: u64,
}

impl Reaper {
    /// Reaps every child of this process from now on, so a process may have only one.
    pub fn start() -> io::Result<Self> {
        // Process 1 inherits orphans anyway; this covers a pod that shares its process namespace.
        let _ = process::set_child_subreaper(Some(process::getpid()));
        let mut signals = signal(SignalKind::child())?;

        let reaper = Self::default();
        let in_task = reaper.clone();
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                in_task.reap();
            }
        });
        Ok(reaper)
    }

    /// Collects every exit that is waiting, since one signal can stand for many.
    fn reap(&self) {
        let mut children = self.children.lock();
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if let Some(child) = children.running.remove(&pid) {
                children.ended += 1;
                child.send_replace(Some(status.into()));
            }
        }
    }

    pub fn spawned(&self) -> Spawned {
        let children = self.children.lock();
        Spawned { running: children.running.keys().copied().collect(), ended: children.ended }
    }

    /// Starts a process in a session of its own. The standard library's handle is only good for its pipes.
    pub fn spawn(&self, mut command: Command, tag: Tag, terminal: bool) -> io::Result<(Child, std::process::Child)> {
        // Held across the spawn, so that an exit cannot be reaped before anyone waits for it.
        let mut children = self.children.lock();
        let handle = crate::sys::spawn(&mut command, tag.value(), terminal)?;
        let pid = Pid::from_child(&handle);
        let (sender, exit) = watch::channel(None);
        children.running.insert(pid, sender);

        Ok((Child::new(pid, tag, exit), handle))
    }
}
