//! One Shell through its sessions: which is current, what became of the earlier ones, and the record of both.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ptyard_protocol::limits;
use ptyard_protocol::link::{self, Restart, SessionPhase, ShellReport, Start};
use ptyard_records::{Ledger, ShellRecord as Record, layout};
use tokio::time::{sleep, timeout};

use super::{Session, launch, recorder};
use crate::process::Tag;
use crate::store::Saved;
use crate::{Host, now_ms};

/// How long a call waits for a recording to catch up.
const RECORDER_WAIT: Duration = Duration::from_secs(5);
/// How soon after input or output the directory and the foreground are looked at.
const LOOK_AFTER: Duration = Duration::from_millis(200);
/// How often they are looked at while a silent job runs in an interactive shell.
const LOOK_WHILE_BUSY: Duration = Duration::from_secs(2);
/// How long a call waits for the session that the restart policy promises.
const RESTART_WAIT: Duration = Duration::from_secs(10);

/// A session with its output, or only the record of one.
pub enum Target {
    Live(Arc<Session>),
    Past(link::Session),
}

pub struct Shell {
    uid: String,
    host: Arc<Host>,
    saved: Saved<Record>,
    pub(super) casts: PathBuf,
    pub ledger: Mutex<Ledger>,
    inner: Mutex<Inner>,
}

struct Inner {
    record: Record,
    /// The latest two sessions of this boot, newest first.
    live: Vec<Arc<Session>>,
    /// Of those that are recorded.
    recordings: Vec<(String, recorder::Progress)>,
    tag: Tag,
    busy: bool,
    clients: u32,
}

impl Shell {
    pub(super) fn open(host: Arc<Host>, folder: &Path, uid: String, mut record: Record) -> Arc<Self> {
        let saved = Saved::new(folder.into());
        if record.session.phase == SessionPhase::Running {
            record.session.phase = SessionPhase::Lost;
            saved.save(&record);
        }
        let inner =
            Inner { record, live: Vec::new(), recordings: Vec::new(), tag: Tag::random(), busy: false, clients: 0 };
        let ledger = Mutex::new(Ledger::open(layout::runs(folder)));
        Arc::new(Self { uid, host, saved, casts: layout::casts(folder), ledger, inner: Mutex::new(inner) })
    }

    pub fn host(&self) -> &Arc<Host> {
        &self.host
    }

    pub(super) fn report(&self) -> ShellReport {
        let Inner { record, busy, clients, .. } = &*self.inner.lock();
        let (uid, name, session) = (self.uid.clone(), record.name.clone(), record.session.clone());
        ShellReport { uid, name, session, busy: *busy, clients: *clients }
    }

    /// Applies a change, and saves and reports it if it is one.
    fn update(&self, change: impl FnOnce(&mut Inner)) {
        let mut inner = self.inner.lock();
        let (record, shown) = (inner.record.clone(), (inner.busy, inner.clients));
        change(&mut inner);
        if inner.record != record {
            self.saved.save(&inner.record);
        }
        if inner.record != record || (inner.busy, inner.clients) != shown {
            self.host.announce();
        }
    }

    /// Makes `session` the current one.
    pub(super) fn succeed(&self, name: &str, session: link::Session) {
        self.update(|inner| {
            let record = &mut inner.record;
            let last = std::mem::replace(&mut record.session, session);
            if !last.session_id.is_empty() {
                record.previous.insert(0, last);
                record.previous.truncate(limits::PREVIOUS_SESSIONS);
            }
            (record.name, inner.busy, inner.clients) = (name.into(), false, 0);
        });
    }

    pub(super) fn start(self: &Arc<Self>, start: &Start) {
        if self.latest().is_some_and(|session| session.child.is_running()) {
            self.stop();
        }
        let tag = {
            let mut inner = self.inner.lock();
            (inner.tag, inner.record.restart) = (inner.tag.next(), start.restart);
            inner.tag
        };
        let record = link::Session { session_id: start.session_id.clone(), started_ms: now_ms(), ..Default::default() };
        let record = match launch::launch(&self.host, start, tag) {
            Ok((child, pty)) => {
                let pid = Some(child.pid.as_raw_nonzero().get());
                let (id, size) = (start.session_id.clone(), start.size.clamped());
                let session = Session::start(self.host.clone(), id, child, pty, size, start.command.is_empty());
                let live = &mut self.inner.lock().live;
                live.insert(0, session.clone());
                live.truncate(2);
                tokio::spawn(self.clone().follow(session));
                let cwd = self.host.directory(start.working_dir.as_deref()).ok().map(|cwd| cwd.display().to_string());
                link::Session { phase: SessionPhase::Running, pid, cwd, ..record }
            }
            Err(failure) => link::Session {
                phase: SessionPhase::Failed,
                finished_ms: Some(now_ms()),
                failure: Some(failure),
                ..record
            },
        };
        self.succeed(&start.name, record);
        if let Some(session) = self.latest().filter(|session| start.record && session.id == start.session_id) {
            let inner = &mut *self.inner.lock();
            let earlier = inner.record.previous.iter().map(|past| past.session_id.clone()).collect();
            inner.recordings.insert(0, (session.id.clone(), recorder::start(session, self.casts.clone(), earlier)));
            inner.recordings.truncate(2);
        }
    }

