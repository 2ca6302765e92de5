//! The arguments of `exec`.

use std::time::Duration;

use clap::Args;
use ptyard_api::parse_duration;

use super::workspaces::parse_workspace;

#[derive(Args)]
pub struct ExecArgs {
    #[arg(value_parser = parse_workspace)]
    pub workspace: String,
    /// Pass stdin to the program, which otherwise reads end of file
    #[arg(short = 'i', long)]
    pub stdin: bool,
    /// The directory: absolute, relative to /workspace, or under ~ [default: /workspace]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<String>,
    /// Set a variable
    #[arg(short, long, value_name = "NAME=VALUE")]
    pub env: Vec<String>,
    /// End the program and all that it started after this long, such as 90s or 10m [default: none]
    #[arg(long, value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// The program and its arguments. No shell reads them; for that, give sh -c TEXT
    #[arg(required = true, trailing_var_arg = true, value_name = "ARGV")]
    pub command: Vec<String>,
}
