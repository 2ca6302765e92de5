//! The one task that looks at all terminals' memory, when the budget asks for it.
//!
//! `Shells` starts it, and each Shell shows it its sessions. It sets no timer unless something has just been freed, or
//! a big screen is in memory.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};

use super::memory::Levels;
use super::session::Session;
use crate::budget::Budget;
use crate::sys;

/// A terminal that has printed nothing for this long is idle. Freed memory goes back to the system as soon.
const IDLE: Duration = Duration::from_secs(2);
/// The shortest time between two reviews.
const PAUSE: Duration = Duration::from_millis(20);

pub struct Governor {
    budget: Budget,
    levels: Arc<Levels>,
    sessions: Mutex<Vec<Weak<Session>>>,
}

impl Governor {
    pub fn start(budget: Budget) -> Arc<Self> {
        let governor = Arc::new(Self { budget, levels: Arc::default(), sessions: Mutex::default() });
        tokio::spawn(governor.clone().run());
        governor
    }

    pub fn levels(&self) -> Arc<Levels> {
        self.levels.clone()
    }

    pub fn session_started(&self, session: &Arc<Session>) {
        let mut sessions = self.sessions.lock();
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(session));
    }

    async fn run(self: Arc<Self>) {
        loop {
            self.budget.review_requested().await;
            loop {
                let deadline = Instant::now() + IDLE;
                self.review(None);
                while Instant::now() < deadline && timeout_at(deadline, self.next_request()).await.is_ok() {
                    self.review(None);
                }

                let has_big_screen = self.review(Some(IDLE));
                sys::release_memory();
                if !has_big_screen {
                    break;
                }
            }
        }
    }

    async fn next_request(&self) {
        sleep(PAUSE).await;
        self.budget.review_requested().await;
    }

    /// Sets the levels and applies them. With `idle`, terminals that have been silent for so long give up what they can.
    /// Returns whether a big screen is still in memory.
    fn review(&self, idle: Option<Duration>) -> bool {
        let sessions: Vec<Arc<Session>> = self.sessions.lock().iter().filter_map(Weak::upgrade).collect();

        let mut rings = Vec::new();
        let mut scrollbacks = Vec::new();
        for session in &sessions {
            let usage = session.retain(|retention, terminal| retention.usage(terminal));
            rings.push(usage.ring_wanted);
            scrollbacks.push(usage.scrollback);
        }
        self.levels.update(self.budget.room_for_terminals(), &rings, &scrollbacks);

        let mut has_big_screen = false;
        for session in &sessions {
            let silence = session.read(|view| view.last_output().elapsed());
            let is_idle = idle.is_some_and(|idle| silence >= idle);
            has_big_screen |= session.retain(|retention, terminal| retention.reviewed(terminal, is_idle));
        }
        has_big_screen
    }
}
