//! Git over HTTP: `/git/SCHEME/HOST/REPOSITORY/…`, to which a sidecar's git configuration leads the ordinary URLs.
//!
//! | File | Does |
//! | --- | --- |
//! | `target` | Takes a path apart. No I/O. |
//! | `push` | Reads a push's ref commands, and words a refusal as git expects it. No I/O. |
//! | `handler`, `remote` | Forward fetches and pushes with the credentials |
//! | `lfs`, `sealed_link`, `transfer` | Forward LFS batches, and relay the transfers that they lead to |

mod handler;
mod lfs;
mod push;
mod remote;
mod sealed_link;
mod target;
mod transfer;

pub use handler::forward;
#[cfg(any(test, feature = "fuzz"))]
pub use push::Push;
pub use sealed_link::new_sealing_key;
pub use target::PREFIX;
pub use transfer::{TRANSFER_PREFIX, transfer};
