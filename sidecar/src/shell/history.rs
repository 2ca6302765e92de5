//! What has become of a Shell's sessions: the record that the volume keeps, and what the operator is told.
//!
//! `Shell` owns this, and saves and reports whatever an event changes. There is no I/O here, and time is an argument.
//! A session's end is written once, and one that nobody saw exit is `Lost` and has no exit code.

use ptyard_protocol::limits;
use ptyard_protocol::link::{self, Loss, Restart, SessionPhase, ShellReport};
use ptyard_records::ShellRecord;

use super::end::End;

#[derive(Debug, Clone, PartialEq)]
pub struct History {
    record: ShellRecord,
    /// Of the current session, as is `clients`. Neither is saved.
    busy: bool,
    clients: u32,
}

/// What a session was doing when it was looked at.
#[derive(Debug, Clone, Default)]
pub struct Observation {
    pub cwd: Option<String>,
    pub busy: bool,
    pub clients: u32,
    pub end: Option<End>,
    /// Whether it was asked to end.
    pub stopped: bool,
}

impl History {
    pub fn new(record: ShellRecord) -> Self {
        Self { record, busy: false, clients: 0 }
    }

    pub fn record(&self) -> &ShellRecord {
        &self.record
    }

    pub fn report(&self, uid: &str) -> ShellReport {
        ShellReport {
            uid: uid.into(),
            name: self.record.name.clone(),
            session: self.record.session.clone(),
            busy: self.busy,
            clients: self.clients,
        }
    }

    /// Newest first.
    pub fn sessions(&self) -> impl Iterator<Item = &link::Session> {
        let sessions = std::iter::once(&self.record.session).chain(&self.record.previous);
        sessions.filter(|session| !session.session_id.is_empty())
    }

    pub fn find(&self, session_id: &str) -> Option<&link::Session> {
        self.sessions().find(|session| session.session_id == session_id)
    }

    /// Whether the current session has ended, and the operator is going to start another.
    pub fn awaits_restart(&self) -> bool {
        let session = &self.record.session;
        let has_ended = matches!(session.phase, SessionPhase::Exited | SessionPhase::Lost);
        has_ended && self.record.restart.applies(session.exit_code)
    }

    /// Whether this observation counts as use of the workspace. Idleness counts from the end of a job.
    pub fn shows_use(&self, session_id: &str, observation: &Observation) -> bool {
        self.is_current(session_id) && (self.busy || observation.busy || observation.end.is_some())
    }

    /// A session that the volume shows as running went with the earlier boot.
    pub fn sidecar_restarted(&mut self) {
        if self.record.session.phase == SessionPhase::Running {
            self.record.session.phase = SessionPhase::Lost;
        }
    }

    /// Makes `session` the current one.
    pub fn session_added(&mut self, name: &str, session: link::Session) {
        let replaced = std::mem::replace(&mut self.record.session, session);
        if !replaced.session_id.is_empty() {
            self.record.previous.insert(0, replaced);
            self.record.previous.truncate(limits::PREVIOUS_SESSIONS);
        }
        self.record.name = name.into();
        self.busy = false;
        self.clients = 0;
    }

    /// The operator knows of a lost session, which the volume may not.
    pub fn loss_reported(&mut self, name: &str, loss: &Loss) {
        if !loss.session_id.is_empty() && self.find(&loss.session_id).is_none() {
            let session = link::Session { session_id: loss.session_id.clone(), ..link::Session::default() };
            self.session_added(name, link::Session { phase: SessionPhase::Lost, ..session });
        }
    }

    /// The session may have been replaced by now, and still be ending.
    pub fn session_observed(&mut self, session_id: &str, observation: Observation, now_ms: i64) {
        if self.is_current(session_id) {
            let is_running = observation.end.is_none();
            self.busy = is_running && observation.busy;
            self.clients = if is_running { observation.clients } else { 0 };
        }

        let mut sessions = std::iter::once(&mut self.record.session).chain(&mut self.record.previous);
        let Some(session) = sessions.find(|session| session.session_id == session_id) else { return };
        if observation.cwd.is_some() {
            session.cwd = observation.cwd;
        }
        if let Some(end) = observation.end
            && session.phase == SessionPhase::Running
        {
            session.phase = if end.exit.is_some() { SessionPhase::Exited } else { SessionPhase::Lost };
            session.finished_ms = Some(now_ms);
            session.stopped = observation.stopped;
            session.exit_code = end.exit_code();
            session.signal = end.signal();
        }
    }

