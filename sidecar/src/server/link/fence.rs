//! Keeps late orders out. A connection that the operator has given up on can still deliver what it held, once the
//! network is back, and a replica that no longer leads can act on what it last knew.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LinkId(u64);

#[derive(Default)]
pub struct Fence {
    newest_link: LinkId,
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
}
