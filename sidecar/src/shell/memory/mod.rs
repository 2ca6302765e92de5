//! Keeps all terminals within the sidecar's memory budget.
//!
//! Each session has an [`Allowance`], which lets its ring grow for as long as there is room. When there is none, the
//! governor (`shell::governor`) works out [`Levels`] that cut the largest rings and scrollbacks first. While everything
//! fits, no terminal notices any of this.

mod allowance;
mod levels;

pub use allowance::{Allowance, Usage};
pub use levels::Levels;
