//! The operator's writes, by the API server's audit log. A request is logged a moment after it has taken effect.

use jiff::Timestamp;
use serde_json::Value;

use super::container::cluster_path;
use crate::namespace::Namespace;

const OPERATOR: &str = r#""username":"system:serviceaccount:ptyard-system:"#;
const WRITES: [&str; 4] = [r#""verb":"create""#, r#""verb":"patch""#, r#""verb":"update""#, r#""verb":"delete""#];

/// Every request of the operator's that is not a read.
pub fn operator_writes() -> Vec<Value> {
    let log = std::fs::read_to_string(cluster_path("log/audit.log")).unwrap();

    // The log is large, so only the lines that matter are parsed. The last one may be unfinished.
    let is_write = |line: &&str| line.contains(OPERATOR) && WRITES.iter().any(|verb| line.contains(verb));
    log.lines().filter(is_write).filter_map(|line| line.parse().ok()).collect()
}

/// Those that reached the API server after a time.
pub fn operator_writes_since(since: Timestamp) -> Vec<Value> {
    let mut writes = operator_writes();
    writes.retain(|write| write["requestReceivedTimestamp"].as_str().unwrap().parse::<Timestamp>().unwrap() > since);
    writes
}

impl Namespace {
    /// How many writes the operator has made in this namespace.
    pub fn operator_writes(&self) -> usize {
        self.operator_writes_since(Timestamp::UNIX_EPOCH)
    }

    /// How many pods the operator has ever created in this namespace.
    pub fn pods_created(&self) -> usize {
        let is_new_pod = |write: &&Value| {
            let object = &write["objectRef"];
            object["namespace"] == self.name && object["resource"] == "pods" && write["responseStatus"]["code"] == 201
        };
        operator_writes().iter().filter(is_new_pod).count()
    }

    pub fn operator_writes_since(&self, since: Timestamp) -> usize {
        operator_writes_since(since).iter().filter(|write| write["objectRef"]["namespace"] == self.name).count()
    }
}
