//! Shells and their sessions. A Shell is a name that lasts; a session is one process on one PTY.
//!
//! ```text
//! Shells ─▶ Shell ─▶ record (on the volume)
//!             └────▶ Session ◀─▶ pump ◀─▶ PTY          attach, log, recorder: its readers
//! ```

pub mod attach;
pub mod foreground;
mod history;
mod launch;
pub mod log;
mod pacing;
mod pty;
mod pump;
mod recorder;
mod registry;
mod session;
mod typists;

pub use history::{Shell, Target, describe};
pub use ptyard_records::RunRecord;
pub use registry::Shells;
pub use session::{Session, State};
