//! One conversation's commands: those that run, and the latest of what all have printed. It is in memory only.
//!
//! Each reader has its own position, so a slow one delays no command. It is told if entries went before it read them.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use futures::future::join_all;
use parking_lot::Mutex;
use ptyard_protocol::agent::{AgentCommand, CommandEntry, CommandEvent, CommandLogPage, StopCause};
use ptyard_protocol::limits;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::budget::{Budget, Purpose, Reservation};
use crate::clock::now_ms;

/// What it keeps however short memory is.
const SMALLEST: usize = 16 * 1024;
/// Beyond that, it grows only while all work holds less than this fraction of the budget. Others need the rest more.
const BUDGET_FRACTION: usize = 4;
/// A page ends with the entry that takes it past this.
const PAGE_BYTES: usize = 64 * 1024;

pub struct CommandLog {
    budget: Budget,
    state: Mutex<State>,
    changed: watch::Sender<()>,
}

struct State {
    entries: VecDeque<CommandEntry>,
    bytes: usize,
    memory: Reservation,
    last_seq: u64,
    /// Stands for the entries that are no longer kept.
    dropped: Option<CommandEntry>,
    /// The commands whose end it does not have yet, oldest first.
    running: Vec<Arc<Handle>>,
    is_closed: bool,
}

/// The means to end one command, and to hear that it has gone.
pub struct Handle {
    pub command: AgentCommand,
    /// The turn whose cancel ends it. Where that is in doubt, it is left to opencode to end its command.
    turn: Option<String>,
    stop: OnceLock<Stop>,
    pub(super) stopping: CancellationToken,
    pub(super) gone: CancellationToken,
}

#[derive(Clone)]
pub struct Stop {
    pub cause: StopCause,
    pub by: Option<String>,
}

impl Handle {
    /// The first cause counts. Returns whether this was the first.
    pub fn stop(&self, cause: StopCause, by: Option<&str>) -> bool {
        let is_first = self.stop.set(Stop { cause, by: by.map(String::from) }).is_ok();
        self.stopping.cancel();
        is_first
    }

    pub fn stopped(&self) -> Option<&Stop> {
        self.stop.get()
    }
}

impl CommandLog {
    pub fn new(budget: Budget) -> Self {
        // Counting from the time keeps a reader's position from an earlier sidecar below all of this one's.
        let last_seq = now_ms().unsigned_abs() * 1000;
        let state = State {
            entries: VecDeque::new(),
            bytes: 0,
            memory: budget.reserve(0),
            last_seq,
            dropped: None,
            running: Vec::new(),
            is_closed: false,
        };
        Self { budget, state: Mutex::new(state), changed: watch::Sender::new(()) }
    }

    pub(super) fn begin(&self, command: AgentCommand, turn: Option<String>) -> Arc<Handle> {
        self.append(CommandEvent::Started(command.clone()));

        let stopping = CancellationToken::new();
        let handle =
            Arc::new(Handle { command, turn, stop: OnceLock::new(), stopping, gone: CancellationToken::new() });
        self.state.lock().running.push(handle.clone());
        handle
    }

    /// `stop` is absent where it ended by itself.
    pub(super) fn end(&self, handle: &Arc<Handle>, exit_code: i32, stop: Option<Stop>) {
        self.state.lock().running.retain(|other| !Arc::ptr_eq(other, handle));

        let stopped = stop.as_ref().map(|stop| stop.cause);
        let by = stop.and_then(|stop| stop.by);
        self.append(CommandEvent::Ended { id: handle.command.id.clone(), exit_code, stopped, by });
    }

    pub(super) fn append(&self, event: CommandEvent) {
        let state = &mut *self.state.lock();
        state.last_seq += 1;
        let entry = CommandEntry { seq: state.last_seq, at_ms: now_ms(), event };
        state.bytes += size(&entry);
        state.entries.push_back(entry);

        let held_by_others = self.budget.held_for(Purpose::Work).saturating_sub(state.memory.bytes());
        let room = (self.budget.total() / BUDGET_FRACTION).saturating_sub(held_by_others);
        while state.bytes > room.clamp(SMALLEST, limits::COMMAND_LOG) {
            let Some(oldest) = state.entries.pop_front() else { break };
            state.bytes -= size(&oldest);
            state.dropped = Some(CommandEntry { event: CommandEvent::Dropped, ..oldest });
        }
        state.memory.resize(state.bytes);
        self.changed.send_replace(());
    }

