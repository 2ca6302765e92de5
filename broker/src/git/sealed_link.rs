//! Where an LFS object is, and the headers that get it, in a form that only this process can read.
//!
//! A server's batch answer has tokens in it, and Gitea's has the very credentials that it was called with. The
//! workspace gets them sealed and hands them back, so the broker keeps nothing between the batch and the transfer.

use std::collections::BTreeMap;
use std::io;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::error::Unspecified;
use ring::rand::{self, SystemRandom};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Download,
    Upload,
    Verify,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub action: Action,
    pub href: String,
    pub headers: BTreeMap<String, String>,
    /// The path of the batch call, so that the rules can be asked again.
    pub batch: String,
}

pub fn new_sealing_key() -> io::Result<LessSafeKey> {
    let key = random::<32>().and_then(|bytes| UnboundKey::new(&CHACHA20_POLY1305, &bytes));
    key.map(LessSafeKey::new).map_err(|_| io::Error::other("the system has no random bytes"))
}

fn random<const N: usize>() -> Result<[u8; N], Unspecified>
where
    [u8; N]: rand::RandomlyConstructable,
{
    Ok(rand::generate(&SystemRandom::new())?.expose())
}

impl Link {
    /// Only the same `owner` can use it.
    pub fn seal(&self, key: &LessSafeKey, owner: &str) -> Option<String> {
        let nonce: [u8; NONCE_LEN] = random::<16>().ok()?[..NONCE_LEN].try_into().ok()?;
        let mut sealed = serde_json::to_vec(self).ok()?;
        key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(owner), &mut sealed).ok()?;

        sealed.extend(nonce);
        Some(BASE64_URL_SAFE_NO_PAD.encode(sealed))
    }

    pub fn open(text: &[u8], key: &LessSafeKey, owner: &str) -> Option<Self> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
        let (sealed, nonce) = bytes.split_last_chunk_mut::<NONCE_LEN>()?;

        let opened = key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(owner), sealed).ok()?;
        serde_json::from_slice(opened).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_opens_only_unchanged_for_its_owner_in_the_same_process() {
        let key = new_sealing_key().unwrap();
        let link = Link {
            action: Action::Download,
            href: "https://a.test".into(),
            headers: BTreeMap::new(),
            batch: "/".into(),
        };
        let sealed = link.seal(&key, "a").unwrap();

        assert_eq!(Link::open(sealed.as_bytes(), &key, "a"), Some(link));
        assert_eq!(Link::open(sealed.as_bytes(), &key, "b"), None);
        assert_eq!(Link::open(sealed.as_bytes(), &new_sealing_key().unwrap(), "a"), None);
        assert_eq!(Link::open(&sealed.as_bytes()[4..], &key, "a"), None);
        assert_eq!(Link::open(b"", &key, "a"), None);
    }
}
