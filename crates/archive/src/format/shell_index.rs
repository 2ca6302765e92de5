//! A Shell's `index.json`: how its sessions and runs ended, and which blobs hold their output.

use std::collections::HashMap;

use ptyard_protocol::limits;
use ptyard_protocol::link::Session;
use ptyard_protocol::records::FinishedRun;
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::document::Document;

/// The most sessions and runs that are kept. Each is more than a pull can bring, so what was dropped stays away.
const SESSIONS: usize = 32;
const RUNS: usize = 2 * limits::RUN_IDS;
/// A sidecar that has dropped an id lists nearly as many runs as it keeps. One may be active, and some withdrawn.
const FULL_LEDGER: usize = limits::RUN_IDS / 2;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ShellIndex {
    /// Oldest first.
    pub sessions: Vec<StoredSession>,
    /// Oldest first.
    pub runs: Vec<FinishedRun>,
}

impl Document for ShellIndex {}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredSession {
    /// It is never `Running`.
    pub ending: Session,
    /// Whether it is final. One that was taken while it ran, or of which a part could not be had, is not.
    pub sealed: bool,
    pub output: Part<Output>,
    /// The answer of `log/screen`.
    pub screen: Part<Blob>,
    /// The answer of `log/cast`, in pieces.
    pub recording: Part<Vec<Blob>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Part<T> {
    Kept(T),
    /// The sidecar did not have it.
    Missing,
    /// The Workspace had `keepOutput: false`.
    Withheld,
    /// Pulling it failed, and will be tried again.
    Pending,
}

/// The end of what a session printed, as the terminal's own bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// The offset of the first byte.
    pub start: u64,
    pub content: Blob,
    /// The terminal's last width, which plain text depends on.
    pub cols: u16,
    /// Whether the session may have printed more after this.
    pub incomplete: bool,
}

impl<T> Part<T> {
    pub fn kept(&self) -> Option<&T> {
        match self {
            Self::Kept(content) => Some(content),
            Self::Missing | Self::Withheld | Self::Pending => None,
        }
    }

    /// Nothing but newer content takes the place of content.
    fn replace(&mut self, newer: Self) {
        if newer.kept().is_some() || self.kept().is_none() {
            *self = newer;
        }
    }

    /// Nothing takes the place of content.
    fn fill(&mut self, newer: Self) {
        if self.kept().is_none() {
            *self = newer;
        }
    }
}

impl StoredSession {
    pub fn id(&self) -> &str {
        &self.ending.session_id
    }

    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let output = self.output.kept().map(|output| &output.content);
        output.into_iter().chain(self.screen.kept()).chain(self.recording.kept().into_iter().flatten())
    }
}

impl ShellIndex {
    pub fn session(&self, id: &str) -> Option<&StoredSession> {
        self.sessions.iter().find(|session| session.id() == id)
    }

    pub fn is_sealed(&self, id: &str) -> bool {
        self.session(id).is_some_and(|session| session.sealed)
    }

    /// Adds a session, or completes one that is not sealed. Returns those that are dropped to make room.
    pub fn put_session(&mut self, session: StoredSession) -> Vec<StoredSession> {
        match self.sessions.iter_mut().find(|known| known.id() == session.id()) {
            Some(known) if known.sealed => {}
            Some(known) if known.ending.exit_code.is_some() => {
                known.sealed = session.sealed;
                known.output.fill(session.output);
                known.screen.fill(session.screen);
                known.recording.fill(session.recording);
            }
            Some(known) => {
                known.ending = session.ending;
                known.sealed = session.sealed;
                known.output.replace(session.output);
                known.screen.replace(session.screen);
                known.recording.replace(session.recording);
            }
            None => self.sessions.push(session),
        }

        self.sessions.drain(..self.sessions.len().saturating_sub(SESSIONS)).collect()
    }

    /// Adds the new runs of `sessions`, which are those that the operator names, oldest first.
    ///
    /// An id can come again only after its earlier run: on a volume that is new, or whose ledger has since dropped it.
    pub fn put_runs(&mut self, runs: Vec<FinishedRun>, sessions: &[String]) {
        let mut latest: HashMap<String, Place> =
            self.runs.iter().filter_map(|run| Some((run.id.clone(), Place::of(run, sessions)?))).collect();
        let is_ledger_full = runs.len() >= FULL_LEDGER;

        for run in runs {
            let Some(place) = Place::of(&run, sessions) else { continue };
            let is_new = match latest.get(&run.id) {
                None => true,
                Some(known) if known.session == place.session => is_ledger_full && known.is_before(&place),
                Some(known) => known.session < place.session,
            };
            if is_new {
                latest.insert(run.id.clone(), place);
                self.runs.push(run);
            }
        }
        self.runs.drain(..self.runs.len().saturating_sub(RUNS));
    }
}

