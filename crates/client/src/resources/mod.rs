//! What commands do with resources, beyond what kubectl does in one call. Each file adds methods to `Client`.

mod conversations;
mod object;
mod shells;
mod tasks;
mod workspaces;

pub use object::Object;
pub use tasks::Retry;
