//! Counts, by address, the connections that have not said whose they are, so that no pod can take them all.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Clone)]
pub struct Strangers {
    limit: usize,
    counts: Arc<Mutex<HashMap<IpAddr, usize>>>,
}

/// Counts until it is dropped.
pub struct Stranger {
    strangers: Strangers,
    address: IpAddr,
}

impl Strangers {
    pub fn new(limit: usize) -> Self {
        Self { limit, counts: Arc::default() }
    }

    pub fn admit(&self, address: IpAddr) -> Option<Stranger> {
        let mut counts = self.counts.lock();
        let count = counts.entry(address).or_default();
        if *count >= self.limit {
            return None;
        }

        *count += 1;
        Some(Stranger { strangers: self.clone(), address })
    }
}

impl Drop for Stranger {
    fn drop(&mut self) {
        let mut counts = self.strangers.counts.lock();
        if let Some(count @ 2..) = counts.remove(&self.address) {
            counts.insert(self.address, count - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_keep_another_out() {
        let strangers = Strangers::new(2);
        let greedy = IpAddr::from([10, 0, 0, 1]);

        let mut admitted: Vec<_> = (0..3).filter_map(|_| strangers.admit(greedy)).collect();
        assert_eq!(admitted.len(), 2);
        assert!(strangers.admit([10, 0, 0, 2].into()).is_some());

        admitted.pop();
        assert!(strangers.admit(greedy).is_some());
        drop(admitted);
        assert!(strangers.counts.lock().is_empty());
    }
}
