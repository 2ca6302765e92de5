//! Clears away one measurement before the next.

use ptyard_tests::Namespace;
use tokio::process::Command;

/// Deletes a namespace and waits, so that its pods' ends disturb no later measurement. That can take longer than the
/// harness waits for a program.
pub async fn delete_namespace(ns: &Namespace) {
    let deleted = Command::new("kubectl").args(["delete", "namespace", &ns.name]).output().await.unwrap();
    assert!(deleted.status.success());
}
