//! What a spec asks for, once its template and the defaults are applied. No client and no clock.

mod resolved;
mod volume;

pub use resolved::{Resolved, literal_env};
pub use volume::Volume;
