//! Listing and deleting, as the sweeper does.

use std::fs;

use ptyard_archive::{Inventory, KnownShell};
use ptyard_cluster::archive::{ObjectRef, StoredWorkspace, WorkspaceKey};
use ptyard_protocol::routes::Kind;
use ptyard_protocol::routes::Operation::*;

use crate::support::*;

fn everything() -> Inventory {
    with_conversation(with_shell(inventory(), vec![exited("one", 3)]))
}

async fn fill(site: &Site) -> Impostor {
    let pod = Impostor::start();
    pod.print("one", "failed");
    pod.take_turn("first", "done");
    site.collect(&pod.address, &everything()).await.unwrap();
    pod
}

#[tokio::test]
async fn an_object_goes_alone_and_a_workspace_leaves_nothing() {
    let site = Site::start().await;
    fill(&site).await;
    fs::write(site.path("shells/job/index.json#1"), "a write that a crash cut short").unwrap();

    site.archive.delete_object(&key(), "job").await.unwrap();

    let objects = vec![ObjectRef { kind: Kind::AgentSession, name: "fix".into(), uid: "talk".into() }];
    let listed = StoredWorkspace { key: key(), name: Some("demo".into()), removed: false, objects };
    assert_eq!(site.archive.workspaces().await.unwrap(), [listed]);
    assert!(!site.path("shells/job").exists());
    assert_eq!(site.history().await.len(), 4);

    for _ in 0..2 {
        site.archive.delete_workspace(&key()).await.unwrap();
    }
    assert_eq!(site.archive.workspaces().await.unwrap(), []);
    assert!(!site.path("").exists());
}

#[tokio::test]
async fn after_the_retention_reads_say_why_until_the_workspace_comes_back() {
    let site = Site::start().await;
    let pod = fill(&site).await;

    site.archive.remove_records(&key()).await.unwrap();

    let log = site.read(&Call::new(ShellLog, "job")).await;
    assert_eq!(log.status, 410);
    assert!(log.text().contains("removed after archive.retention"));
    assert_eq!(site.try_read(&Call::new(ShellWait, "job")).await, Ok(None));
    assert_eq!(site.files(), [site.path("workspace.json")]);
    assert!(site.archive.workspaces().await.unwrap()[0].removed);

    site.collect(&pod.address, &everything()).await.unwrap();
    assert_eq!(site.read(&Call::new(ShellLog, "job")).await.text(), "failed");
    assert!(!site.archive.workspaces().await.unwrap()[0].removed);
}

#[tokio::test]
async fn a_listing_has_every_workspace_once_and_a_damaged_one_too() {
    let site = Site::start().await;
    let pod = fill(&site).await;
    fs::write(site.path("workspace.json"), "").unwrap();
    fs::create_dir(site.path("../emptied")).unwrap();

    // Their Shells fill more than a page.
    let namespaces = ["a", "a-b", "ab", "z"];
    for namespace in namespaces {
        let shell =
            |n| KnownShell { uid: format!("shell-{n}"), name: "s".into(), sessions: Vec::new(), reported: false };
        let workspace = WorkspaceKey { namespace: namespace.into(), ..key() };
        let inventory = Inventory { workspace, shells: (0..256).map(shell).collect(), ..inventory() };
        site.collect(&pod.address, &inventory).await.unwrap();
    }

    let listed = site.archive.workspaces().await.unwrap();

    assert!(listed.iter().map(|workspace| &workspace.key.namespace).eq(["a", "a-b", "ab", "team", "z"]));
    assert_eq!(listed[3].name, None);
}

#[tokio::test]
async fn a_shell_keeps_its_latest_32_sessions() {
    let site = Site::start().await;
    let pod = Impostor::start();

    for number in 0..33 {
        let id = number.to_string();
        pod.print(&id, "output");
        site.collect(&pod.address, &with_shell(inventory(), vec![exited(&id, 0)])).await.unwrap();
    }

    assert_eq!(site.try_read(&Call::new(ShellLog, "job").query("sessionId=0")).await, Ok(None));
    assert!(!site.path("shells/job/0").exists());
    assert_eq!(site.read(&Call::new(ShellLog, "job").query("sessionId=1")).await.text(), "output");
}
