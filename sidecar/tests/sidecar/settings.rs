//! The order of settings and starts. Each test has the sidecar read the start before the settings are even sent, so
//! nothing here depends on who wins a race.

use ptyard_protocol::agent::stop_reason;
use ptyard_protocol::limits;
use ptyard_protocol::link::{Order, Provision, SessionPhase, Settings, Start};

use crate::support::orders::{self, WORKSPACE};
use crate::support::{Link, Pod};

/// Leaves a line in `log` for each time that it runs, with what it found in its environment.
const LOG_ENVIRONMENT: &str = r#"echo "$PTYARD_WORKSPACE:$FLAVOR" >>log"#;

fn job() -> Start {
    orders::script("job", LOG_ENVIRONMENT)
}

fn settings_with(pod: &Pod, flavor: &str) -> Settings {
    let mut settings = pod.settings();
    settings.env.push(("FLAVOR".into(), flavor.into()));
    settings
}

fn pool_settings() -> Settings {
    let provision = Provision { revision: "pool".into(), pool: true, ..Provision::default() };
    Settings { provision, ..Settings::default() }
}

/// What the operator sends while a workspace's template is missing.
fn stand_in_settings(pod: &Pod) -> Settings {
    Settings { provision: Provision::default(), ..settings_with(pod, "stand-in") }
}

/// A pod that has taken these settings on an earlier link, and finished their setup.
async fn pod_with(settings: impl FnOnce(&Pod) -> Settings) -> Pod {
    let pod = Pod::start();
    let mut link = pod.open_link().await;
    link.send(Order::Configure(settings(&pod))).await;
    link.setup_done().await;
    pod
}

/// Sends the start and then the settings, repeats the start as the operator may, and waits for the job to end.
async fn start_before(link: &mut Link, settings: Settings) {
    link.start(job()).await;
    link.sync().await;

    link.send(Order::Configure(settings)).await;
    link.session("job", SessionPhase::Exited).await;
    link.start(job()).await;
    link.sync().await;
}

#[tokio::test]
async fn a_start_waits_for_a_new_sidecars_first_settings() {
    let pod = Pod::start();

    start_before(&mut pod.open_link().await, settings_with(&pod, "own")).await;
    assert_eq!(pod.read("log"), "demo:own\n");
}

#[tokio::test]
async fn a_start_on_a_warm_pod_waits_for_the_settings_of_the_workspace_that_claimed_it() {
    let pod = pod_with(|_| pool_settings()).await;

    start_before(&mut pod.open_link().await, settings_with(&pod, "own")).await;
    assert_eq!(pod.read("log"), "demo:own\n");
}

#[tokio::test]
async fn a_pools_settings_release_no_start() {
    let pod = Pod::start();
    let mut link = pod.open_link().await;
    link.send(Order::Configure(pool_settings())).await;

    start_before(&mut link, settings_with(&pod, "own")).await;
    assert_eq!(pod.read("log"), "demo:own\n");
}

#[tokio::test]
async fn a_start_on_a_reopened_link_waits_for_the_settings_on_that_link() {
    let pod = pod_with(|pod| settings_with(pod, "stale")).await;

    start_before(&mut pod.open_link().await, settings_with(&pod, "edited")).await;
    assert_eq!(pod.read("log"), "demo:edited\n");
}

#[tokio::test]
async fn a_start_that_waits_on_a_superseded_link_goes_with_it() {
    let pod = pod_with(|_| pool_settings()).await;
    let mut old = pod.open_link().await;
    old.start(job()).await;
    old.sync().await;

    let mut new = pod.open_link().await;
    new.send(Order::Configure(settings_with(&pod, "own"))).await;
    new.sync().await;
    old.send(Order::Configure(settings_with(&pod, "late"))).await;
    old.closed().await;
    assert_eq!(pod.read("log"), "");

    // The operator repeats the start on its new link, since it has had no report of it.
    new.start(job()).await;
    new.session("job", SessionPhase::Exited).await;
    assert_eq!(pod.read("log"), "demo:own\n");
}

#[tokio::test]
async fn a_first_prompt_on_a_warm_pod_waits_for_the_settings_too() {
    let pod = pod_with(|_| pool_settings()).await;
    let mut link = pod.open_link().await;
    let prompt = orders::first_prompt("talk", &link.hello.boot_id, "append prompts sent");
    link.send(prompt.clone()).await;
    link.sync().await;

    let mut settings = settings_with(&pod, "own");
    let wrapper = ["sh".into(), "-c".into(), format!(r#"{LOG_ENVIRONMENT}; exec "$@""#), "wrapper".into()];
    settings.agent.command.splice(..0, wrapper);
    link.send(Order::Configure(settings)).await;
    link.send(prompt).await;

    let turn = link.first_turn("talk").await;
    assert_eq!(link.reports.conversations["talk"].workspace_uid, WORKSPACE);
    assert_eq!(turn.stop_reason.as_deref(), Some(stop_reason::END_TURN));
    assert_eq!(link.reports.conversations["talk"].state.queued, 0);
    assert_eq!(pod.read("log"), "demo:own\n");
    assert_eq!(pod.read("prompts"), "sent\n");
}

#[tokio::test]
async fn a_pools_late_settings_do_not_replace_the_workspaces() {
    let pod = pod_with(|pod| settings_with(pod, "own")).await;
    let mut pool_link = pod.open_link().await;
    pool_link.send(Order::Configure(pool_settings())).await;
    pool_link.sync().await;

    assert_eq!(pod.open_link().await.hello.setup.revision, pod.settings().provision.revision);
}

/// Without a template, the released operator sends stand-in settings, and only if the hello says `configured: false`.
#[tokio::test]
async fn a_workspace_whose_template_is_missing_keeps_its_settings() {
    let pod = pod_with(|pod| settings_with(pod, "own")).await;
    let mut link = pod.open_link().await;
    assert!(!link.hello.configured);

    start_before(&mut link, stand_in_settings(&pod)).await;
    assert_eq!(pod.read("log"), "demo:own\n");
}

#[tokio::test]
async fn a_sidecar_that_restarts_without_its_template_takes_the_stand_in_settings() {
    let mut pod = pod_with(|pod| settings_with(pod, "own")).await;
    pod.restart();

    start_before(&mut pod.open_link().await, stand_in_settings(&pod)).await;
    assert_eq!(pod.read("log"), "demo:stand-in\n");
}

#[tokio::test]
async fn a_link_that_sends_too_much_before_its_settings_is_closed() {
    let pod = Pod::start();
    let mut link = pod.open_link().await;
    let half_the_limit = "x".repeat(limits::ORDER / 2);

    link.send(Order::Forget { uid: half_the_limit.clone() }).await;
    link.sync().await;
    link.send(Order::Forget { uid: half_the_limit }).await;
    link.closed().await;
}