    /// Oldest first.
    pub(super) fn running(&self) -> Vec<Arc<Handle>> {
        self.state.lock().running.iter().filter(|handle| !handle.gone.is_cancelled()).cloned().collect()
    }

    pub fn cancel(&self, id: &str) {
        self.cancel_where(|handle| handle.command.id == id);
    }

    pub fn cancel_turn(&self, turn: &str) {
        self.cancel_where(|handle| handle.turn.as_deref() == Some(turn));
    }

    pub fn cancel_all(&self) {
        self.cancel_where(|_| true);
    }

    fn cancel_where(&self, is_meant: impl Fn(&Handle) -> bool) {
        for handle in self.running().iter().filter(|handle| is_meant(handle)) {
            handle.stop(StopCause::Cancelled, None);
        }
    }

    /// Returns once the commands that are being ended now have gone.
    pub fn stops_done(&self) -> impl Future<Output = ()> + use<> {
        let stopping = self.running().into_iter().filter(|handle| handle.stopped().is_some());
        let gone = join_all(stopping.map(|handle| handle.gone.clone().cancelled_owned()));
        async move {
            gone.await;
        }
    }

    /// The conversation has been erased. Followers still get the ends of its commands.
    pub fn close(&self) {
        self.cancel_all();
        self.state.lock().is_closed = true;
        self.changed.send_replace(());
    }

    /// Whether no more entries can come.
    pub(super) fn is_complete(&self) -> bool {
        let state = self.state.lock();
        state.is_closed && state.running.is_empty()
    }

    /// Nothing where it has all the followers that it may have.
    pub(super) fn follow(&self) -> Option<watch::Receiver<()>> {
        (self.changed.receiver_count() < limits::CLIENTS).then(|| self.changed.subscribe())
    }

    /// The next entries whose `seq` is greater than `after`.
    pub(super) fn page(&self, after: u64) -> CommandLogPage {
        let running = self.running().iter().map(|handle| handle.command.clone()).collect();
        let state = self.state.lock();
        // That position is from a sidecar whose clock was ahead.
        let after = if after > state.last_seq { 0 } else { after };

        let first = state.entries.partition_point(|entry| entry.seq <= after);
        let dropped = state.dropped.iter().filter(|dropped| dropped.seq > after);
        let mut unread = dropped.chain(state.entries.range(first..));

        let mut entries = Vec::new();
        let mut bytes = 0;
        while bytes < PAGE_BYTES
            && let Some(entry) = unread.next()
        {
            bytes += size(entry);
            entries.push(entry.clone());
        }
        CommandLogPage { entries, more: unread.next().is_some(), running }
    }
}

fn size(entry: &CommandEntry) -> usize {
    let text = match &entry.event {
        CommandEvent::Started(command) => command.command.len() + command.cwd.len(),
        CommandEvent::Output { text, .. } => text.capacity(),
        CommandEvent::Ended { .. } | CommandEvent::Dropped | CommandEvent::Unknown => 0,
    };
    // The queue may have as many free places as full ones.
    text + 2 * size_of::<CommandEntry>()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(log: &CommandLog, bytes: usize) {
        log.append(CommandEvent::Output { id: "a".into(), text: "x".repeat(bytes) });
    }

    #[test]
    fn a_reader_goes_on_from_its_position_and_one_from_another_sidecar_gets_all() {
        let log = CommandLog::new(Budget::default());
        print(&log, 1);
        print(&log, 2);
        let all = log.page(0).entries;

        assert_eq!(log.page(all[0].seq).entries, all[1..]);
        assert_eq!(log.page(all[1].seq).entries, []);
        assert_eq!(log.page(all[0].seq - 5000).entries, all);
        assert_eq!(log.page(all[1].seq + 5000).entries, all);
    }

    #[test]
    fn the_oldest_entries_go_at_the_limit_or_when_memory_is_short_and_readers_are_told() {
        for (held_by_others, limit) in [(0, limits::COMMAND_LOG), (Budget::default().total(), SMALLEST)] {
            let budget = Budget::default();
            let _others = budget.reserve(held_by_others);
            let log = CommandLog::new(budget);
            for _ in 0..2000 {
                print(&log, 1000);
            }

            assert!((limit / 2..=limit).contains(&log.state.lock().memory.bytes()));
            let page = log.page(0);
            assert_eq!(page.entries[0].event, CommandEvent::Dropped);
            assert_eq!(log.page(page.entries[0].seq).entries[0], page.entries[1]);
            assert_eq!(page.more, limit > PAGE_BYTES);
        }
    }
}
