//! A volume on a real file system of its own, whose writes can be made to wait. `hack/node/disk` does the work.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::fixtures::repository;
use crate::program::program;
use crate::wait::within;

const SCRIPT: &str = "hack/node/disk";

/// The one PersistentVolume of a storage class. Both have the disk's name.
pub struct Disk {
    name: String,
    size: String,
}

/// Every write to the disk blocks until this is thawed or dropped.
pub struct Freeze(Child);

impl Disk {
    pub async fn create(name: &str, mib: u32) -> Self {
        let path = program(&repository(SCRIPT), &["create", name, &mib.to_string()], "").await.ok();
        let disk = Self { name: name.into(), size: format!("{mib}Mi") };

        let any_node = json!({"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]});
        let spec = json!({
            "storageClassName": name,
            "capacity": {"storage": disk.size},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": path.trim()},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [any_node]}},
        });
        let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec});
        program("kubectl", &["create", "-f", "-"], &volume.to_string()).await.ok();
        disk
    }

    /// The `storage` of a Workspace that is to use it.
    pub fn storage(&self) -> Value {
        json!({"size": self.size, "storageClassName": self.name, "whenDeleted": "Delete"})
    }

    pub async fn freeze(&self) -> Freeze {
        // The script thaws the disk when its stdin ends, so it must not be killed on drop.
        let mut command = Command::new(repository(SCRIPT));
        command.args(["freeze", &self.name]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut script = command.spawn().unwrap();

        let mut lines = BufReader::new(script.stdout.take().unwrap()).lines();
        let first = within("the disk to freeze", lines.next_line()).await.unwrap();
        assert_eq!(first.as_deref(), Some("frozen"));
        Freeze(script)
    }
}

impl Freeze {
    pub async fn thaw(mut self) {
        // Waiting closes its stdin.
        let status = within("the disk to thaw", self.0.wait()).await.unwrap();
        assert!(status.success(), "the disk thawed by itself, before what was awaited had happened");
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = std::process::Command::new("kubectl").args(["delete", "pv", &self.name, "--wait=false"]).output();
        let _ = std::process::Command::new(repository(SCRIPT)).args(["remove", &self.name]).output();
    }
}
