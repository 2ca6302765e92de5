//! Makes one of each record that a sidecar stores, and checks that a later sidecar opens them.

use ptyard_tests::{Namespace, assert_has};
use serde_json::Value;

use crate::build::Build;

const RUN: &str = "mkdir -p app; cd app; V=alive; echo once >>/workspace/runs; (exit 3)";
const PROMPT: &str = "append /workspace/prompts once\nsay remembered";

/// What the release said of a workspace's records.
pub struct Records {
    workspace: String,
    /// The default shell's session, in which the run with an id ran.
    session_id: Value,
    /// The recording of a command that had ended.
    finished_cast: String,
    /// The recording of a shell that was live when its pod went.
    live_cast: String,
    turn: Value,
    history: Vec<Value>,
}

impl Records {
    pub async fn make(ns: &Namespace, build: &Build, workspace: &str) -> Self {
        let run = build.answer(ns, &["run", workspace, RUN, "--id=first"]).await;
        assert_eq!(run["exitCode"], 3);

        let job = format!("{workspace}/job");
        build.ptyard(ns, &["start", &job, "--record", "--", "sh", "-c", "echo job€; read x; exit 6"]).await.ok();
        build.ptyard(ns, &["send", &job, "\n"]).await;
        build.ptyard(ns, &["wait", &job]).await.exits(6);
        let finished_cast = cast(ns, build, &job).await;
        assert_has!(finished_cast, "job€");

        let live = format!("{workspace}/live");
        build.ptyard(ns, &["start", &live, "--record"]).await.ok();
        build.ptyard(ns, &["run", &live, "cd /tmp; echo live$((1+1))"]).await.ok();
        let live_cast = cast(ns, build, &live).await;
        assert_has!(live_cast, "live2");

        let turn = build.answer(ns, &["prompt", workspace, PROMPT, "--id=first"]).await;
        assert_eq!(turn["message"], "remembered");

        Self {
            workspace: workspace.into(),
            session_id: run["sessionId"].clone(),
            finished_cast,
            live_cast,
            turn,
            history: history(ns, build, workspace).await,
        }
    }

    /// While the pod is the same, so are the shell and its variables.
    pub async fn assert_sessions_are_alive(&self, ns: &Namespace, build: &Build) {
        let answer = build.answer(ns, &["run", &self.workspace, "echo $V $PWD"]).await;
        assert_eq!(answer["output"], "alive /workspace/app\n");
        assert_eq!(answer["sessionId"], self.session_id);
    }

    /// For a workspace that has had one new pod since the records were made.
    pub async fn assert_they_open(&self, ns: &Namespace, build: &Build) {
        self.assert_runs_open(ns, build).await;
        self.assert_shells_open(ns, build).await;
        self.assert_conversation_opens(ns, build).await;

        let evidence = build.ptyard(ns, &["run", &self.workspace, "cat runs prompts ~/setups"]).await.ok();
        assert_eq!(evidence, "once\nonce\nran\n", "the run, the prompt and the setup each happened once");
    }

    /// For a workspace that has run on the current sidecar, and has no pod now.
    pub async fn assert_they_are_archived(&self, ns: &Namespace, build: &Build) {
        ns.when("Workspace", &self.workspace, "Archived").await;

        let history = history(ns, build, &self.workspace).await;
        assert!(history.starts_with(&self.history), "{history:#?}\ndoes not start with\n{:#?}", self.history);
        assert_eq!(build.answer(ns, &["agent", "status", &self.workspace]).await["turns"], 2);
        assert_eq!(cast(ns, build, &format!("{}/job", self.workspace)).await, self.finished_cast);

        assert!(ns.get("Pod", &format!("ws-{}", self.workspace)).await.is_null());
    }

    async fn assert_runs_open(&self, ns: &Namespace, build: &Build) {
        let repeated = build.answer(ns, &["run", &self.workspace, RUN, "--id=first"]).await;
        assert_eq!(repeated["sessionId"], self.session_id);
        assert_eq!(repeated["exitCode"], 3);

        let next = build.answer(ns, &["run", &self.workspace, "true"]).await;
        assert_eq!(next["lost"]["sessionId"], self.session_id);
        assert_eq!(next["lost"]["cwd"], "/workspace/app");
    }

    async fn assert_shells_open(&self, ns: &Namespace, build: &Build) {
        let job = format!("{}/job", self.workspace);
        build.ptyard(ns, &["wait", &job]).await.exits(6);
        assert_eq!(cast(ns, build, &job).await, self.finished_cast);

        let live = format!("{}/live", self.workspace);
        assert_eq!(build.answer(ns, &["run", &live, "true"]).await["lost"]["cwd"], "/tmp");
        // The shell's next prompt may have been recorded after the first reading.
        let previous = build.ptyard(ns, &["logs", &live, "--cast", "--previous"]).await.ok();
        assert!(previous.starts_with(&self.live_cast), "{previous}\ndoes not start with\n{}", self.live_cast);
    }

    async fn assert_conversation_opens(&self, ns: &Namespace, build: &Build) {
        let history = history(ns, build, &self.workspace).await;
        assert!(history.starts_with(&self.history), "{history:#?}\ndoes not start with\n{:#?}", self.history);

        assert_eq!(build.answer(ns, &["prompt", &self.workspace, PROMPT, "--id=first"]).await, self.turn);
        assert_eq!(build.answer(ns, &["prompt", &self.workspace, "recall"]).await["message"], PROMPT);
        assert_eq!(build.answer(ns, &["agent", "status", &self.workspace]).await["turns"], 2);
    }
}

async fn cast(ns: &Namespace, build: &Build, target: &str) -> String {
    build.ptyard(ns, &["logs", target, "--cast"]).await.ok()
}

async fn history(ns: &Namespace, build: &Build, target: &str) -> Vec<Value> {
    let page = build.answer(ns, &["agent", "history", target]).await;
    let entries = page["entries"].as_array().unwrap().clone();
    assert!(!entries.is_empty());
    entries
}
