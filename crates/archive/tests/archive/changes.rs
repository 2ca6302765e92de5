//! Diffs and a task's records from a sidecar that answers what a test tells it to: limits, failures and lies.

use std::fs;

use http::StatusCode;
use ptyard_archive::{CollectError, Inventory};
use ptyard_cluster::archive::Error;
use ptyard_protocol::ApiError;
use ptyard_protocol::checkpoint::{CheckpointList, PATCH_BYTES};
use ptyard_protocol::routes::Operation::*;
use serde_json::{Value, json};

use crate::support::*;

const LIST: &str = "/v1/agentsessions/talk/log/checkpoints";
const DIFF: &str = "/v1/agentsessions/talk/log/diff";
const TASK: &str = "/v1/agenttasks/workspace/log";

fn everything() -> Inventory {
    Inventory { has_checkpoints: true, has_task: true, ..with_conversation(inventory()) }
}

/// Each turn's patch is its own id, and the whole patch is all of them.
fn take_turns(pod: &Impostor, patches: &[&str]) {
    let mut turns = Vec::new();
    for (index, patch) in patches.iter().enumerate() {
        let number = index + 1;
        turns.push(json!({"number": number, "id": format!("turn-{number}"), "diffId": patch}));
        pod.answer(&format!("{DIFF}?turn={number}"), patch.to_string());
    }

    pod.answer(LIST, json!({"turns": turns, "diffId": patches.concat()}).to_string());
    pod.answer(DIFF, patches.concat());
}

fn attempt(pod: &Impostor, text: &str) {
    pod.answer(&format!("{TASK}/summary"), json!({"attempts": [{"message": text}]}).to_string());
    pod.answer(&format!("{TASK}/verify"), format!("verify of {text}"));
    pod.answer(&format!("{TASK}/diff"), format!("diff of {text}"));
}

fn diff(query: &str) -> Call {
    Call::new(ConversationDiff, "talk").query(query)
}

fn count_files(site: &Site, folder: &str) -> usize {
    fs::read_dir(site.path(folder)).unwrap().count()
}

#[tokio::test]
async fn nothing_is_asked_of_a_sidecar_that_has_neither() {
    let site = Site::start().await;
    let pod = Impostor::start();

    site.collect(&pod.address, &with_conversation(inventory())).await.unwrap();

    let requests = pod.take_requests();
    assert!(!requests.iter().any(|path| path.starts_with(TASK) || path.starts_with(LIST)), "{requests:?}");
    for call in [diff(""), Call::new(ConversationCheckpoints, "talk"), Call::new(TaskSummary, "workspace")] {
        assert_eq!(site.try_read(&call).await, Ok(None));
    }
}

#[tokio::test]
async fn a_patch_is_pulled_once_and_a_replaced_one_is_deleted() {
    let site = Site::start().await;
    let pod = Impostor::start();
    for patches in [&["a"][..], &["a", "b"]] {
        take_turns(&pod, patches);
        site.collect(&pod.address, &everything()).await.unwrap();
    }
    let pull = async || {
        pod.take_requests();
        site.collect(&pod.address, &everything()).await.unwrap();
        pod.take_requests().into_iter().filter(|path| path.starts_with(DIFF)).collect::<Vec<_>>()
    };

    take_turns(&pod, &["a", "b", "c"]);
    assert_eq!(pull().await, [format!("{DIFF}?turn=3"), DIFF.into()]);
    assert_eq!(pull().await, [""; 0]);

    assert_eq!(site.read(&diff("")).await.text(), "abc");
    assert_eq!(count_files(&site, "agentsessions/talk/checkpoints"), ["index", "a", "b", "c", "abc"].len());
}

#[tokio::test]
async fn a_turns_patch_cannot_be_rewritten_or_withdrawn() {
    let site = Site::start().await;
    let pod = Impostor::start();
    take_turns(&pod, &["truth"]);
    site.collect(&pod.address, &everything()).await.unwrap();

    pod.answer(&format!("{DIFF}?turn=1"), "lie");
    pod.answer(DIFF, "lie");
    let other_whole = json!({"turns": [{"number": 1, "id": "turn-1", "diffId": "truth"}], "diffId": "lie"});
    for list in [other_whole, json!({})] {
        pod.answer(LIST, list.to_string());
        site.collect(&pod.address, &everything()).await.unwrap();
        assert_eq!(site.read(&diff("")).await.text(), "truth");
    }

    take_turns(&pod, &["lie"]);
    site.collect(&pod.address, &everything()).await.unwrap();
    assert_eq!(site.read(&diff("turn=1")).await.text(), "truth");
    assert_eq!(site.read(&diff("turn=2")).await.text(), "lie");
    assert!(site.read(&diff("")).await.warnings[0].contains("started over at turn 2"));
}

#[tokio::test]
async fn a_patch_that_fails_fails_the_pull_and_keeps_no_other_out() {
    let site = Site::start().await;
    let pod = Impostor::start();
    take_turns(&pod, &["a", "b"]);
    pod.refuse(&format!("{DIFF}?turn=1"), StatusCode::INTERNAL_SERVER_ERROR);

    assert!(matches!(site.collect(&pod.address, &everything()).await, Err(CollectError::BadAnswer(_))));
    assert_eq!(site.read(&diff("turn=2")).await.text(), "b");

    take_turns(&pod, &["a", "b"]);
    site.collect(&pod.address, &everything()).await.unwrap();
    assert_eq!(site.read(&diff("turn=1")).await.text(), "a");
    assert_eq!(site.read(&Call::new(ConversationCheckpoints, "talk")).await.json::<CheckpointList>().turns.len(), 2);
}

