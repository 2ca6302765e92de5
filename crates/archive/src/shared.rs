//! One value for each key, such as a lock, in bounded memory.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;

/// Beyond this many, values that nobody holds are forgotten.
const CAPACITY: usize = 256;

/// Everyone who holds the value of a key holds the same one.
pub struct Shared<K, V>(Mutex<HashMap<K, Arc<V>>>);

impl<K, V> Default for Shared<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Shared<K, V> {
    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut values = self.0.lock();

        if values.len() >= CAPACITY && !values.contains_key(&key) {
            values.retain(|_, value| Arc::strong_count(value) > 1);
        }
        values.entry(key).or_insert_with(|| Arc::new(make())).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_values_that_nobody_holds_are_forgotten() {
        let shared = Shared::default();
        let _held = shared.get(0, || "first");
        for key in 1..=CAPACITY {
            shared.get(key, || "first");
        }

        assert_eq!(*shared.get(0, || "second"), "first");
        assert_eq!(*shared.get(1, || "second"), "second");
    }
}
