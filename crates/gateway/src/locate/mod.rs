//! From a call to the pod that serves it: waiting for what is starting, and waking what is asleep.
//!
//! A [`Search`] repeats three steps until the call can go on, is refused or runs out of time. The [`Locator`] reads a
//! `View` of the objects that the [`Query`] is about. `decision`, which does no I/O, says what that view means for
//! the call. The search then wakes the workspace if it must, and waits for the cluster to change.
//!
//! Where there is an archive, `source` builds on that decision, and says when the archive may answer instead.

mod decision;
mod locator;
mod query;
mod search;
mod source;
#[cfg(test)]
mod tests;
mod view;

pub use decision::Destination;
pub use locator::Locator;
pub use query::Query;
pub use search::Search;
pub use source::{Fallback, LatestWork, Source, StandIn};
