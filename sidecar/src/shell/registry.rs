//! The workspace's shells by their object's UID, and the operator's orders about them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_protocol::limits;
use ptyard_protocol::link::{ShellReport, Start};
use ptyard_records::{ShellRecord as Record, layout};

use super::{Session, Shell};
use crate::{Host, store};

pub struct Shells {
    host: Arc<Host>,
    folder: PathBuf,
    all: Mutex<BTreeMap<String, Arc<Shell>>>,
}

impl Shells {
    /// Reads the volume's records. Whatever they show as running went with an earlier boot.
    pub fn open(host: Arc<Host>) -> Self {
        let folder = layout::shells(&host.paths.state);
        let open =
            |store::Stored { uid, folder, record }| (uid.clone(), Shell::open(host.clone(), &folder, uid, record));
        let all = Mutex::new(store::load_all(&folder).into_iter().map(open).collect());
        Self { host, folder, all }
    }

    pub fn get(&self, uid: &str) -> Option<Arc<Shell>> {
        self.all.lock().get(uid).cloned()
    }

    fn list(&self) -> Vec<Arc<Shell>> {
        self.all.lock().values().cloned().collect()
    }

    pub fn reports(&self) -> Vec<ShellReport> {
        self.list().iter().map(|shell| shell.report()).collect()
    }

    /// The latest session of every shell.
    pub fn sessions(&self) -> Vec<Arc<Session>> {
        self.list().iter().filter_map(|shell| shell.latest()).collect()
    }

    /// The shell, if this session is new to it. The operator enforces the limit on shells; the room beyond it is for
    /// those that are being forgotten.
    fn for_new_session(&self, uid: &str, session_id: &str) -> Option<Arc<Shell>> {
        let mut all = self.all.lock();
        if !all.contains_key(uid) && all.len() < 2 * limits::SHELLS && crate::is_uid(uid) {
            all.insert(
                uid.into(),
                Shell::open(self.host.clone(), &self.folder.join(uid), uid.into(), Record::default()),
            );
        }
        all.get(uid).filter(|shell| shell.find(session_id).is_none()).cloned()
    }

    pub fn start(&self, start: &Start) {
        if start.boot_id == self.host.boot_id
            && let Some(shell) = self.for_new_session(&start.uid, &start.session_id)
        {
            shell.start(start);
        }
    }

    pub fn remember(&self, report: ShellReport) {
        let shell = self.for_new_session(&report.uid, &report.session.session_id);
        if let Some(shell) = shell.filter(|shell| shell.latest().is_none()) {
            shell.succeed(&report.name, report.session);
        }
    }

    pub fn stop(&self, uid: &str, session_id: &str) {
        if let Some(shell) = self.get(uid).filter(|shell| shell.report().session.session_id == session_id) {
            shell.stop();
        }
    }

    pub async fn forget(&self, uid: &str) {
        if let Some(shell) = self.get(uid) {
            let _ = shell.stop().await;
            shell.erase().await;
            self.all.lock().remove(uid);
            self.host.announce();
        }
    }

    pub async fn abandon(&self) {
        futures::future::join_all(self.list().iter().map(|shell| shell.abandon())).await;
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::link::SessionPhase;

    use super::*;
    use crate::shell::Target;

    #[tokio::test]
    async fn a_version_1_record_opens_whole_and_its_running_session_is_lost() {
        let state = store::tests::fixture(1);
        let shells = Shells::open(Host::for_tests(state.path()));
        let [report] = &shells.reports()[..] else { panic!("the fixture has one shell") };
        assert_eq!((report.name.as_str(), report.session.phase), ("demo", SessionPhase::Lost));
        assert_eq!((report.session.cwd.as_deref(), report.session.exit_code), (Some("/workspace/app"), None));

        let shell = shells.get(&report.uid).unwrap();
        let Some(Target::Past(earlier)) = shell.find("5c1d0e7a9b3f2468") else { panic!("no earlier session") };
        assert_eq!((earlier.exit_code, earlier.signal.as_deref()), (Some(137), Some("SIGKILL")));
        assert_eq!(shell.driven(), Some(report.session.session_id.clone()));
    }

    #[tokio::test]
    async fn a_start_for_another_boot_is_refused() {
        let state = tempfile::tempdir().unwrap();
        let shells = Shells::open(Host::for_tests(state.path()));
        let start = Start { uid: "a".into(), session_id: "s".into(), command: vec!["true".into()], ..Start::default() };
        shells.start(&Start { boot_id: "earlier".into(), ..start });
        assert_eq!(shells.reports(), []);
    }
}
