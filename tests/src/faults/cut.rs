//! Cuts a pod off from the operator, with nftables in the pod's own network namespace.

use ptyard_protocol::layout::PORT;
use serde_json::Value;

use super::container::first_process;
use crate::program::program;

#[derive(Debug, Clone, Copy)]
pub enum Cut {
    /// Every connection is reset, and new ones are refused.
    Reset,
    /// Packets vanish, and nobody is told.
    Silent,
}

pub async fn cut_link(pod: &Value, cut: Cut) {
    match cut {
        Cut::Reset => {
            filter(pod, "reject with tcp reset").await;
            in_network_of(pod, &format!("ss --kill state established sport = :{PORT}")).await;
        }
        Cut::Silent => filter(pod, "drop").await,
    }
}

/// Drops every packet to the pod, the kubelet's probes included. That outlasts its container, and ends with the pod.
pub async fn isolate(pod: &Value) {
    in_network_of(pod, "nft 'table inet cut { chain input { type filter hook input priority 0; drop; }; }'").await;
}

pub async fn mend_link(pod: &Value) {
    in_network_of(pod, "nft delete table inet cut").await;
}

async fn filter(pod: &Value, verdict: &str) {
    let chain = format!("chain input {{ type filter hook input priority 0; tcp dport {PORT} {verdict}; }}");
    in_network_of(pod, &format!("nft 'table inet cut {{ {chain}; }}'")).await;
}

async fn in_network_of(pod: &Value, script: &str) {
    program("nsenter", &["--target", &first_process(pod), "--net", "sh", "-c", script], "").await.ok();
}
