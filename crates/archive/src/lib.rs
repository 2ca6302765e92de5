//! The archive: a second copy of each workspace's records, which outlasts its pod and its volume.
//!
//! ```text
//! sidecar ◀─ pulls ─ Collector (leader) ─ sends ─▶ serve (the archive's pod) ─▶ a folder or a bucket
//!                              gateway ─ reads ─▶
//! ```
//!
//! | Module | Holds |
//! | --- | --- |
//! | `collect` | [`Collector`]: pulling from a sidecar, which is trusted with nothing |
//! | `server` | [`serve`]: the listener and the routes |
//! | `write`, `read` | What the routes do: adding and deleting records, and answering as a sidecar would |
//! | `format` | The stored format, and the rules by which each record may change. No I/O. |
//! | `store` | The folder or the bucket |
//! | `messages`, `json` | What the collector sends, and parsing in bounded memory |
//!
//! What must stay true:
//! - One process writes to a store at a time.
//! - Content is written before the index that names it, and deleted after it. So every index can be followed.
//! - What has been archived only grows. A record that cannot be read is an error, and is never written over.

mod collect;
mod format;
mod json;
mod messages;
mod metrics;
mod read;
mod server;
mod settings;
mod shared;
mod store;
mod write;

pub use collect::{CollectError, Collector, Inventory, KnownConversation, KnownShell, Place, Slots};
pub use metrics::Metrics;
pub use server::serve;
pub use settings::{Settings, StartError};
