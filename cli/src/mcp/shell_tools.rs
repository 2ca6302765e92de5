//! The tools that list, drive and read shells.

use ptyard_api::ShellSpec;
use ptyard_client::Sourced;
use ptyard_protocol::drive::{self, Answer, OnTimeout, Options};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{tool, tool_router};

use super::inputs::{Keys, OnShell, Run, Start, Step, Wait};
use super::reply::{DEFAULT_MAX_BYTES, DEFAULT_TIMEOUT_MS, Reply, truncate};
use super::server::Server;
use crate::listing::{Listing, Scope};
use crate::{source, summary};

#[tool_router(router = shell_tools, vis = "pub")]
impl Server {
    /// List the workspaces with their shells and agent sessions, and the state of each.
    #[tool(annotations(read_only_hint = true))]
    async fn list(&self) -> Reply {
        let listing = Listing::fetch(&self.client, self.only_workspace(), Scope::Namespace).await?;
        Ok(truncate(listing.to_table(Scope::Namespace), None))
    }

    /// Run a shell command in a persistent terminal, and get its output, exit code and directory. The directory,
    /// variables, functions and an activated virtualenv last between calls. Any shell text works, with several lines
    /// or a heredoc. If the result says "still running", the command goes on: use wait, step (to answer it) or cancel.
    /// A shell runs one command at a time; for parallel work or a server, use another target such as demo/server.
    #[tool(annotations(destructive_hint = true, open_world_hint = true))]
    async fn run(&self, Parameters(input): Parameters<Run>) -> Reply {
        let target = self.shell_target(&input.common)?;
        let interrupts = input.interrupt_on_timeout == Some(true);
        let request = &drive::Run {
            command: input.command,
            id: input.id,
            timeout_ms: input.timeout_ms.or(Some(DEFAULT_TIMEOUT_MS)),
            on_timeout: interrupts.then_some(OnTimeout::Interrupt),
            options: options(&input.common),
        };

        let answer = self.client.with_shell(&target, |shell| async move { shell.run(request).await }).await?;
        Ok(describe(&answer))
    }

    /// Start an interactive program (a REPL, a debugger, git add -p, an editor) in a new terminal, and get its first
    /// output. Give a target such as demo/repl, then talk to it with step. A finished terminal of that name is replaced.
    #[tool(annotations(destructive_hint = true, open_world_hint = true))]
    async fn start(&self, Parameters(input): Parameters<Start>) -> Reply {
        let target = self.shell_target(&input.common)?;
        let command = if input.command.is_empty() { None } else { Some(input.command) };
        let spec = ShellSpec { command, working_dir: input.working_dir, ..ShellSpec::default() };

        let answer = self.client.start(&target, spec, None, options(&input.common)).await?;
        Ok(describe(&answer))
    }

    /// Type one line and Enter at a running program, and get what it printed since the last call. It answers when the
    /// output pauses, or when `until` matches. "quiet" does not mean finished: the program may still be working, so
    /// prefer `until` with its prompt, or call again without text.
    #[tool(annotations(destructive_hint = true, open_world_hint = true))]
    async fn step(&self, Parameters(input): Parameters<Step>) -> Reply {
        let request = drive::Step {
            text: input.text,
            quiet_ms: input.quiet_ms,
            until: input.until,
            timeout_ms: input.timeout_ms,
            options: options(&input.common),
        };

        let answer = self.shell(&input.common)?.step(&request).await?;
        Ok(describe(&answer))
    }

    /// Send raw keys with no Enter: "\u0003" is Ctrl-C, "\u0004" is end of input, "\u001b" is Escape, "\r" is Enter
    /// and "\u001b[A" is the up arrow. For a full-screen program, read the result with screen.
    #[tool(annotations(destructive_hint = true, open_world_hint = true))]
    async fn send(&self, Parameters(input): Parameters<Keys>) -> Reply {
        let request = drive::Send { text: input.text, wait_ms: input.wait_ms, options: options(&input.common) };
        let answer = self.shell(&input.common)?.send(&request).await?;
        Ok(describe(&answer))
    }

    /// Wait until a run that is still going, or a started program, really exits, and get its new output and exit code.
    /// If the time is up first, it keeps running and you can wait again.
    #[tool(annotations(read_only_hint = true))]
    async fn wait(&self, Parameters(input): Parameters<Wait>) -> Reply {
        let timeout_ms = input.timeout_ms.or(Some(DEFAULT_TIMEOUT_MS));
        let request = drive::Wait { id: input.id, timeout_ms, options: options(&input.common) };

        let answer = self.shell(&input.common)?.wait_sourced(&request).await?;
        Ok(with_source(describe(&answer.value), &answer))
    }

    /// Interrupt the running command like Ctrl-C, by force if it does not stop. The shell keeps its directory and variables.
    #[tool(annotations(destructive_hint = true, idempotent_hint = true))]
    async fn cancel(&self, Parameters(input): Parameters<OnShell>) -> Reply {
        let request = drive::Cancel { options: options(&input) };
        let answer = self.shell(&input)?.cancel(&request).await?;
        Ok(describe(&answer))
    }

    /// See the terminal's current screen as text. Use it for full-screen programs such as vim, less or top.
    #[tool(annotations(read_only_hint = true))]
    async fn screen(&self, Parameters(input): Parameters<OnShell>) -> Reply {
        let answer = self.shell(&input)?.screen_sourced(None).await?;
        let screen = &answer.value;

        let text = truncate(screen.text.clone(), input.max_bytes);
        let row = screen.cursor_row.saturating_add(1);
        let column = screen.cursor_col.saturating_add(1);
        let position = format!("[{}x{}, cursor on row {row} at column {column}]", screen.cols, screen.rows);
        Ok(with_source(text + &position, &answer))
    }

    /// End a terminal's program and every process that it started, background jobs too. An interactive shell starts afresh.
    #[tool(annotations(destructive_hint = true))]
    async fn stop(&self, Parameters(input): Parameters<OnShell>) -> Reply {
        let request = drive::Stop { grace_ms: None, options: options(&input) };
        let answer = self.shell(&input)?.stop(&request).await?;
        Ok(describe(&answer))
    }

    /// Replace a stuck shell with a fresh one in its starting directory. It always works, and it loses the variables,
    /// functions and running jobs. Files stay. Try cancel first.
    #[tool(annotations(destructive_hint = true))]
    async fn reset(&self, Parameters(input): Parameters<OnShell>) -> Reply {
        let target = self.shell_target(&input)?;
        let (before, after) = self.client.reset(&target.name).await?;
        Ok(summary::reset(&before, &after))
    }
}

fn options(input: &OnShell) -> Options {
    Options { max_bytes: input.max_bytes.or(Some(DEFAULT_MAX_BYTES)), ..Options::default() }
}

/// A model must not take the archive's copy for a live terminal.
fn with_source<T>(mut text: String, answer: &Sourced<T>) -> String {
    if answer.archived.is_some() {
        text += "\n[from the archive: this session has ended]";
    }
    if let Some(warning) = source::warning(answer) {
        text += "\n";
        text += &warning;
    }
    text
}

/// The output, and under it the status line.
fn describe(answer: &Answer) -> String {
    let mut text = String::new();
    if let Some(earlier) = &answer.earlier_output {
        text += &format!("[printed in this terminal since the last call:]\n{earlier}[this command:]\n");
    }

    text += &answer.output;
    if !answer.output.is_empty() && !answer.output.ends_with('\n') {
        text += "\n";
    }
    text + &summary::status_line(answer)
}
