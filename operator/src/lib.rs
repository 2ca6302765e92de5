//! The controllers, and the process that also runs the gateway, the archive or the hosted console. The controllers keep
//! nothing that a restart would lose.
//!
//! ```text
//! cache ─▶ dispatch ─┬▶ workspace ─┐   observe ─▶ plan ─▶ apply ─▶ report ─▶ delete
//!                    ├▶ task ──────┤              (pure)
//!                    ├▶ pool ──────┤
//!                    └▶ broker ────┘
//! ```
//!
//! | Module | Holds |
//! | --- | --- |
//! | `process`, `bootstrap`, `leader`, `health` | Start-up, leader election, probes and metrics |
//! | `archive` | The archive's process, its claim and pod, and the sweeper |
//! | `console` | The hosted web console's process |
//! | `dispatch` | One task for each Workspace, template and AccessBroker, so that the parts of one never race each other |
//! | `workspace`, `task`, `pool`, `broker`, `undecodable` | The reconcilers |
//! | `sessions` | The plans for a workspace's Shells and AgentSessions |
//! | `spec`, `pod` | What a spec asks for, the pod that follows from it, and what is wrong with a pod |
//! | `reconcile` | The steps that plans are made of, and the executor that carries them out |
//! | `environment` | The one way to the API server and the clock |
//! | `sidecar`, `broker_link` | The links to a sidecar and to a broker |
//! | `simulation` | For tests: a cluster in memory, on which the real reconcilers run and crash |
//!
//! Every write that decides something is conditional on a resource version, so a second leader can do no harm.

mod archive;
mod backoff;
mod bootstrap;
mod broker;
mod broker_link;
mod clock;
mod console;
mod digest;
mod dispatch;
mod environment;
mod health;
mod leader;
mod listen;
mod metrics;
mod options;
mod ownership;
mod pod;
mod pool;
mod process;
mod quantity;
mod reconcile;
mod seed;
mod sessions;
mod sidecar;
#[cfg(test)]
mod simulation;
mod spec;
mod stop_reason;
mod task;
mod text;
mod typed;
mod undecodable;
mod verdict;
mod workspace;

pub use archive::run as run_archive;
pub use console::{ConsoleOptions, run as run_console};
pub use options::{ArchiveProcessOptions, Options};
pub use process::run;
