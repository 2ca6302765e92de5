//! Answers the `log` routes and `wait` from stored records, as a sidecar would from the same ones.
//!
//! | Module | Holds |
//! | --- | --- |
//! | `call`, `dispatch` | One call, and which function answers it |
//! | `session`, `run` | A Shell's `log` routes, and its `wait` |
//! | `history`, `turn` | A conversation's `log` routes, and its `wait` |
//! | `changes` | A conversation's checkpoints and diffs, and a task's records |
//! | `admission` | The limits on reads under way, which bound their memory |
//! | `reply`, `blob_reader` | Making answers, and reading a large one in pieces |
//!
//! Nothing is shown as running: the archive is read when there is no pod.

mod admission;
mod blob_reader;
mod call;
mod changes;
mod dispatch;
mod history;
mod reply;
mod run;
mod session;
mod turn;

pub use admission::Admission;
pub use call::Call;
pub use dispatch::answer;
pub use reply::{NoAnswer, error_response};
