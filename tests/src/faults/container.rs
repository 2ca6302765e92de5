//! A pod's first container, as the node sees it.

use std::fs;

use serde_json::Value;

use crate::program::program;

/// A path in the folder where `hack/cluster` keeps its sockets and logs.
pub(super) fn cluster_path(path: &str) -> String {
    let folder = std::env::var("CLUSTER_DIR").unwrap_or("/var/tmp/ptyard-cluster".into());
    format!("{folder}/{path}")
}

fn container_id(pod: &Value) -> &str {
    pod["status"]["containerStatuses"][0]["containerID"].as_str().unwrap().trim_start_matches("containerd://")
}

/// The container's first process, as this host numbers it.
pub(super) fn first_process(pod: &Value) -> String {
    for entry in fs::read_dir("/proc").unwrap().flatten() {
        // A process can end at any time, and not every entry is one.
        let read = |name| fs::read_to_string(entry.path().join(name)).unwrap_or_default();
        if !read("cgroup").contains(container_id(pod)) {
            continue;
        }
        if read("status").lines().any(|line| line.starts_with("NSpid:") && line.ends_with("\t1")) {
            return entry.file_name().into_string().unwrap();
        }
    }
    panic!("the container of {} has no process", pod["metadata"]["name"]);
}

/// A path in the container, as this host reaches it.
pub fn path_in(pod: &Value, path: &str) -> String {
    format!("/proc/{}/root{path}", first_process(pod))
}

/// Kills the container with no warning, as the kernel's OOM killer or a failing node would.
pub async fn kill(pod: &Value) {
    let socket = cluster_path("containerd.sock");
    let arguments = ["--address", &socket, "-n", "k8s.io", "tasks", "kill", "--signal=KILL", container_id(pod)];
    program("ctr", &arguments, "").await.ok();
}