    /// Returns once a session's recording holds its output up to `offset`, or is complete, or does not exist.
    pub(super) async fn recorded(&self, session_id: &str, offset: u64) {
        let found = self.inner.lock().recordings.iter().find(|(id, _)| id == session_id).cloned();
        if let Some((_, mut progress)) = found {
            let _ = timeout(RECORDER_WAIT, progress.wait_for(|written| *written >= Some(offset))).await;
        }
    }

    /// Keeps the record in step with a session. It wakes only after something has happened there.
    async fn follow(self: Arc<Self>, session: Arc<Session>) {
        let look = async {
            loop {
                sleep(LOOK_AFTER).await;
                if self.observe(&session) && session.interactive {
                    let _ = timeout(LOOK_WHILE_BUSY, session.stirred.notified()).await;
                } else {
                    session.stirred.notified().await;
                }
            }
        };
        tokio::select! {
            () = look => {}
            _ = session.child.exited() => {}
            () = self.host.stopping() => return,
        }
        session.ended().await;
        self.observe(&session);
    }

    /// Records what a session is doing now, and says whether it is busy.
    fn observe(&self, session: &Session) -> bool {
        let (cwd, busy) = (session.cwd(), session.is_busy());
        let (end, stopped, clients) = {
            let state = session.lock();
            (state.end.clone(), state.stopped, state.viewers.len() as u32)
        };
        self.update(|inner| {
            if inner.record.session.session_id == session.id {
                // Idleness counts from the end of a job.
                if inner.busy || busy || end.is_some() {
                    self.host.touch();
                }
                (inner.busy, inner.clients) = if end.is_some() { (false, 0) } else { (busy, clients) };
            }
            let mut records = std::iter::once(&mut inner.record.session).chain(&mut inner.record.previous);
            let Some(record) = records.find(|record| record.session_id == session.id) else { return };
            record.cwd = cwd.or(record.cwd.take());
            if let Some(end) = end.filter(|_| record.phase == SessionPhase::Running) {
                record.phase = if end.exit.is_some() { SessionPhase::Exited } else { SessionPhase::Lost };
                (record.finished_ms, record.stopped) = (Some(now_ms()), stopped);
                (record.exit_code, record.signal) =
                    end.exit.map_or((None, None), |exit| (Some(exit.code), exit.signal));
            }
        });
        busy
    }

    /// The latest session that this boot started.
    pub(super) fn latest(&self) -> Option<Arc<Session>> {
        self.inner.lock().live.first().cloned()
    }

    /// The record of a session, by default the current one.
    pub fn record(&self, id: Option<&str>) -> Option<link::Session> {
        let record = &self.inner.lock().record;
        std::iter::once(&record.session)
            .chain(&record.previous)
            .find(|past| id.is_none_or(|id| past.session_id == id))
            .cloned()
    }

    pub fn find(&self, id: &str) -> Option<Target> {
        let live = self.inner.lock().live.iter().find(|session| session.id == id).cloned();
        live.map(Target::Live).or_else(|| self.record(Some(id)).map(Target::Past))
    }

    pub fn current(&self) -> Target {
        let record = self.record(None).unwrap_or_default();
        self.find(&record.session_id).unwrap_or(Target::Past(record))
    }

    /// The current session or, if that has ended and is about to be replaced, the next.
    pub async fn upcoming(&self) -> Target {
        let settled = self.host.until(|| {
            self.latest().filter(|session| session.lock().end.is_some()).inspect(|ended| _ = self.observe(ended));
            let Record { session, restart, .. } = &self.inner.lock().record;
            (matches!(session.phase, SessionPhase::Running | SessionPhase::Failed)
                || !restart.applies(session.exit_code))
            .then_some(())
        });
        let _ = timeout(RESTART_WAIT, settled).await;
        self.current()
    }

    /// The session that a program last drove and has not seen end.
    pub fn driven(&self) -> Option<String> {
        self.inner.lock().record.driven.clone()
    }

    pub fn set_driven(&self, id: Option<&str>) {
        if self.driven().as_deref() != id {
            self.update(|inner| inner.record.driven = id.map(String::from));
        }
    }

    /// Ends the process tree because the Shell's spec says so. No call waits for a next session after this.
    pub(super) fn stop(&self) -> tokio::task::JoinHandle<()> {
        self.update(|inner| inner.record.restart = Restart::Never);
        let session = self.latest();
        tokio::spawn(async move {
            if let Some(session) = session
                && let Err(error) = session.stop(crate::drive::DEFAULT_GRACE).await
            {
                eprintln!("cannot stop session {}: {error}", session.id);
            }
        })
    }

    pub(super) async fn erase(&self) {
        if let Some(session) = self.latest() {
            self.recorded(&session.id, u64::MAX).await;
        }
        self.saved.remove();
    }

    /// Marks a running session as lost, because the sidecar is going away.
    pub(super) async fn abandon(&self) {
        if let Some(session) = self.latest() {
            session.cwd();
            session.finish(session.child.exit());
            self.observe(&session);
        }
        let _ = self.saved.flushed().await;
    }
}

/// What became of a session, as a sentence.
pub fn describe(session: &link::Session) -> String {
    let fate = match (session.phase, session.exit_code, &session.failure) {
        (_, _, Some(failure)) => format!("could not start: {}", failure.message),
        (_, Some(code), _) => format!("exited with code {code}"),
        (SessionPhase::Running, ..) => "is running".into(),
        _ => "was lost with its pod or sidecar".into(),
    };
    let place = session.cwd.as_ref().map(|cwd| format!(" (last directory: {cwd})")).unwrap_or_default();
    format!("session {} {fate}{place}", session.session_id)
}
