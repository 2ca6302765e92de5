//! What a spec asks for, once its template and the defaults are applied. No client and no clock.

mod agent;
mod brokered;
mod resolved;
mod volume;

pub use agent::{for_sidecar_without_profiles, program_of};
pub use brokered::{budget_of, check_budget, check_sources};
pub use resolved::{Resolved, literal_env};
pub use volume::Volume;
