//! The folder or the bucket behind the archive. It knows keys and bytes, and nothing of what they mean.

mod backend;
mod failure;
#[expect(clippy::module_inception, reason = "a type lives in the file of its name")]
mod store;

pub use failure::damaged;
pub use store::Store;
