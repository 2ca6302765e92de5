//! Work that nobody watches, and that someone wants to read in the morning.

use serde_json::{Value, json};

use crate::namespace::Namespace;
use crate::user::User;
use crate::{agents, assert_has};

/// In the workspace `demo`, a setup script has run, the job `demo/job` has failed, and the agent has taken a turn.
/// Each has printed the namespace's name, so that no two namespaces have the same records.
pub struct NightShift<'a> {
    ns: &'a Namespace,
    /// Has the view role.
    pub viewer: User,
    /// As the sidecar gave it.
    history: Value,
}

impl<'a> NightShift<'a> {
    /// The workspace's volume is deleted when it expires.
    pub async fn work(ns: &'a Namespace) -> Self {
        let mut spec = agents::scripted(&[]);
        spec["storage"] = json!({"size": "1Gi", "whenDeleted": "Delete"});
        spec["setup"] = json!(format!("echo set up {}", ns.name));
        ns.workspace("demo", spec).await;

        ns.script("job", &format!("seq 3000; echo failed in {}; exit 3", ns.name), json!({"record": true})).await;
        ns.ptyard(&["prompt", "demo", &format!("say done in {}", ns.name)]).await.ok();
        ns.when("Shell", "demo.job", "Failed").await;

        let history = ns.answer(&["agent", "history", "demo"]).await["entries"].take();
        Self { ns, viewer: ns.user("viewer", json!("ptyard-view")).await, history }
    }

    /// Reads it all with the command line, which must have no warning to give.
    pub async fn assert_all_can_be_read(&self) {
        self.assert_readable_with(&[]).await;
        self.assert_readable_with(&self.viewer.gateway_flags()).await;

        // The view role may not wait for a Shell.
        self.ns.ptyard(&["wait", "demo/job"]).await.exits(3);
    }

    async fn assert_readable_with(&self, flags: &[&str]) {
        let name = &self.ns.name;
        let read = async |arguments: &[&str]| {
            let output = self.ns.ptyard(&[flags, arguments].concat()).await.exits(0);
            assert!(!output.stderr.contains("behind"), "{arguments:?}: {}", output.stderr);
            output
        };

        let numbers: String = (1..=3000).map(|number| format!("{number}\n")).collect();
        let last_line = format!("failed in {name}");
        assert_eq!(read(&["logs", "demo/job"]).await.stdout, format!("{numbers}{last_line}\n"));
        assert_has!(read(&["screen", "demo/job"]).await.stdout, format!("3000\n{last_line}"));
        assert_has!(read(&["logs", "demo/job", "--cast"]).await.stdout, last_line);
        assert_has!(read(&["logs", "demo", "--setup"]).await.stdout, format!("set up {name}"));

        assert_eq!(read(&["-o", "json", "agent", "history", "demo"]).await.json()["entries"], self.history);
        assert_eq!(read(&["agent", "wait", "demo"]).await.stdout, format!("done in {name}\n"));
        let status = read(&["-o", "json", "agent", "status", "demo"]).await.json();
        assert_eq!(status["turns"], 1);
        assert_eq!(status["lastStopReason"], "end_turn");
    }

    /// Returns once the workspace has expired and its volume has gone.
    pub async fn expire(&self) {
        self.ns.expire("demo").await;
        self.ns.gone("PersistentVolumeClaim", "ws-demo").await;
    }
}
