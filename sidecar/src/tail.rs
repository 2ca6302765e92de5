//! The end of a process's diagnostics, in bounded memory. The agent's log and the setup's log are one each.

use std::collections::VecDeque;

use parking_lot::Mutex;
use ptyard_protocol::limits;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

const READ_BYTES: usize = 4096;

/// The last [`limits::DIAGNOSTICS`] bytes of a stream, addressed by their offset since its start.
#[derive(Default)]
pub struct Tail(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    bytes: VecDeque<u8>,
    end: u64,
}

impl Tail {
    pub fn push(&self, bytes: &[u8]) {
        let mut kept = self.0.lock();
        kept.bytes.extend(bytes);
        kept.end += bytes.len() as u64;

        let excess = kept.bytes.len().saturating_sub(limits::DIAGNOSTICS);
        kept.bytes.drain(..excess);
    }

    /// Keeps what a pipe gives until it is closed.
    pub async fn collect(&self, mut pipe: pipe::Receiver) {
        let mut buffer = vec![0; READ_BYTES];
        while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
            self.push(&buffer[..count]);
        }
    }

    /// The offset that the next byte will get.
    pub fn end(&self) -> u64 {
        self.0.lock().end
    }

    /// What is kept from `offset` on.
    pub fn since(&self, offset: u64) -> String {
        let kept = self.0.lock();
        let start = kept.end - kept.bytes.len() as u64;
        let skipped = offset.clamp(start, kept.end) - start;

        let bytes: Vec<u8> = kept.bytes.range(skipped as usize..).copied().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_is_kept_and_offsets_go_on() {
        let tail = Tail::default();
        tail.push(&vec![b'x'; limits::DIAGNOSTICS]);
        let offset = tail.end();

        tail.push(b"end");

        assert_eq!(tail.since(0).len(), limits::DIAGNOSTICS);
        assert_eq!(tail.since(offset), "end");
        assert_eq!(tail.since(tail.end()), "");
    }
}
