//! Keeps late orders out. A connection that the operator has given up on can still deliver what it held, once the
//! network is back, and a replica that no longer leads can act on what it last knew.

use std::collections::VecDeque;

use ptyard_protocol::link::{Converse, Order, ShellReport, Start};

/// Deleted objects that are remembered.
const FORGOTTEN: usize = 1024;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LinkId(u64);

#[derive(Default)]
pub struct Fence {
    newest_link: LinkId,
    /// The UIDs of deleted objects, newest first.
    forgotten: VecDeque<String>,
}

impl Fence {
    /// Numbers a new link, which is the only one that may give orders from now on.
    pub fn open_link(&mut self) -> LinkId {
        self.newest_link.0 += 1;
        self.newest_link
    }

    pub fn is_newest(&self, link: LinkId) -> bool {
        link == self.newest_link
    }

    /// Notes that an object has been deleted.
    pub fn forget(&mut self, uid: &str) {
        self.forgotten.truncate(FORGOTTEN - 1);
        self.forgotten.push_front(uid.into());
    }

    /// False for an order that would bring a deleted object back. Its record has gone, so its work would run again.
    pub fn admits(&self, order: &Order) -> bool {
        match order {
            Order::Start(Start { uid, .. })
            | Order::Remember(ShellReport { uid, .. })
            | Order::Converse(Converse { uid, .. }) => !self.forgotten.contains(uid),
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_deleted_objects_stay_deleted() {
        let mut fence = Fence::default();
        for uid in 0..=FORGOTTEN {
            assert!(fence.admits(&Order::Forget { uid: uid.to_string() }));
            fence.forget(&uid.to_string());
        }

        for (uid, is_admitted) in [(0, true), (1, false), (FORGOTTEN, false), (FORGOTTEN + 1, true)] {
            let orders = [
                Order::Start(Start { uid: uid.to_string(), ..Start::default() }),
                Order::Remember(ShellReport { uid: uid.to_string(), ..ShellReport::default() }),
                Order::Converse(Converse { uid: uid.to_string(), ..Converse::default() }),
            ];
            for order in orders {
                assert_eq!(fence.admits(&order), is_admitted, "for {order:?}");
            }
        }
    }
}
