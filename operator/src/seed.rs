//! Chance, as an input to a plan. The same observation then always gives the same plan.

use crate::digest::digest;

#[derive(Debug, Clone, Copy)]
pub struct Seed(pub u64);

impl Seed {
    /// Sixteen hex digits, which differ for each subject.
    pub fn id(self, subject: &str) -> String {
        digest(&(self.0, subject))
    }

    /// Eight hex digits that make a name unique.
    pub fn suffix(self, subject: &str) -> String {
        self.id(subject)[..8].to_owned()
    }

    /// Not zero, and small enough for any JSON reader.
    pub fn number(self) -> u64 {
        fastrand::Rng::with_seed(self.0).u64(1..1 << 53)
    }
}
