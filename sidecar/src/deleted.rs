//! The objects that the operator has said are deleted. Orders and calls about one can still be on their way.

use std::collections::VecDeque;

use parking_lot::Mutex;
use ptyard_protocol::link::{Converse, Order, ShellReport, Start};

/// How many are remembered.
const LIMIT: usize = 1024;

#[derive(Default)]
pub struct Deleted {
    /// Newest first.
    uids: Mutex<VecDeque<String>>,
}

impl Deleted {
    pub fn add(&self, uid: &str) {
        let mut uids = self.uids.lock();
        uids.truncate(LIMIT - 1);
        uids.push_front(uid.into());
    }

    pub fn contains(&self, uid: &str) -> bool {
        self.uids.lock().iter().any(|deleted| deleted == uid)
    }

    /// False for an order that would bring a deleted object back. Its record has gone, so its work would run again.
    pub fn admits(&self, order: &Order) -> bool {
        match order {
            Order::Start(Start { uid, .. })
            | Order::Remember(ShellReport { uid, .. })
            | Order::Converse(Converse { uid, .. }) => !self.contains(uid),
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_deleted_objects_stay_deleted() {
        let deleted = Deleted::default();
        for uid in 0..=LIMIT {
            assert!(deleted.admits(&Order::Forget { uid: uid.to_string() }));
            deleted.add(&uid.to_string());
        }

        for (uid, is_admitted) in [(0, true), (1, false), (LIMIT, false), (LIMIT + 1, true)] {
            let orders = [
                Order::Start(Start { uid: uid.to_string(), ..Start::default() }),
                Order::Remember(ShellReport { uid: uid.to_string(), ..ShellReport::default() }),
                Order::Converse(Converse { uid: uid.to_string(), ..Converse::default() }),
            ];
            for order in orders {
                assert_eq!(deleted.admits(&order), is_admitted, "for {order:?}");
            }
        }
    }
}