#[tokio::test]
async fn a_whole_patch_that_has_moved_on_is_left_to_the_next_pull() {
    let site = Site::start().await;
    let pod = Impostor::start();
    take_turns(&pod, &["a"]);
    pod.tag(DIFF, "\"later\"");

    assert!(matches!(site.collect(&pod.address, &everything()).await, Err(CollectError::Unfinished(_))));
    assert!(site.read(&diff("")).await.text().contains("lacks turn 1"));
}

#[tokio::test]
async fn a_refusal_about_the_record_is_kept_and_fails_no_pull() {
    let site = Site::start().await;
    let pod = Impostor::start();
    take_turns(&pod, &["a"]);
    attempt(&pod, "first");
    let too_large = ApiError::too_large("the patch is too large");
    let no_repository = ApiError::conflict("it is not a git repository");
    pod.fail(&format!("{DIFF}?turn=1"), &too_large);
    pod.fail(&format!("{TASK}/diff"), &no_repository);

    site.collect(&pod.address, &everything()).await.unwrap();

    for (call, error) in [(diff("turn=1"), too_large), (Call::new(TaskDiff, "workspace"), no_repository)] {
        let answer = site.read(&call).await;
        assert_eq!(answer.status, error.code);
        assert_eq!(answer.text(), error.to_status());
    }
}

#[tokio::test]
async fn a_patch_that_one_pod_could_not_make_is_taken_from_the_next() {
    let site = Site::start().await;
    let pod = Impostor::start();
    take_turns(&pod, &["a"]);
    for path in [format!("{DIFF}?turn=1"), DIFF.into()] {
        pod.fail(&path, &ApiError::conflict("the image has no git"));
    }
    site.collect(&pod.address, &everything()).await.unwrap();

    take_turns(&pod, &["a"]);
    site.collect(&pod.address, &everything()).await.unwrap();

    for query in ["turn=1", ""] {
        assert_eq!(site.read(&diff(query)).await.text(), "a");
    }
}

#[tokio::test]
async fn the_largest_patch_is_kept_and_what_is_beyond_a_limit_is_not() {
    let site = Site::start().await;
    let pod = Impostor::start();
    take_turns(&pod, &["a"]);

    pod.answer(DIFF, vec![0xff; PATCH_BYTES + 1]);
    assert!(matches!(site.collect(&pod.address, &everything()).await, Err(CollectError::BadAnswer(_))));

    let patch: Vec<u8> = (0..=250).cycle().take(PATCH_BYTES).collect();
    pod.answer(DIFF, patch.clone());
    site.collect(&pod.address, &everything()).await.unwrap();
    assert!(site.read(&diff("")).await.body == patch);

    let many: Vec<Value> = (1..=1000).map(|number| json!({"number": number})).collect();
    for turns in [json!(many), json!([{"number": 0}]), json!([{"number": u32::MAX}])] {
        pod.answer(LIST, json!({"turns": turns}).to_string());
        assert!(matches!(site.collect(&pod.address, &everything()).await, Err(CollectError::BadAnswer(_))));
    }
}

#[tokio::test]
async fn a_tasks_records_follow_its_attempts_and_a_failed_one_fails_the_pull() {
    let site = Site::start().await;
    let pod = Impostor::start();
    let read = async |operation| site.read(&Call::new(operation, "workspace")).await.text().to_owned();
    attempt(&pod, "first");
    site.collect(&pod.address, &everything()).await.unwrap();

    for record in ["summary", "verify", "diff"] {
        attempt(&pod, "second");
        pod.refuse(&format!("{TASK}/{record}"), StatusCode::SERVICE_UNAVAILABLE);

        assert!(matches!(site.collect(&pod.address, &everything()).await, Err(CollectError::BadAnswer(_))), "{record}");
        assert!(read(TaskSummary).await.contains("first"), "{record}");
    }

    attempt(&pod, "second");
    site.collect(&pod.address, &everything()).await.unwrap();
    // A sidecar with no records of the task takes none away.
    pod.reset();
    site.collect(&pod.address, &everything()).await.unwrap();

    assert!(read(TaskSummary).await.contains("second"));
    assert_eq!(read(TaskVerifyLog).await, "verify of second");
    assert_eq!(read(TaskDiff).await, "diff of second");
    assert_eq!(count_files(&site, "task"), 4);
}

#[tokio::test]
async fn a_damaged_patch_is_an_error() {
    let site = Site::start().await;
    let pod = Impostor::start();
    take_turns(&pod, &["a"]);
    site.collect(&pod.address, &everything()).await.unwrap();

    let folder = site.path("agentsessions/talk/checkpoints");
    let patch = site.files().into_iter().find(|file| file.starts_with(&folder) && file.extension().is_none());
    fs::write(patch.unwrap(), "b").unwrap();

    assert!(matches!(site.try_read(&diff("")).await, Err(Error::Damaged(_))));
}

#[tokio::test]
async fn diffs_go_with_their_conversation_and_a_tasks_records_with_its_workspace() {
    let site = Site::start().await;
    let pod = Impostor::start();
    take_turns(&pod, &["a"]);
    attempt(&pod, "first");
    site.collect(&pod.address, &everything()).await.unwrap();
    let task_diff = Call::new(TaskDiff, "workspace");

    site.archive.delete_object(&key(), "talk").await.unwrap();
    assert!(!site.path("agentsessions/talk").exists());
    assert_eq!(site.read(&task_diff).await.text(), "diff of first");

    site.archive.remove_records(&key()).await.unwrap();
    assert_eq!(site.files(), [site.path("workspace.json")]);
    assert!(site.read(&task_diff).await.text().contains("removed after archive.retention"));
}
