//! Keeps secrets out of a server's answer, as it streams by. No I/O.
//!
//! A secret becomes as many asterisks, so lengths in headers and in git's framing stay true.
//!
//! How much is held back between two pieces does not depend on what a secret says. If it did, a caller that has its own
//! text echoed could guess the secret byte by byte, from the lengths of the pieces.

use bytes::Bytes;
use memchr::memmem;

/// A shorter value, such as the `none` that a model server without keys is given, is an ordinary word too.
const SHORTEST_SECRET: usize = 8;

#[derive(Default)]
pub struct Redactor {
    secrets: Vec<Vec<u8>>,
    /// The end of what has come, where a secret could have begun.
    held: Vec<u8>,
}

impl Redactor {
    pub fn new(secrets: &[String]) -> Self {
        let long_enough = secrets.iter().filter(|secret| secret.len() >= SHORTEST_SECRET);
        Self { secrets: long_enough.map(|secret| secret.as_bytes().to_vec()).collect(), held: Vec::new() }
    }

    pub fn finds_any(&self, bytes: &[u8]) -> bool {
        self.secrets.iter().any(|secret| memmem::find(bytes, secret).is_some())
    }

    /// What can be sent now. No secret has a control character, so a line or an event that has ended is never held.
    pub fn push(&mut self, piece: Bytes) -> Bytes {
        if self.held.is_empty() && !self.finds_any(&piece) && self.open_end(&piece) == 0 {
            return piece;
        }

        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend_from_slice(&piece);
        for secret in &self.secrets {
            let starts: Vec<_> = memmem::find_iter(&bytes, secret).collect();
            for start in starts {
                bytes[start..start + secret.len()].fill(b'*');
            }
        }

        self.held = bytes.split_off(bytes.len() - self.open_end(&bytes));
        bytes.into()
    }

    /// What was held back, at the end of the answer.
    pub fn finish(&mut self) -> Bytes {
        std::mem::take(&mut self.held).into()
    }

    /// How many of the last bytes could be the start of a secret.
    fn open_end(&self, bytes: &[u8]) -> usize {
        let longest = self.secrets.iter().map(|secret| secret.len() - 1).max().unwrap_or(0);
        bytes.iter().rev().take(longest).take_while(|byte| !byte.is_ascii_control()).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_wherever_the_pieces_end() {
        let text = b"sk-sk-secret-1 and sk-secret-2, then c2stc2VjcmV0sk-secret-1 sk-sec";

        for size in 1..=text.len() {
            let mut redactor = Redactor::new(&["sk-secret-1".into(), "c2stc2VjcmV0".into(), "and".into()]);
            let mut sent = Vec::new();
            for piece in text.chunks(size) {
                sent.extend(redactor.push(Bytes::from_static(piece)));
            }
            sent.extend(redactor.finish());

            assert_eq!(sent, b"sk-*********** and sk-secret-2, then *********************** sk-sec", "size {size}");
        }
    }

    #[test]
    fn a_right_guess_at_the_start_of_a_secret_looks_like_a_wrong_one() {
        let sent = |secret: &str| Redactor::new(&[secret.into()]).push(Bytes::from_static(b"a ref that ends in sk-s"));

        assert_eq!(sent("sk-secret-1"), sent("xx-xxxxxx-x"));
    }

    #[test]
    fn a_whole_event_is_sent_at_once() {
        let mut redactor = Redactor::new(&["sk-secret-1".into()]);

        assert_eq!(redactor.push(Bytes::from_static(b"data: sk-\n\n")), "data: sk-\n\n");
    }
}
