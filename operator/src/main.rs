use clap::Parser;
use ptyard_operator::{ArchiveProcessOptions, Options};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args_os().skip(1).peekable();
    if arguments.peek().is_some_and(|first| first == "archive") {
        return ptyard_operator::run_archive(ArchiveProcessOptions::parse_from(arguments)).await;
    }
    ptyard_operator::run(Options::parse()).await
}
