//! The control link between the leading operator and a sidecar: JSON text frames on one WebSocket.
//!
//! The operator sends [`Order`]s, and the sidecar sends [`Report`]s. Either side may be of an older release than the
//! other, so each ignores a frame of a type that it does not know.

mod broker_access;
pub mod capability;
mod order;
mod report;
mod settings;
mod task;

pub use broker_access::{BrokerAccess, BrokerEndpoint, BrokerReport, BrokeredModels, BrokeredProvider, Probe};
pub use order::{Converse, FirstPrompt, Loss, Order, Restart, Start};
pub use report::{
    ConversationReport, Failure, Hello, Report, Session, SessionPhase, SetupPhase, SetupReport, ShellReport,
    UsageReport, VolumeReport,
};
pub use settings::*;
pub use task::{AttemptOrder, CommitOrder, Committed, DeliveryError, Destination, TaskOrder, TaskReport, TaskStep};

/// The link's path on the sidecar.
pub const PATH: &str = "/v1/link";
/// The gateway asks here before it forwards new work to a workspace that may sleep. It counts as use.
pub const ADMIT_PATH: &str = "/v1/admit";
/// The reason with which a sidecar refuses work once it has agreed to sleep.
pub const ASLEEP: &str = "Asleep";
