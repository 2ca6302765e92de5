//! Runs programs of this host in a pod's network, and records what crosses its loopback.

use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::container::first_process;
use crate::output::Output;
use crate::program::{program, spawn};
use crate::wait::within;

/// It stops when its input ends, once it has written all that the kernel has queued for it.
const RECORDER: &str = "
import select, socket, sys
SO_RCVBUFFORCE, ETH_P_ALL = 33, 3
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 27)
tap.bind(('lo', 0))
print('ready', flush=True)
with open(sys.argv[1], 'wb') as file:
    while tap in select.select([tap, sys.stdin], [], [])[0]:
        file.write(tap.recv(1 << 18))
";

fn network_of(pod: &Value) -> String {
    format!("--net=/proc/{}/ns/net", first_process(pod))
}

pub async fn in_network_of(pod: &Value, command: &[&str], input: &str) -> Output {
    program("nsenter", &[&[network_of(pod).as_str()], command].concat(), input).await
}

/// Every call to a pod's broker, and every answer, crosses loopback in the clear.
pub struct Capture {
    recorder: Child,
    file: NamedTempFile,
}

impl Capture {
    pub async fn start(pod: &Value) -> Self {
        let file = NamedTempFile::new().unwrap();
        let mut recorder =
            spawn("nsenter", &[&network_of(pod), "python3", "-c", RECORDER, file.path().to_str().unwrap()]);

        let mut lines = BufReader::new(recorder.stdout.take().unwrap()).lines();
        assert_eq!(within("the recorder", lines.next_line()).await.unwrap().as_deref(), Some("ready"));
        Self { recorder, file }
    }

    /// The packets, one after another, as text.
    pub async fn finish(mut self) -> String {
        assert!(within("the recorder's end", self.recorder.wait()).await.unwrap().success());
        String::from_utf8_lossy(&std::fs::read(&self.file).unwrap()).into()
    }
}