/// When a run began.
struct Place {
    /// Its session's index among those that the operator names.
    session: usize,
    offset: Option<u64>,
}

impl Place {
    fn of(run: &FinishedRun, sessions: &[String]) -> Option<Self> {
        let session = sessions.iter().position(|id| *id == run.session_id)?;
        Some(Self { session, offset: run.output.map(|span| span.start) })
    }

    fn is_before(&self, other: &Self) -> bool {
        self.offset.zip(other.offset).is_some_and(|(own, others)| own < others)
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::records::Span;

    use super::*;

    fn sealed(id: &str, exit_code: Option<i32>, screen: Part<Blob>) -> StoredSession {
        let ending = Session { session_id: id.into(), exit_code, ..Session::default() };
        StoredSession { ending, sealed: true, output: Part::Missing, screen, recording: Part::Missing }
    }

    fn kept(content: &str) -> Part<Blob> {
        Part::Kept(Blob::of(content.as_bytes()))
    }

    #[test]
    fn a_sealed_session_is_written_once() {
        let mut index = ShellIndex::default();
        index.put_session(sealed("a", Some(3), kept("failed")));

        index.put_session(sealed("a", Some(0), kept("passed")));

        assert_eq!(index.sessions, [sealed("a", Some(3), kept("failed"))]);
    }

    #[test]
    fn a_session_that_was_taken_while_it_ran_loses_nothing_to_a_later_pod() {
        let mut index = ShellIndex::default();
        index.put_session(StoredSession { sealed: false, ..sealed("a", None, kept("early")) });
        index.put_session(StoredSession { sealed: false, ..sealed("a", None, kept("later")) });

        index.put_session(sealed("a", Some(1), Part::Missing));

        assert_eq!(index.sessions, [sealed("a", Some(1), kept("later"))]);
    }

    #[test]
    fn a_finished_session_with_a_part_to_come_gains_that_part_and_changes_nothing_else() {
        let mut index = ShellIndex::default();
        let first = sealed("a", Some(3), kept("failed"));
        index.put_session(StoredSession { sealed: false, recording: Part::Pending, ..first.clone() });

        let recording = Part::Kept(vec![Blob::of(b"cast")]);
        index.put_session(StoredSession { recording: recording.clone(), ..sealed("a", Some(0), kept("passed")) });

        assert_eq!(index.sessions, [StoredSession { recording, ..first }]);
    }

    #[test]
    fn an_id_that_a_full_ledger_has_dropped_and_run_again_has_its_later_result() {
        let run = |id: &str, start, code| FinishedRun {
            id: id.into(),
            session_id: "same".into(),
            exit_code: Some(code),
            output: Some(Span { start, end: start }),
            ..FinishedRun::default()
        };
        let sessions = ["same".to_owned()];

        for (others, start, expected) in [(limits::RUN_IDS - 1, 900, 1), (limits::RUN_IDS - 1, 5, 0), (3, 900, 0)] {
            let mut index = ShellIndex::default();
            index.put_runs(vec![run("test", 5, 0)], &sessions);

            let mut listed: Vec<_> = (0..others).map(|number| run(&number.to_string(), 10, 0)).collect();
            listed.push(run("test", start, 1));
            index.put_runs(listed, &sessions);

            let answer = index.runs.iter().rfind(|run| run.id == "test").unwrap();
            assert_eq!(answer.exit_code, Some(expected), "after {others} others, at {start}");
        }
    }

    #[test]
    fn the_oldest_session_makes_room() {
        let mut index = ShellIndex::default();
        for number in 0..SESSIONS {
            assert_eq!(index.put_session(sealed(&number.to_string(), None, Part::Missing)), []);
        }

        assert_eq!(index.put_session(sealed("new", None, Part::Missing)), [sealed("0", None, Part::Missing)]);
    }

    #[test]
    fn a_run_keeps_its_first_result_unless_a_later_session_has_its_id() {
        let run = |session_id: &str, code| FinishedRun {
            id: "test".into(),
            session_id: session_id.into(),
            exit_code: Some(code),
            ..FinishedRun::default()
        };
        let sessions = ["earlier", "same", "later"].map(String::from);

        for (session_id, expected) in [("invented", 1), ("earlier", 1), ("same", 1), ("later", 0)] {
            let mut index = ShellIndex::default();
            index.put_runs(vec![run("same", 1)], &sessions);

            index.put_runs(vec![run(session_id, 0), run("same", 2)], &sessions);

            assert_eq!(index.runs.last().unwrap().exit_code, Some(expected), "for {session_id}");
        }
    }
}
