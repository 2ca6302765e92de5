//! What a spec asks for, once its template and the defaults are applied. No client and no clock.

mod brokered;
mod resolved;
mod volume;

pub use brokered::{budget_of, check_budget, check_sources};
pub use resolved::{Resolved, literal_env};
pub use volume::Volume;