    pub fn restart_policy_changed(&mut self, restart: Restart) {
        self.record.restart = restart;
    }

    pub fn driven_session_changed(&mut self, session_id: Option<&str>) {
        self.record.driven = session_id.map(String::from);
    }

    fn is_current(&self, session_id: &str) -> bool {
        self.record.session.session_id == session_id
    }
}

/// What became of a session, as a sentence.
pub fn describe(session: &link::Session) -> String {
    let fate = if let Some(failure) = &session.failure {
        format!("could not start: {}", failure.message)
    } else if let Some(code) = session.exit_code {
        format!("exited with code {code}")
    } else if session.phase == SessionPhase::Running {
        "is running".into()
    } else {
        "was lost with its pod or sidecar".into()
    };

    match &session.cwd {
        Some(cwd) => format!("session {} {fate} (last directory: {cwd})", session.session_id),
        None => format!("session {} {fate}", session.session_id),
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;
    use crate::process::Exit;

    fn running(session_id: &str) -> link::Session {
        link::Session { session_id: session_id.into(), phase: SessionPhase::Running, ..link::Session::default() }
    }

    fn history_of(session_id: &str) -> History {
        let mut history = History::new(ShellRecord::default());
        history.session_added("demo", running(session_id));
        history
    }

    fn ended(code: Option<i32>) -> Observation {
        let exit = code.map(|code| Exit { code, signal: None });
        Observation { end: Some(End { exit, at: Instant::now() }), ..Observation::default() }
    }

    fn busy() -> Observation {
        Observation { busy: true, clients: 2, cwd: Some("/app".into()), ..Observation::default() }
    }

    #[test]
    fn an_end_is_written_once_and_keeps_the_last_directory() {
        let mut history = history_of("a");
        history.session_observed("a", busy(), 1);
        history.session_observed("a", Observation { clients: 2, ..ended(Some(3)) }, 2);
        history.session_observed("a", ended(None), 3);

        let report = history.report("uid");
        assert_eq!(describe(&report.session), "session a exited with code 3 (last directory: /app)");
        assert_eq!(report.session.phase, SessionPhase::Exited);
        assert_eq!(report.session.finished_ms, Some(2));
        assert!(!report.busy);
        assert_eq!(report.clients, 0);
    }

    #[test]
    fn the_end_of_a_replaced_session_leaves_the_current_one_alone() {
        let mut history = history_of("a");
        history.session_added("demo", running("b"));
        history.session_observed("b", busy(), 1);
        let before = history.report("uid");

        assert!(!history.shows_use("a", &ended(Some(0))));
        history.session_observed("a", ended(Some(0)), 2);
        assert_eq!(history.report("uid"), before);
        assert_eq!(history.find("a").unwrap().exit_code, Some(0));
    }

    #[test]
    fn calls_wait_only_for_a_restart_that_will_come() {
        for (restart, observation, expected) in [
            (Restart::Always, busy(), false),
            (Restart::Always, ended(Some(0)), true),
            (Restart::OnFailure, ended(Some(0)), false),
            (Restart::OnFailure, ended(Some(1)), true),
            (Restart::OnFailure, ended(None), true),
            (Restart::Never, ended(None), false),
        ] {
            let mut history = history_of("a");
            history.restart_policy_changed(restart);
            history.session_observed("a", observation.clone(), 1);
            assert_eq!(history.awaits_restart(), expected, "for {restart:?} after {observation:?}");
        }
    }

    #[test]
    fn the_first_look_after_a_job_still_counts_as_use() {
        let mut history = history_of("a");
        let idle = Observation::default();
        assert!(!history.shows_use("a", &idle));

        history.session_observed("a", busy(), 1);
        assert!(history.shows_use("a", &idle));

        history.session_observed("a", idle.clone(), 2);
        assert!(!history.shows_use("a", &idle));
    }

    #[test]
    fn the_oldest_sessions_are_forgotten() {
        let mut history = history_of("0");
        for number in 1..=limits::PREVIOUS_SESSIONS + 1 {
            history.session_added("demo", running(&number.to_string()));
        }
        assert!(history.find("0").is_none());
        assert!(history.find("1").is_some());
    }
}
