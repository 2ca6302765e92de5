//! The archive without a cluster: its real server on a folder, its real client and collector, and TLS between them.
//!
//! The records come from a real sidecar in this process, or from an impostor that answers what a test tells it to.

mod access;
mod changes;
mod damage;
mod fixture;
mod hostile;
mod pulling;
mod real_sidecar;
mod support;
mod sweeping;
