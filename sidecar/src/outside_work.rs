//! Work other than an agent's turn that can change the workspace's files.
//!
//! Shells, commands and the files route report theirs. Checkpoints ask what there was during a turn.

use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkKind {
    Shell,
    Command,
    FileWrite,
}

const KINDS: [WorkKind; 3] = [WorkKind::Shell, WorkKind::Command, WorkKind::FileWrite];

#[derive(Default)]
pub struct OutsideWork {
    counts: Arc<Mutex<Counts>>,
}

#[derive(Default)]
struct Counts {
    begun: [u64; KINDS.len()],
    ended: [u64; KINDS.len()],
}

/// A moment, to ask about later.
#[derive(Debug, Clone, Copy)]
pub struct WorkMark {
    ended: [u64; KINDS.len()],
}

/// Work that goes on until this is dropped.
pub struct Work {
    counts: Arc<Mutex<Counts>>,
    kind: WorkKind,
}

impl OutsideWork {
    pub fn begin(&self, kind: WorkKind) -> Work {
        self.counts.lock().begun[kind as usize] += 1;
        Work { counts: self.counts.clone(), kind }
    }

    /// Reports work that takes no time, such as a keystroke.
    pub fn note(&self, kind: WorkKind) {
        drop(self.begin(kind));
    }

    pub fn mark(&self) -> WorkMark {
        WorkMark { ended: self.counts.lock().ended }
    }

    /// The kinds of work that went on at any time since the mark.
    pub fn since(&self, mark: WorkMark) -> Vec<WorkKind> {
        let counts = self.counts.lock();
        KINDS.into_iter().filter(|&kind| counts.begun[kind as usize] > mark.ended[kind as usize]).collect()
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        self.counts.lock().ended[self.kind as usize] += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_counts_if_it_overlaps_the_time_since_the_mark() {
        let work = OutsideWork::default();
        work.note(WorkKind::Shell);
        let command = work.begin(WorkKind::Command);

        let mark = work.mark();
        drop(command);
        assert_eq!(work.since(mark), [WorkKind::Command]);
        assert_eq!(work.since(work.mark()), []);

        work.note(WorkKind::FileWrite);
        assert_eq!(work.since(mark), [WorkKind::Command, WorkKind::FileWrite]);
    }
}
