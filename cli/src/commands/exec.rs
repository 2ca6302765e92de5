//! `exec`: one process with pipes. Its bytes and its exit code pass unchanged, so it can stand in a pipeline.

use std::collections::BTreeMap;
use std::future::pending;
use std::io::{self, Read};
use std::os::fd::AsFd;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::TryStreamExt;
use ptyard_client::{Client, CommandEvent, CommandInput, CommandOutput, CommandStream, Commands};
use ptyard_protocol::command::{Command, CommandExit, CommandStatus, Process};
use ptyard_protocol::limits;
use tokio::fs::File;
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;

use crate::args::ExecArgs;
use crate::duration::millis;
use crate::exit::Exit;
use crate::input::parse_variable;
use crate::output::{Format, note, print_json};
use crate::signals::Signals;

/// The most input that fits in one call, as base64 and beside its command.
const CALL_INPUT: usize = limits::JSON_BODY / 2;

pub async fn run(client: &Client, format: Format, args: ExecArgs) -> Result<Exit> {
    let mut env = BTreeMap::new();
    for text in &args.env {
        let variable = parse_variable(text)?;
        env.insert(variable.name, variable.value);
    }
    let process =
        Process { cwd: args.cwd, env: Some(env), timeout_ms: millis(args.timeout), ..Process::new(args.command) };

    let commands = client.commands(&args.workspace);
    match format {
        Format::Text => stream(&commands, process, args.stdin).await,
        Format::Json => call(&commands, process, args.stdin).await,
    }
}

async fn call(commands: &Commands, mut process: Process, reads_stdin: bool) -> Result<Exit> {
    let mut input = Vec::new();
    if reads_stdin {
        io::stdin().take(CALL_INPUT as u64 + 1).read_to_end(&mut input).context("cannot read stdin")?;
        ensure!(input.len() <= CALL_INPUT, "with -o json, stdin may have {CALL_INPUT} bytes; nothing was run");
    }

    process.timeout_ms.get_or_insert(limits::TIMEOUT.as_millis() as u64);
    let stdin_base64 = Some(BASE64_STANDARD.encode(input));
    let result =
        commands.run(&Command { stdin_base64, max_bytes: Some(limits::COMMAND_OUTPUT / 2), ..process.into() }).await?;

    print_json(&result)?;
    Ok(exit_of(&result.exit))
}

async fn stream(commands: &Commands, process: Process, reads_stdin: bool) -> Result<Exit> {
    let CommandStream { input, output, .. } = commands.stream(process).await?;
    let signals = Signals::catch()?;

    // Leaving early closes the stream, which cancels the command.
    tokio::select! {
        exit = show_output(output) => Ok(exit_of(&exit?)),
        Err(error) = forward_stdin(&input, reads_stdin) => Err(error),
        exit = forward_signals(&input, signals) => Ok(exit),
    }
}

/// Fails only if reading does. If sending fails, the output says why.
async fn forward_stdin(input: &CommandInput, reads_stdin: bool) -> Result<()> {
    if reads_stdin {
        let mut pieces = ReaderStream::with_capacity(unbuffered(io::stdin())?, limits::COMMAND_INPUT_FRAME);
        while let Some(piece) = pieces.try_next().await.context("cannot read stdin")? {
            if input.write(piece).await.is_err() {
                break;
            }
        }
    }
    let _ = input.close().await;
    Ok(())
}

/// The program gets each signal. The same one again means that the user has stopped waiting for it.
async fn forward_signals(input: &CommandInput, mut signals: Signals) -> Exit {
    let mut last = signals.next().await;
    loop {
        let send = async {
            let _ = input.signal(last.name).await;
            pending().await
        };
        let next = tokio::select! {
            next = signals.next() => next,
            never = send => never,
        };
        if next == last {
            return next.exit;
        }
        last = next;
    }
}

async fn show_output(mut output: CommandOutput) -> Result<CommandExit> {
    let mut stdout = unbuffered(io::stdout())?;
    let mut stderr = unbuffered(io::stderr())?;

    loop {
        let (file, bytes) = match output.next().await? {
            CommandEvent::Stdout(bytes) => (&mut stdout, bytes),
            CommandEvent::Stderr(bytes) => (&mut stderr, bytes),
            CommandEvent::Exit(exit) => return Ok(exit),
        };
        file.write_all(&bytes).await?;
        file.flush().await?;
    }
}

/// The standard library's stdout would search every piece for line ends.
fn unbuffered(stream: impl AsFd) -> io::Result<File> {
    Ok(File::from_std(stream.as_fd().try_clone_to_owned()?.into()))
}

fn exit_of(exit: &CommandExit) -> Exit {
    let (cause, code) = match exit.status {
        CommandStatus::Completed => return Exit::of_command(exit.exit_code),
        CommandStatus::TimedOut => ("timed out, and was ended", Exit::TIMED_OUT),
        CommandStatus::Cancelled => ("was cancelled", Exit::CANCELLED),
        CommandStatus::Lost | CommandStatus::Unknown => ("was lost with the workspace's pod", Exit::PTYARD_ERROR),
    };
    note(format!("ptyard: the command {cause}"));
    code
}
