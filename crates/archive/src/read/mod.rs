//! Answers the `log` routes and `wait` from stored records, as a sidecar would from the same ones.
//!
//! | Module | Holds |
//! | --- | --- |
//! | `call`, `dispatch` | One call, and which function answers it |
//! | `session`, `run` | A Shell's `log` routes, and its `wait` |
//! | `history`, `turn` | A conversation's `log` routes, and its `wait` |
//! | `admission` | The limits on reads under way, which bound their memory |
//! | `reply` | Making answers |
//!
//! Nothing is shown as running: the archive is read when there is no pod.

mod admission;
mod call;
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
