//! `doctor`: checks each step between this user and a workspace, and names the fix for each fault.

mod archive;
mod command;
mod finding;
mod installation;
mod rights;
mod session_api;

pub use command::run;
