//! The link: what it reports, and which orders it refuses.

use ptyard_protocol::link::{Order, Provision, SessionPhase, Settings, Start};
use ptyard_protocol::routes::Operation;

use crate::support::orders::{self, SESSION, WORKSPACE};
use crate::support::{Link, Pod};

/// Runs another Shell to its end. Whatever was ordered before has been started and reported by then, if it ever is.
async fn run_marker(link: &mut Link) {
    link.start(orders::script("marker", "true")).await;
    link.session("marker", SessionPhase::Exited).await;
}

#[tokio::test]
async fn a_link_begins_with_the_whole_state_and_goes_on_with_changes() {
    let pod = Pod::start();
    let mut first = pod.configured_link().await;
    assert_eq!(first.hello.version, env!("CARGO_PKG_VERSION"));
    assert!(first.hello.capabilities.contains(&"shells".into()));
    assert_eq!(first.hello.shells, []);

    first.send(orders::conversation("talk")).await;
    first.start(orders::script("job", "exit 3")).await;
    let session = first.session("job", SessionPhase::Exited).await;
    assert_eq!(session.session_id, SESSION);
    assert_eq!(session.exit_code, Some(3));

    let second = pod.open_link().await;
    assert_eq!(second.hello.boot_id, first.hello.boot_id);
    assert_eq!(second.reports.shells["job"].session, session);
    assert_eq!(second.reports.conversations["talk"].workspace_uid, WORKSPACE);
}

#[tokio::test]
async fn the_setup_is_reported_and_runs_once_on_a_volume() {
    let mut pod = Pod::start();
    let provision = Provision {
        script: Some("echo ran >>log; echo from the script".into()),
        script_digest: "digest".into(),
        ..pod.settings().provision
    };
    let settings = Settings { provision, ..pod.settings() };

    let mut link = pod.open_link().await;
    link.send(Order::Configure(settings.clone())).await;
    link.setup_done().await;
    assert_eq!(link.reports.setup.revision, settings.provision.revision);
    assert!(pod.client().get(Operation::SetupLog, WORKSPACE).await.text().contains("running the setup script"));

    pod.restart();
    let mut link = pod.open_link().await;
    link.send(Order::Configure(settings)).await;
    link.setup_done().await;
    assert_eq!(pod.read("log"), "ran\n");
}

#[tokio::test]
async fn a_repeated_start_runs_nothing() {
    let pod = Pod::start();
    let job = orders::script("job", "echo ran >>log");
    let mut link = pod.configured_link().await;
    link.start(job.clone()).await;
    let session = link.session("job", SessionPhase::Exited).await;

    let mut link = pod.configured_link().await;
    link.start(job).await;
    run_marker(&mut link).await;
    assert_eq!(link.reports.shells["job"].session, session);
    assert_eq!(pod.read("log"), "ran\n");
}

#[tokio::test]
async fn a_start_for_an_earlier_boot_is_refused() {
    let mut pod = Pod::start();
    let boot_id = pod.open_link().await.hello.boot_id;
    pod.restart();

    let mut link = pod.configured_link().await;
    link.send(Order::Start(Start { boot_id, ..orders::script("job", "true") })).await;
    run_marker(&mut link).await;
    assert!(!link.reports.shells.contains_key("job"));
}

#[tokio::test]
async fn a_link_that_has_been_replaced_is_not_obeyed() {
    let pod = Pod::start();
    let mut old = pod.configured_link().await;
    old.sync().await;
    let mut new = pod.configured_link().await;

    old.start(orders::script("late", "true")).await;
    old.closed().await;

    run_marker(&mut new).await;
    assert!(!new.reports.shells.contains_key("late"));
}

#[tokio::test]
async fn a_deleted_shell_is_not_started_again() {
    let pod = Pod::start();
    let job = orders::script("job", "echo ran >>log");
    let mut link = pod.configured_link().await;
    link.start(job.clone()).await;
    link.session("job", SessionPhase::Exited).await;

    link.send(Order::Forget { uid: "job".into() }).await;
    link.until("the shell to go", |reports| reports.shells.is_empty().then_some(())).await;

    let mut link = pod.configured_link().await;
    link.start(job).await;
    run_marker(&mut link).await;
    assert!(!link.reports.shells.contains_key("job"));
    assert_eq!(pod.read("log"), "ran\n");
}

#[tokio::test]
async fn an_order_that_cannot_be_understood_is_skipped() {
    let pod = Pod::start();
    let mut link = pod.configured_link().await;
    link.send_text(r#"{"type": "fromALaterRelease", "uid": "job"}"#).await;
    link.send_text("not JSON").await;

    link.start(orders::script("job", "exit 0")).await;
    assert_eq!(link.session("job", SessionPhase::Exited).await.exit_code, Some(0));
}
