//! Pull requests, which the operator orders for tasks. No call of a pod's leads here.
//!
//! | File | Does |
//! | --- | --- |
//! | `orders` | Works on each order until it has a final outcome, or is taken back |
//! | `pull_request` | One try: updates the open pull request, or else creates it |
//! | `dialect` | What differs between GitHub, GitLab and Gitea. No I/O. |
//! | `client` | One call, with its line in the log |
//! | `failure` | Whether and when to try again, and what to tell the user. No I/O. |
//!
//! Nothing is stored. Every try looks before it creates, so it can be repeated after any crash.

mod client;
mod dialect;
mod failure;
mod orders;
mod pull_request;

pub use orders::serve;
