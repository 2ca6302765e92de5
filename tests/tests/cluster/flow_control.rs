//! A program that prints faster than its viewers read.

use std::time::Duration;

use ptyard_protocol::attach::AttachQuery;
use ptyard_tests::*;
use serde_json::json;

use crate::attach::{from_start, ready_and_numbers};

/// 44 MB: far more than the ring and a viewer's window together, and more than the sidecar may hold in memory.
const FLOOD_LINES: u32 = 5_000_000;
const HEARTBEAT_BYTES: u64 = 1 << 20;

/// Reads up to the offset `end`, and checks that each byte is the one that the program printed at its offset. Only a
/// snapshot moves the offset past bytes that were not sent, so a gap that none marks fails here, as does a repeat.
async fn read_checked(viewer: &mut Viewer, printed: &[u8], end: u64) {
    while viewer.offset() < end {
        let offset = viewer.offset();
        let known = viewer.bytes.len();
        viewer.read().await;

        assert_eq!(viewer.close_code, None, "at {offset}");
        assert!(viewer.offset() >= offset, "a snapshot went back from {offset} to {}", viewer.offset());
        assert!(printed[offset as usize..].starts_with(&viewer.bytes[known..]), "other bytes came at {offset}");
    }
}

#[tokio::test]
async fn a_stalled_client_holds_up_nobody() {
    let ns = Namespace::with_ephemeral_workspace("stalled").await;
    ns.script("flood", &format!("stty -echo; echo ready; read x; seq {FLOOD_LINES}; read x"), json!({})).await;
    ns.printed("demo/flood", "ready").await;
    let printed = ready_and_numbers(FLOOD_LINES);
    let end = printed.len() as u64;

    // The sidecar sends this one no more than its window, so it falls behind the ring however large the sockets are.
    let mut stalled = ns.attach("demo.flood", from_start()).await;
    stalled.enable_flow_control().await;
    // This one has answered no ping, so only its sockets hold the sidecar back. They may have room for everything.
    let mut unacknowledging = ns.attach("demo.flood", from_start()).await;

    let mut healthy = ns.attach("demo.flood", from_start()).await;
    healthy.type_in("\r").await;
    while healthy.offset() < end {
        // However long the flood takes, neither of the others is dropped for its silence.
        stalled.send_heartbeat().await;
        unacknowledging.send_heartbeat().await;

        let next_heartbeat = end.min(healthy.offset() + HEARTBEAT_BYTES);
        read_checked(&mut healthy, &printed, next_heartbeat).await;
    }

    tokio::join!(read_checked(&mut stalled, &printed, end), read_checked(&mut unacknowledging, &printed, end));
    assert!(stalled.count("snapshot") > 0);
    for viewer in [&healthy, &stalled, &unacknowledging] {
        assert_eq!(viewer.offset(), end);
        assert_has!(viewer.tail(), FLOOD_LINES);
    }
    assert!(faults::footprint(&ns.running_pod("ws-demo").await).peak_data_mib < 24.0);
}

/// Reads one message at no more than 100 kB/s, and returns its size.
async fn read_slowly(viewer: &mut Viewer) -> usize {
    let bytes = viewer.read().await;
    tokio::time::sleep(Duration::from_micros(10 * bytes as u64)).await;
    bytes
}

/// What is measured is how much there is to read after the key, which does not depend on the machine.
#[tokio::test]
async fn ctrl_c_gets_ahead_of_a_flood_to_a_slow_client() {
    let ns = Namespace::with_ephemeral_workspace("slow").await;
    let mut slow = ns.attach("demo", AttachQuery::default()).await;
    slow.enable_flow_control().await;

    slow.type_in("PS1='back$((1+1))'; yes\r").await;
    let mut before_the_key = 0;
    while before_the_key < 600_000 {
        before_the_key += read_slowly(&mut slow).await;
    }

    slow.type_in("\x03").await;
    let mut after_the_key = 0;
    while !slow.tail().contains("back2") {
        after_the_key += read_slowly(&mut slow).await;
        assert!(after_the_key < 500_000, "the prompt is more than five seconds of reading away");
    }
}
