//! The arguments of the commands for the coding agent.

use std::time::Duration;

use clap::{Args, Subcommand};
use ptyard_api::parse_duration;
use ptyard_client::Target;

#[derive(Args)]
pub struct PromptArgs {
    pub target: Target,
    /// Several words are joined with spaces, and - reads the text from stdin
    #[arg(required = true)]
    pub text: Vec<String>,
    /// Repeating an id shows the first turn, so a retry is safe
    #[arg(long)]
    pub id: Option<String>,
    /// Queue the turn and print its id
    #[arg(long)]
    pub no_wait: bool,
    /// Stop showing the turn after this long, and leave it running
    #[arg(long, value_parser = parse_duration)]
    pub timeout: Option<Duration>,
}

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Show the agent process and a conversation's state
    Status { target: Target },
    /// Print a conversation
    History(HistoryArgs),
    /// Show the agent's commands and their output as they run
    Watch {
        target: Target,
        /// Print what there is, and exit
        #[arg(long)]
        no_follow: bool,
    },
    /// End the agent's running command, and leave the turn going
    Interrupt {
        target: Target,
        /// The command, as `agent watch` names it [default: the one that started last]
        #[arg(long)]
        id: Option<String>,
    },
    /// Wait for a turn, and print its final message
    Wait {
        target: Target,
        /// The turn [default: the latest]
        #[arg(long)]
        id: Option<String>,
        /// The longest wait [default: 1h]
        #[arg(long, value_parser = parse_duration)]
        timeout: Option<Duration>,
    },
    /// Cancel the running turn and those that are queued
    Cancel {
        target: Target,
        /// Only this turn
        #[arg(long)]
        id: Option<String>,
    },
    /// Allow a tool call that waits for permission
    Approve(DecisionArgs),
    /// Refuse a tool call that waits for permission
    Deny(DecisionArgs),
    /// Start the workspace's agent process, which otherwise starts on first use
    Start { target: Target },
    /// Stop the agent process; running turns fail, and conversations resume at their next prompt
    Stop { target: Target },
    /// Stop the agent process and start it again
    Restart { target: Target },
    /// Print the agent process's stderr
    Logs { target: Target },
}

#[derive(Args)]
pub struct DecisionArgs {
    pub target: Target,
    /// The request, where several are pending
    pub id: Option<String>,
}

#[derive(Args)]
pub struct HistoryArgs {
    pub target: Target,
    /// Keep printing
    #[arg(short, long)]
    pub follow: bool,
    /// Start after this entry
    #[arg(long, value_name = "SEQ", default_value_t = 0)]
    pub after: u64,
    /// Read the archive's copy, which has what came before a new volume
    #[arg(long, conflicts_with = "follow")]
    pub archived: bool,
}
