//! Writes that fail, records that cannot be read, and a bucket that is down.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};

use ptyard_archive::{CollectError, Inventory, Metrics, Settings, StartError};
use ptyard_cluster::archive::Error;
use ptyard_protocol::agent::Turn;
use ptyard_protocol::routes::Operation::*;

use crate::support::*;

fn everything() -> Inventory {
    with_conversation(with_shell(inventory(), vec![exited("one", 3)]))
}

fn busy_pod() -> Impostor {
    let pod = Impostor::start();
    pod.print("one", "failed ".repeat(40));
    pod.answer("/v1/shells/job/log/cast", "recording ".repeat(40));
    pod.take_turn("first", "done");
    pod.take_turn("second", "done");
    pod
}

/// A limit that grows in small steps refuses one write after another, as a disk that fills would.
#[tokio::test]
async fn whichever_write_fails_the_archive_can_be_read_and_then_completed() {
    let pod = busy_pod();
    let whole = Site::start().await;
    whole.collect(&pod.address, &everything()).await.unwrap();
    let history = whole.history().await;

    let mut site = Site::start().await;
    for limit in (0..).step_by(250) {
        site = site.restart(|settings| settings.workspace_limit = limit).await;
        let result = site.collect(&pod.address, &everything()).await;

        assert!(history.starts_with(&site.history().await));
        for call in [Call::new(ShellLog, "job"), Call::new(ShellScreen, "job"), Call::new(ShellCast, "job")] {
            match site.try_read(&call).await.unwrap() {
                Some(answer) => assert_eq!(answer, whole.read(&call).await),
                None => assert!(result.is_err()),
            }
        }
        if let Some(answer) = site.try_read(&Call::new(ConversationWait, "talk")).await.unwrap() {
            assert_eq!(answer.json::<Turn>().message.unwrap(), "done");
        }

        match result {
            Ok(()) => break,
            Err(error) => assert!(matches!(error, CollectError::Archive(Error::OverLimit(_))), "{error}"),
        }
    }

    assert_eq!(site.history().await, history);
    assert_eq!(site.files().len(), whole.files().len());
}

#[tokio::test]
async fn entries_that_a_crash_kept_out_of_the_index_do_not_count() {
    let site = Site::start().await;
    let pod = busy_pod();
    site.collect(&pod.address, &everything()).await.unwrap();
    let index = site.path("agentsessions/talk/index.json");
    let before = fs::read(&index).unwrap();
    pod.take_turn("third", "done");
    site.collect(&pod.address, &everything()).await.unwrap();

    fs::write(&index, before).unwrap();
    let site = site.restart(|_| {}).await;

    assert_eq!(site.history().await.len(), 8);
    site.collect(&pod.address, &everything()).await.unwrap();
    assert!(site.history().await.iter().map(|entry| entry.seq).eq(1..=12));
}

#[tokio::test]
async fn a_record_that_cannot_be_read_is_reported_and_left_as_it_is() {
    let history = Call::new(ConversationHistory, "talk");
    let cases = [
        ("shells/job/index.json", "{\"version\":1,", Call::new(ShellLog, "job"), "it is not the JSON"),
        ("shells/job/index.json", "{\"version\":1}", Call::new(ShellWait, "job"), "it is not the JSON"),
        ("agentsessions/talk/index.json", "{\"version\":2}", history.clone(), "it has format version 2"),
        ("agentsessions/talk/history-0000000000000001.ndjson", "{}\n", history.clone(), "it is cut short"),
        ("agentsessions/talk/history-0000000000000001.ndjson", "", history.clone(), "it is cut short"),
        ("agentsessions/talk/history-0000000000000001.ndjson", &"x".repeat(9000), history, "it does not match"),
        ("logs/setup.json", "", Call::new(SetupLog, "workspace"), "it is not the JSON"),
        ("workspace.json", "", Call::new(ShellLog, "other"), "it is not the JSON"),
    ];

    for (name, content, call, cause) in cases {
        let site = Site::start().await;
        let pod = busy_pod();
        site.collect(&pod.address, &everything()).await.unwrap();
        fs::write(site.path(name), content).unwrap();
        let site = site.restart(|_| {}).await;
        pod.take_turn("third", "done");

        let error = site.try_read(&call).await.unwrap_err();
        assert!(matches!(&error, Error::Damaged(text) if text.starts_with(&format!("{name}: {cause}"))), "{error}");
        assert_eq!(site.collect(&pod.address, &everything()).await, Err(error.into()));
        assert_eq!(fs::read_to_string(site.path(name)).unwrap(), content);

        site.archive.delete_workspace(&key()).await.unwrap();
        assert!(site.files().is_empty());
    }
}

#[tokio::test]
async fn a_bucket_that_is_down_fails_calls_with_the_cause() {
    let closed = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
    let endpoint = format!("http://{closed}");
    let environment = [
        ("AWS_ENDPOINT", endpoint.as_str()),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
    ];
    let site = Site::with(|settings| {
        settings.url = "s3://records/ptyard".into();
        settings.environment = environment.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    })
    .await;

    let error = site.try_read(&Call::new(ShellLog, "job")).await.unwrap_err();

    assert_eq!(error, Error::Unavailable("its store fails: Connection refused (os error 111)".into()));
    assert_eq!(site.archive.workspaces().await, Err(error));
}

#[tokio::test]
async fn a_url_that_names_no_store_is_refused_at_the_start() {
    for url in ["", "/folder", "file://folder", "s3://", "s3://key:secret@bucket", "s3://bucket/../x", "gs://bucket"] {
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();

        let served =
            ptyard_archive::serve(listener, AUTHORITY.clone(), Settings::new(url), Metrics::default(), async {});

        assert!(matches!(served.await, Err(StartError::Url)), "for {url:?}");
    }
}
