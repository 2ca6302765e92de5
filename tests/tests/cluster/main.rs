//! The product on a real cluster, with the operator running from its chart. Each test has a namespace of its own.

mod access;
mod acp;
mod admission;
mod attach;
mod bridge;
mod cli;
mod early_calls;
mod encodings;
mod files;
mod fleet;
mod limits;
mod link;
mod mcp;
mod opencode;
mod policy;
mod ports;
mod recording;
mod recovery;
mod refusals;
mod run;
mod shells;
mod sleep;
mod sources;
mod step;
mod templates;
mod workspaces;
