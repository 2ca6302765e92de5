//! The leader's link to one broker: instructions go down, and counts come up.
//!
//! A reconciler holds a [`BrokerLink`], and says what the broker should know. A task dials it, and sends what differs
//! from what that connection has had. [`Counts`] carries what comes back to the workspaces' own reconcilers.

mod connection;
mod counts;
mod instructions;
mod link;
mod pull_requests;

pub use connection::maintain;
pub use counts::{Count, Counts};
pub use instructions::Instructions;
#[cfg(test)]
pub use link::FarEnd;
pub use link::{BrokerAddress, BrokerLink};
pub use pull_requests::PullRequests;
