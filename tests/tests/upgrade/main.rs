//! An upgrade from the last release to the current source. `hack/test-upgrade` installs the release and runs this.
//!
//! The chart is upgraded twice, because the name of the operator's image is part of every pod's spec:
//!
//! 1. Under the same image names. The current operator must find that it would make the very pods that the release
//!    made, so even the warm pods stay, and can be claimed.
//! 2. Under new names, as users upgrade. Workspaces keep their pods and are no longer `UpToDate`. Only unclaimed warm
//!    pods are replaced, as the manual says.

mod build;
mod chart;
mod clients;
mod older_sidecars;
mod pods;
mod records;
mod workspaces;

use ptyard_tests::{Namespace, SYSTEM, Typist, archive, condition, holds};

use crate::build::Build;
use crate::pods::Pods;
use crate::records::Records;
use crate::workspaces::{ASLEEP, CLAIMED_AFTER, CLAIMED_BEFORE, CUSTOM, DEMO, FORGOTTEN, RETIRING};

fn step(what: &str) {
    eprintln!("--> {what}");
}

#[tokio::test]
async fn the_last_release_upgrades_to_the_current_source() {
    let released = Build::released();
    let current = Build::current();
    let ns = Namespace::new("upgrade").await;

    step("Putting the release to work");
    released.assert_is_the_operator().await;
    workspaces::create(&ns, &released).await;
    let records = Records::make(&ns, &released, DEMO).await;
    let sleeping_records = Records::make(&ns, &released, ASLEEP).await;
    tokio::join!(ns.put_to_sleep(ASLEEP), ns.put_to_sleep(FORGOTTEN));
    let mut typist = Typist::attach(&ns, &released.path("ptyard"), &format!("{CUSTOM}/echo")).await;
    let old_pods = Pods::list(&ns, pods::ALL).await;
    let old_warm_pods = Pods::list(&ns, pods::WARM).await;

    step("Upgrading under the same image names, which brings the archive");
    assert!(Namespace::existing(SYSTEM).await.get("StatefulSet", archive::STATEFUL_SET).await.is_null());
    typist.type_during(chart::upgrade_under_the_same_names()).await;
    current.assert_is_the_operator().await;
    current.assert_is_the_archive().await;
    workspaces::await_reconcile(&ns, "1000h").await;
    workspaces::resize_pool(&ns, 3).await;
    old_pods.assert_undisturbed(&ns).await;
    for name in [DEMO, CUSTOM, CLAIMED_BEFORE] {
        let workspace = ns.get("Workspace", name).await;
        assert!(holds(&workspace, "UpToDate"), "the digest of {name} has changed: {:#}", workspace["status"]);
    }

    step("Claiming a warm pod that the release made");
    current.ptyard(&ns, &["create", CLAIMED_AFTER, "--template", workspaces::TEMPLATE]).await.ok();
    assert!(old_warm_pods.contains(&pods::of_workspace(&ns, CLAIMED_AFTER).await));
    assert_eq!(ns.run(CLAIMED_AFTER, "echo $PTYARD_WORKSPACE; cat ~/setups").await, format!("{CLAIMED_AFTER}\nran\n"));
    old_pods.assert_undisturbed(&ns).await;

    step("Upgrading under new image names");
    let workspace_pods = Pods::list(&ns, pods::OF_WORKSPACES).await;
    typist.type_during(chart::upgrade_under_new_names()).await;
    workspaces::await_reconcile(&ns, "2000h").await;
    workspaces::resize_pool(&ns, 1).await;
    typist.assert_no_byte_was_lost_or_repeated(2).await;
    for name in [DEMO, CUSTOM, CLAIMED_BEFORE, CLAIMED_AFTER] {
        assert_eq!(condition(&ns.get("Workspace", name).await, "UpToDate")["reason"], "Outdated", "for {name}");
        released.assert_is_the_sidecar(&ns, name).await;
    }

    step("Using the old sidecars");
    records.assert_sessions_are_alive(&ns, &released).await;
    clients::use_cli(&ns, &released, DEMO, "old-on-old").await;
    clients::use_cli(&ns, &current, DEMO, "new-on-old").await;
    clients::use_client_crate(&ns, &released, DEMO, "crate-on-old").await;
    older_sidecars::is_copied_to_as_before_and_asks_for_a_restart(&ns, &current, DEMO).await;
    older_sidecars::is_protected_from_eviction_while_busy(&ns, &current, DEMO).await;
    workspace_pods.assert_undisturbed(&ns).await;

    step("Stopping workspaces whose last sidecar was the release's");
    released.assert_is_the_sidecar(&ns, RETIRING).await;
    older_sidecars::sleeps_and_expires_without_waiting(&ns, &current, RETIRING).await;
    older_sidecars::expires_without_waiting(&ns, FORGOTTEN, "NotCollected").await;

    step("Restarting onto the new sidecar");
    workspaces::restart(&ns, DEMO).await;
    current.assert_is_the_sidecar(&ns, DEMO).await;
    records.assert_they_open(&ns, &current).await;
    assert_eq!(current.ptyard(&ns, &["exec", DEMO, "--", "cat", "copied/a/file"]).await.ok(), "text");
    clients::use_cli(&ns, &released, DEMO, "old-on-new").await;
    clients::use_client_crate(&ns, &released, DEMO, "crate-on-new").await;

    step("Waking onto the new sidecar");
    workspaces::wake(&ns, &released).await;
    current.assert_is_the_sidecar(&ns, ASLEEP).await;
    sleeping_records.assert_they_open(&ns, &released).await;

    step("Reading the release's records from the archive");
    tokio::join!(ns.suspend(DEMO), ns.put_to_sleep(ASLEEP));
    records.assert_they_are_archived(&ns, &current).await;
    sleeping_records.assert_they_are_archived(&ns, &released).await;
}
