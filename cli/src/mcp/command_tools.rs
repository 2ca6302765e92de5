//! The tool that runs one program with pipes.

use ptyard_protocol::command::{Command, CommandResult, CommandStatus, Process};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{tool, tool_router};

use super::inputs::Exec;
use super::reply::{DEFAULT_MAX_BYTES, DEFAULT_TIMEOUT_MS, Reply};
use super::server::Server;
use crate::duration;

#[tool_router(router = command_tools, vis = "pub")]
impl Server {
    /// Run one program with no terminal, and get its exact stdout, its stderr and its exit code. It can be given stdin,
    /// and calls run side by side. Nothing lasts between calls; to keep a directory or variables, or to answer a
    /// program, use run. When the time is up, the program is ended with all that it started.
    #[tool(annotations(destructive_hint = true, open_world_hint = true))]
    async fn exec(&self, Parameters(input): Parameters<Exec>) -> Reply {
        let workspace = self.workspace(input.workspace.as_deref())?;
        let process = Process {
            command: input.command,
            shell: input.shell,
            cwd: input.cwd,
            env: input.env,
            timeout_ms: input.timeout_ms.or(Some(DEFAULT_TIMEOUT_MS)),
        };
        let max_bytes = input.max_bytes.or(Some(DEFAULT_MAX_BYTES / 2));

        let command = Command { stdin: input.stdin, max_bytes, id: input.id, ..process.into() };
        Ok(describe(self.client.commands(&workspace).run(&command).await?))
    }
}

fn describe(result: CommandResult) -> String {
    let CommandResult { exit, stdout, stderr, truncated, .. } = result;

    let mut text = stdout.unwrap_or_default();
    if let Some(stderr) = stderr.filter(|stderr| !stderr.is_empty()) {
        end_line(&mut text);
        text += "[stderr]\n";
        text += &stderr;
    }
    end_line(&mut text);

    let state = match (exit.status, exit.exit_code, exit.signal) {
        (CommandStatus::Completed, Some(code), Some(signal)) => format!("exit {code} ({signal})"),
        (CommandStatus::Completed, Some(code), None) => format!("exit {code}"),
        (CommandStatus::TimedOut, ..) => "timed out and was ended".into(),
        (CommandStatus::Cancelled, ..) => "cancelled".into(),
        _ => "lost with the workspace's pod".into(),
    };
    let cut = if truncated { " | only the start of the output is shown; raise maxBytes to see more" } else { "" };
    format!("{text}[ran {} | {state}{cut}]", duration::short(exit.running_ms))
}

fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}
