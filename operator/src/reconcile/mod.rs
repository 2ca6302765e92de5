//! What the reconcilers have in common.
//!
//! A plan is made of [`Step`]s. The [`Executor`] carries them out, and keeps what it finds on the way as
//! [`Knowledge`], which is an input to the next plan. A step that fails is held back for a while, and its failure
//! becomes a verdict for the status.

mod context;
mod executor;
mod failures;
mod knowledge;
mod reconciler;
mod reservations;
mod step;

pub use context::Context;
pub use executor::{Executor, Outcome};
pub use knowledge::{Knowledge, KnownWarning};
pub use reconciler::{Next, Reconciler};
pub use step::{Action, Purpose, Step};
