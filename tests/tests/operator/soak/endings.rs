//! The jobs and turns whose ends a workspace's clients have seen, and which of their records a fault may have cost.

/// A workspace may have 256 Shells.
const KEPT_JOBS: usize = 200;

#[derive(Debug, Clone)]
pub struct Ending {
    /// The job's Shell, or the turn's id.
    pub name: String,
    /// The job's last line or the turn's message, unless it was cut short.
    pub last_words: Option<String>,
    /// Whether the volume was full, or the sidecar was killed, around the time that it ended.
    pub is_at_risk: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Endings {
    pub jobs: Vec<Ending>,
    pub turns: Vec<Ending>,
    is_at_risk: bool,
}

impl Endings {
    pub fn add_job(&mut self, shell: &str, last_line: Option<String>) {
        self.jobs.push(Ending { name: shell.into(), last_words: last_line, is_at_risk: self.is_at_risk });
    }

    pub fn add_turn(&mut self, id: &str, message: Option<String>) {
        self.turns.push(Ending { name: id.into(), last_words: message, is_at_risk: self.is_at_risk });
    }

    /// A job to delete, once there are too many. It is any but the last, so that those of every round remain.
    pub fn take_surplus_job(&mut self) -> Option<Ending> {
        if self.jobs.len() <= KEPT_JOBS {
            return None;
        }
        Some(self.jobs.remove(fastrand::usize(..KEPT_JOBS)))
    }

    /// Call it before the fault strikes. Output is written behind, so the job that has just ended is at risk too.
    pub fn begin_risk(&mut self) {
        self.is_at_risk = true;
        if let Some(job) = self.jobs.last_mut() {
            job.is_at_risk = true;
        }
    }

    /// Call it once all that was under way during the fault has ended.
    pub fn end_risk(&mut self) {
        self.is_at_risk = false;
    }
}
