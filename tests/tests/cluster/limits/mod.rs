//! The limits of `docs/reference/limits.md`, each at its edge and far beyond, in a pod whose memory is capped.

mod agents;
mod calls;
mod resources;
mod sockets;
mod support;
