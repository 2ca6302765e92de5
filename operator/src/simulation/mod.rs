//! A cluster in memory, on which the real reconcilers run. It has one namespace, and time passes only when told to.
//!
//! ```text
//! World ─┬─ Leader: the reconcilers, on a SimulatedEnvironment that can crash or freeze its cache
//!        └─ Cluster: ApiServer, a node that starts pods, a FakeSidecar in each, FakeBrokers, and perhaps a FakeArchive
//! ```
//!
//! `invariants` are checked at every write and every order, so each test here also checks all of them.

mod api_server;
mod cluster;
mod fake_archive;
mod fake_brokers;
mod fake_sidecar;
mod fake_task;
mod faults;
mod invariants;
mod leader;
mod simulated_environment;
mod tests;
mod world;
