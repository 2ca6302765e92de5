//! Keeps a session's output in memory for a reader, and brings it back from the volume if it has left.

use std::sync::Arc;

use ptyard_terminal::{Snapshot, Terminal};

use super::session::Session;

const MISSING: &str = "[ptyard: this session's output cannot be read from the volume]\r\n";

/// A finished session's output stays in memory until the last of these is dropped.
pub struct OutputHold(Arc<Session>);

impl OutputHold {
    /// For a session whose output has not left memory.
    pub(super) fn new(session: &Arc<Session>) -> Self {
        session.retain(|retention, _| retention.hold_taken());
        Self(session.clone())
    }
}

impl Session {
    /// It waits only for output that has left memory. Whatever cannot be brought back lies before the ring's start.
    pub async fn hold_output(self: &Arc<Self>) -> OutputHold {
        let hold = OutputHold::new(self);
        if !self.retain(|retention, _| retention.is_released()) {
            return hold;
        }

        let found = self.output_folder().terminal(&self.id).await;
        self.retain(|retention, terminal| {
            let end = terminal.ring().end();
            let restored = match found {
                Ok(Some(restored)) if restored.ring().end() == end => restored,
                _ => {
                    Terminal::restore(terminal.size(), end, &[], Some(&Snapshot { data: MISSING.into(), offset: end }))
                }
            };
            retention.restored(terminal, restored);
        });
        hold
    }
}

impl Drop for OutputHold {
    fn drop(&mut self) {
        self.0.retain(|retention, _| retention.hold_dropped());
    }
}
