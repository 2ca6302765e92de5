//! Every release reads `fixtures/archive-v1`, which a real sidecar's records were pulled into. Never edit it.

use ptyard_protocol::agent::{ConversationState, Turn};
use ptyard_protocol::attach::Screen;
use ptyard_protocol::drive;
use ptyard_protocol::routes::Operation::*;
use serde_json::json;

use crate::support::{Call, Site};

const FIXTURE: &str = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/fixtures/archive-v1");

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
