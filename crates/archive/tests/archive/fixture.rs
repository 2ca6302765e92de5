//! Every release reads the folders of `fixtures/`, which a real sidecar's records were pulled into. Never edit them.

use ptyard_protocol::agent::{ConversationState, Turn};
use ptyard_protocol::attach::Screen;
use ptyard_protocol::checkpoint::CheckpointList;
use ptyard_protocol::drive;
use ptyard_protocol::routes::Operation::*;
use ptyard_protocol::task::Summary;
use serde_json::json;

use crate::support::{Call, Site};

const FIXTURE: &str = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/fixtures/archive-v1");
const CHANGES: &str = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/fixtures/archive-v1-changes");

#[tokio::test]
async fn version_1_is_read() {
    let site = Site::with(|settings| settings.url = FIXTURE.into()).await;

    let listed = site.archive.workspaces().await.unwrap();
    assert_eq!(listed[0].name.as_deref(), Some("demo"));
    assert!(listed[0].objects.iter().map(|object| &object.name).eq(["nightly", "fix"]));

    assert!(site.read(&Call::new(ShellLog, "job")).await.text().contains("failing\n"));
    assert!(site.read(&Call::new(ShellScreen, "job")).await.json::<Screen>().text.contains("failing\n"));
    assert!(site.read(&Call::new(ShellCast, "job")).await.text().contains("failing"));
    let run: drive::Answer = site.read(&Call::new(ShellWait, "job").body(json!({"id": "test"}))).await.json();
    assert_eq!(run.output, "failing\n");
    assert_eq!(run.exit_code, Some(2));

    assert_eq!(site.history().await.len(), 4);
    assert_eq!(site.read(&Call::new(ConversationStatus, "talk")).await.json::<ConversationState>().turns, 1);
    assert_eq!(site.read(&Call::new(ConversationWait, "talk")).await.json::<Turn>().message.unwrap(), "hello");

    assert!(site.read(&Call::new(SetupLog, "workspace")).await.text().contains("set up\n"));
    assert_eq!(site.read(&Call::new(AgentLog, "workspace")).await.status, 200);
}

#[tokio::test]
async fn version_1_of_checkpoints_and_tasks_is_read() {
    let site = Site::with(|settings| settings.url = CHANGES.into()).await;
    let diff = async |query| site.read(&Call::new(ConversationDiff, "talk").query(query)).await.body;

    let list: CheckpointList = site.read(&Call::new(ConversationCheckpoints, "talk")).await.json();
    assert!(list.turns.iter().map(|turn| &turn.id).eq(["clone", "task-1-1"]));
    assert!(diff("turn=2").await.ends_with(b" caf\xe9\n+more\n"));
    assert!(diff("").await.ends_with(b"+caf\xe9\n+more\n"));

    let summary: Summary = site.read(&Call::new(TaskSummary, "workspace")).await.json();
    assert_eq!(summary.attempts[0].verify_exit_code, Some(3));
    assert!(site.read(&Call::new(TaskVerifyLog, "workspace")).await.text().contains("failing\n"));
    assert!(site.read(&Call::new(TaskDiff, "workspace")).await.body.ends_with(b" caf\xe9\n+more\n"));
}
