//! The names of the objects of one kind that have some property. Nothing else is kept of them. No I/O.

use std::collections::HashSet;

use super::store::{Key, Scope};

/// Each method that changes the set returns the keys that came or went.
#[derive(Default)]
pub struct Flagged(HashSet<Key>);

impl Flagged {
    pub fn contains(&self, key: &Key) -> bool {
        self.0.contains(key)
    }

    pub fn add(&mut self, key: Key) -> Vec<Key> {
        if self.0.insert(key.clone()) { vec![key] } else { Vec::new() }
    }

    pub fn remove(&mut self, key: &Key) -> Vec<Key> {
        self.0.take(key).into_iter().collect()
    }

    /// A watch has listed its scope again, and found these.
    pub fn replace(&mut self, scope: &Scope, listed: HashSet<Key>) -> Vec<Key> {
        let mut changed: Vec<Key> = self.0.extract_if(|key| scope.covers(key) && !listed.contains(key)).collect();
        for key in listed {
            changed.extend(self.add(key));
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_listing_changes_its_own_scope_and_names_only_the_differences() {
        let mut flagged = Flagged::default();
        for key in [Key::new("a", "stays"), Key::new("a", "goes"), Key::new("b", "elsewhere")] {
            flagged.add(key);
        }

        let listed = [Key::new("a", "stays"), Key::new("a", "comes")].into();
        let changed = flagged.replace(&Scope::Namespace("a".into()), listed);

        assert_eq!(changed, [Key::new("a", "goes"), Key::new("a", "comes")]);
        assert!(flagged.contains(&Key::new("b", "elsewhere")));
    }
}
