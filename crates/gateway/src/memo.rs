//! Answers that are reused for a short while.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// When this many are kept, all are forgotten.
const ENTRIES: usize = 10_000;

pub struct Memo<K, V>(Mutex<HashMap<K, (V, Instant)>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn get(&self, key: &K) -> Option<V> {
        self.0.lock().get(key).filter(|(_, until)| Instant::now() < *until).map(|(value, _)| value.clone())
    }

    pub fn put(&self, key: K, value: V, lifetime: Duration) {
        let mut entries = self.0.lock();
        if entries.len() >= ENTRIES {
            entries.clear();
        }
        entries.insert(key, (value, Instant::now() + lifetime));
    }

    pub fn forget(&self, key: &K) {
        self.0.lock().remove(key);
    }
}
