//! `prompt`, and the subcommands of `agent`.

mod command;
mod history;
mod permissions;
mod prompt;
mod status;
mod turn;
mod watch;

pub use command::run;
pub use prompt::prompt;
