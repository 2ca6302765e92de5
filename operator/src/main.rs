use clap::Parser;
use ptyard_operator::{ArchiveProcessOptions, ConsoleOptions, Options};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let first = std::env::args_os().nth(1).unwrap_or_default();
    let from_first = std::env::args_os().skip(1);

    match first.to_str() {
        Some("archive") => ptyard_operator::run_archive(ArchiveProcessOptions::parse_from(from_first)).await,
        Some("console") => ptyard_operator::run_console(ConsoleOptions::parse_from(from_first)).await,
        _ => ptyard_operator::run(Options::parse()).await,
    }
}
