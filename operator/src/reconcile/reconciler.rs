//! What the dispatcher runs.

use crate::clock::Timer;
use crate::environment::Result;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Next {
    /// Reconcile again when something changes, or when the timer ends.
    Wait(Timer),
    /// Nothing is left of the family.
    Finished,
}

impl Next {
    /// For a family that has two parts.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Wait(mut timer), Self::Wait(other)) => {
                timer.within(other.delay());
                Self::Wait(timer)
            }
            (Self::Finished, next) | (next, Self::Finished) => next,
        }
    }
}

/// Looks after one family of objects. It can be dropped at any point, so what it keeps between reconciles may only
/// save work and space out retries.
pub trait Reconciler: Send + 'static {
    /// Its label in the metrics.
    const KIND: &'static str;

    fn reconcile(&mut self) -> impl Future<Output = Result<Next>> + Send;
}
