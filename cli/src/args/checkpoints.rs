//! The arguments of `diff` and `undo`.

use clap::{Args, value_parser};
use ptyard_client::Target;

#[derive(Args)]
pub struct DiffArgs {
    pub target: Target,
    /// Only this turn, by its number in --list [default: the whole conversation]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub turn: Option<u32>,
    /// List the turns and undos, with the size of their changes
    #[arg(long, conflicts_with = "turn")]
    pub list: bool,
    /// Read the archive's copy, even while there is a pod
    #[arg(long)]
    pub archived: bool,
}

#[derive(Args)]
pub struct UndoArgs {
    pub target: Target,
    /// Its number in `diff --list` [default: the latest turn or undo that changed files]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub turn: Option<u32>,
    /// Repeating an id shows the first undo, so a retry is safe
    #[arg(long)]
    pub id: Option<String>,
}
