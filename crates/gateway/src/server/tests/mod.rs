//! The gateway's HTTP, over connections in memory and against a mock API server. No pod is ever reached.

mod archive;
mod calls;
mod file_rights;
mod fixture;
mod routing;
