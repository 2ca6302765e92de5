//! The archive answers as the sidecar that it was filled from.

use ptyard_archive::Inventory;
use ptyard_protocol::agent::{ConversationPhase, ConversationState, Event, HistoryPage, Turn};
use ptyard_protocol::checkpoint::{CheckpointList, FILE_BYTES, TurnChanges};
use ptyard_protocol::drive::{self, Outcome};
use ptyard_protocol::link::SessionPhase;
use ptyard_protocol::routes::Operation::*;
use ptyard_protocol::task::{AttemptState, Summary};
use serde_json::json;

use crate::support::{Call, Pod, Site, inventory, with_conversation, with_shell};

async fn assert_same_answers(pod: &Pod, site: &Site, calls: impl IntoIterator<Item = Call>) {
    for call in calls {
        let expected = pod.call(&call).await;
        let archived = site.read(&call).await;

        assert_eq!(archived.status, expected.status, "for {call:?}");
        assert_eq!(archived.headers, expected.headers, "for {call:?}");
        assert_eq!(archived.warnings, expected.warnings, "for {call:?}");
        assert!(
            archived.body == expected.body,
            "for {call:?}:\n{:.900}\n{:.900}",
            lossy(&archived.body),
            lossy(&expected.body)
        );
    }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

async fn take_turn(pod: &Pod, id: &str, text: &str) {
    pod.call(&Call::new(ConversationPrompt, "talk").body(json!({"id": id, "text": text}))).await.json::<Turn>();
    pod.call(&Call::new(ConversationWait, "talk").body(json!({"id": id}))).await.json::<Turn>();
}

#[tokio::test]
async fn a_failed_job_reads_the_same() {
    let site = Site::start().await;
    let mut pod = Pod::start().await;
    pod.start_session(&["sh", "-c", r"seq 400000; printf '10%%\r100%%\n\033[31mfailed é\033[0m'; exit 3"]).await;
    let session = pod.session(SessionPhase::Exited).await;

    site.collect(&pod.address, &with_shell(inventory(), vec![session])).await.unwrap();

    let log = |query| Call::new(ShellLog, "job").query(query);
    let queries = ["", "raw=true", "sessionId=one&offset=3088000", "follow=true", "offset=9999999", "offset=x"];
    assert_same_answers(&pod, &site, queries.map(log)).await;
    let others = [Call::new(ShellScreen, "job"), Call::new(ShellCast, "job"), Call::new(SetupLog, "workspace")];
    assert_same_answers(&pod, &site, others).await;

    let waited: drive::Answer = site.read(&Call::new(ShellWait, "job")).await.json();
    assert_eq!(waited.status, Outcome::Exited);
    assert_eq!(waited.exit_code, Some(3));
    assert!(waited.output.ends_with("400000\n100%\nfailed é"));
    assert!(waited.truncated);
}

#[tokio::test]
async fn a_run_is_answered_once_its_session_has_ended() {
    let site = Site::start().await;
    let mut pod = Pod::start().await;
    pod.start_session(&[]).await;
    let inventory = with_shell(inventory(), vec![pod.session(SessionPhase::Running).await]);
    for (id, command) in [("test", "echo failing; (exit 2)"), ("last", "echo last")] {
        pod.call(&Call::new(ShellRun, "job").body(json!({"id": id, "command": command}))).await;
    }
    let wait = Call::new(ShellWait, "job").body(json!({"id": "test"}));

    site.collect(&pod.address, &inventory).await.unwrap();
    assert_eq!(site.try_read(&Call::new(ShellLog, "job")).await, Ok(None));
    assert_eq!(site.try_read(&wait).await, Ok(None));

    pod.wind_down().await;
    site.collect(&pod.address, &Inventory { stopping: true, ..inventory }).await.unwrap();

    let run: drive::Answer = site.read(&wait).await.json();
    assert_eq!(run.status, Outcome::Completed);
    assert_eq!(run.exit_code, Some(2));
    assert_eq!(run.output, "failing\n");
    assert_eq!(site.read(&Call::new(ShellWait, "job")).await.json::<drive::Answer>().output, "last\n");
    assert_same_answers(&pod, &site, [Call::new(ShellLog, "job")]).await;
}

#[tokio::test]
async fn a_conversation_reads_the_same() {
    let site = Site::start().await;
    let inventory = with_conversation(inventory());
    let mut pod = Pod::start().await;
    pod.converse().await;
    for (id, text) in [("small", "say hello\nshout 3"), ("large", "big 3000000"), ("failed", "error no model")] {
        take_turn(&pod, id, text).await;
        site.collect(&pod.address, &inventory).await.unwrap();
    }
    pod.wind_down().await;
    site.collect(&pod.address, &inventory).await.unwrap();

    let page = |query| Call::new(ConversationHistory, "talk").query(query);
    assert_same_answers(&pod, &site, ["", "limit=2", "after=3&limit=1", "after=7", "after=99", "limit=0"].map(page))
        .await;
    let wait = |body| Call::new(ConversationWait, "talk").body(body);
    assert_same_answers(&pod, &site, [json!({}), json!({"id": "small"}), json!({"id": "large"})].map(wait)).await;
    assert_same_answers(&pod, &site, [Call::new(ConversationStatus, "talk"), Call::new(AgentLog, "workspace")]).await;

    let mut expected = String::new();
    for entry in &site.history().await[2..] {
        expected += &format!("id: {}\ndata: {}\n\n", entry.seq, serde_json::to_string(entry).unwrap());
    }
    let events = site.read(&page("follow=true").header("last-event-id", "2")).await;
    assert_eq!(events.headers["content-type"], "text/event-stream");
    assert!(events.text() == expected);
    assert_eq!(site.read(&page("after=99").header("accept", "text/event-stream")).await.text(), "");
}

#[tokio::test]
async fn a_turn_that_was_going_at_the_last_pull_is_not_shown_as_running() {
    let site = Site::start().await;
    let mut pod = Pod::start().await;
    pod.converse().await;
    for id in ["stuck", "queued"] {
        pod.call(&Call::new(ConversationPrompt, "talk").body(json!({"id": id, "text": "ask execute"}))).await;
    }

    site.collect(&pod.address, &with_conversation(inventory())).await.unwrap();

    let state: ConversationState = site.read(&Call::new(ConversationStatus, "talk")).await.json();
    assert_eq!(state.phase, ConversationPhase::Idle);
    assert_eq!(state.queued, 0);
    assert_eq!(site.try_read(&Call::new(ConversationWait, "talk").body(json!({"id": "stuck"}))).await, Ok(None));
}

#[tokio::test]
async fn objects_that_were_deleted_since_a_pull_began_do_not_fail_it() {
    let site = Site::start().await;
    let mut pod = Pod::start().await;
    pod.converse().await;
    pod.start_session(&["true"]).await;
    let inventory = with_conversation(with_shell(inventory(), vec![pod.session(SessionPhase::Exited).await]));

    pod.forget("job").await;
    pod.forget("talk").await;
    pod.wind_down().await;
    site.collect(&pod.address, &Inventory { stopping: true, ..inventory }).await.unwrap();

    for call in [Call::new(ShellLog, "job"), Call::new(ConversationHistory, "talk")] {
        let answer = pod.call(&call).await;
        assert_eq!(answer.status, 404);
        assert!(answer.text().contains("has been deleted"), "{}", answer.text());
    }
}

#[tokio::test]
async fn a_history_on_a_new_volume_follows_the_old_one() {
    let site = Site::start().await;
    let inventory = with_conversation(inventory());
    let mut old = Pod::start().await;
    old.converse().await;
    take_turn(&old, "first", "say before").await;
    site.collect(&old.address, &inventory).await.unwrap();
    let before = site.history().await;

    let mut new = Pod::start().await;
    new.converse().await;
    // Idle connections are kept by pod UID, which all pods here share.
    let site = site.restart(|_| {}).await;
    site.collect(&new.address, &inventory).await.unwrap();
    assert_eq!(site.read(&Call::new(ConversationStatus, "talk")).await.json::<ConversationState>().turns, 1);

    take_turn(&new, "second", "say after").await;
    site.collect(&new.address, &inventory).await.unwrap();

    let history = site.history().await;
    let (earlier, later) = history.split_at(before.len());
    let on_volume: HistoryPage = new.call(&Call::new(ConversationHistory, "talk")).await.json();
    assert_eq!(earlier, before);
    assert!(matches!(&later[0].event, Event::Notice { text } if text.contains("later entries were lost")));
    assert!(matches!(&later[1].event, Event::Notice { text } if text.contains("starts over")));
    assert!(later[2..].iter().map(|entry| &entry.event).eq(on_volume.entries.iter().map(|entry| &entry.event)));

    for (body, message) in [(json!({"id": "first"}), "before"), (json!({}), "after")] {
        let turn: Turn = site.read(&Call::new(ConversationWait, "talk").body(body)).await.json();
        assert_eq!(turn.message.as_deref(), Some(message));
    }
}

#[tokio::test]
async fn checkpoints_and_diffs_read_the_same() {
    let site = Site::start().await;
    let inventory = Inventory { has_checkpoints: true, ..with_conversation(inventory()) };
    let mut pod = Pod::start().await;
    pod.converse().await;
    let list = Call::new(ConversationCheckpoints, "talk");
    let diff = |query| Call::new(ConversationDiff, "talk").query(query);

    site.collect(&pod.address, &inventory).await.unwrap();
    assert_same_answers(&pod, &site, [list.clone(), diff("")]).await;

    // A file that is too large for a checkpoint gives a notice.
    let first = format!(r"sh printf 'caf\351\n' >notes; truncate -s {} huge", FILE_BYTES + 1);
    for (id, text) in [("one", first.as_str()), ("two", "sh echo more >>notes")] {
        take_turn(&pod, id, text).await;
        site.collect(&pod.address, &inventory).await.unwrap();
    }
    take_turn(&pod, "idle", "say nothing changed").await;
    pod.call(&Call::new(ConversationUndo, "talk")).await.json::<TurnChanges>();
    pod.wind_down().await;
    site.collect(&pod.address, &Inventory { stopping: true, ..inventory }).await.unwrap();

    let queries = ["", "turn=1", "turn=2", "turn=3", "turn=4", "turn=5", "turn=x"];
    assert_same_answers(&pod, &site, queries.map(diff)).await;
    assert_same_answers(&pod, &site, [list.clone()]).await;

    assert_eq!(site.read(&list).await.json::<CheckpointList>().turns[3].undoes, Some(2));
    let whole = site.read(&diff("")).await;
    assert!(whole.body.ends_with(b"+caf\xe9\n"), "{}", lossy(&whole.body));
    assert!(whole.warnings.iter().any(|notice| notice.contains("huge")), "{:?}", whole.warnings);
}

#[tokio::test]
async fn a_tasks_records_read_the_same() {
    let site = Site::start().await;
    let inventory = Inventory { has_task: true, has_checkpoints: true, ..with_conversation(inventory()) };
    let mut pod = Pod::start().await;
    pod.converse().await;
    let commit = "git add notes; git -c user.name=a -c user.email=a@example.com commit -qm notes";
    take_turn(&pod, "clone", &format!(r"sh git init -q app; cd app; printf 'caf\351\n' >notes; {commit}")).await;

    site.collect(&pod.address, &inventory).await.unwrap();
    assert_eq!(site.try_read(&Call::new(TaskSummary, "workspace")).await, Ok(None));

    pod.attempt("sh echo more >>app/notes", "echo failing; exit 3").await;
    pod.wind_down().await;
    site.collect(&pod.address, &Inventory { stopping: true, ..inventory }).await.unwrap();

    let calls = [TaskSummary, TaskVerifyLog, TaskDiff].map(|operation| Call::new(operation, "workspace"));
    assert_same_answers(&pod, &site, calls.clone()).await;

    let [summary, verify, diff] = calls;
    assert_eq!(site.read(&summary).await.json::<Summary>().attempts[0].state, AttemptState::VerifyFailed);
    assert!(site.read(&verify).await.text().contains("failing"));
    assert!(site.read(&diff).await.body.ends_with(b" caf\xe9\n+more\n"));
}
