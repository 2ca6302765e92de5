//! What the tests share.

mod answer;
mod impostor;
mod network;
mod pod;
mod site;

pub use answer::Call;
pub use impostor::Impostor;
pub use network::{AUTHORITY, POD_UID, listen_as_pod};
pub use pod::Pod;
pub use site::{CLUSTER, Site, exited, inventory, key, with_conversation, with_shell};
