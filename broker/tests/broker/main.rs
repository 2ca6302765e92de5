//! A whole broker in this process, with real TLS. The tests play the operator, the sidecars and misbehaving servers, all
//! on loopback. The cluster tests have the real SDKs, git and Gitea.

mod delivery;
mod egress;
mod git;
mod identity;
mod limits;
mod models;
mod pull_requests;
mod support;
