//! What the tests share: a pod, the operator's and the gateway's side of it, and the orders that they give.

mod authority;
mod client;
mod deadline;
mod link;
pub mod orders;
mod pod;
mod viewer;

pub use authority::Authority;
pub use client::{Client, Response, Socket};
pub use deadline::within;
pub use link::Link;
pub use pod::Pod;
pub use viewer::Viewer;
