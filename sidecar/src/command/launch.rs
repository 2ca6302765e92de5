//! From a request to a process with pipes, or to the reason why there is none.
//!
//! [`check`] needs no I/O. [`prepare`] looks at the disk, and so runs on a thread for that. [`launch`] follows.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use ptyard_protocol::command::{Process, reason};
use ptyard_protocol::{ApiError, limits};
use rustix::fs::Access;
use tokio::net::unix::pipe;

use crate::host::Host;
use crate::process::{Child, Environment, Tag, output_pipe};
use crate::{descriptors, http};

const NOT_RUN: &str = "nothing was run";
/// How much of a program's or a directory's name an error quotes.
const QUOTED_CHARACTERS: usize = 200;

/// What the process reads.
#[derive(Clone, Copy)]
pub enum Input {
    EndOfFile,
    Pipe,
}

/// A command whose directory and program have been looked up.
pub struct Prepared {
    command: Command,
    /// The program, as the request names it.
    name: String,
}

impl Prepared {
    /// For a command that is complete as it is.
    pub fn new(command: Command, name: String) -> Self {
        Self { command, name }
    }
}

pub struct Launched {
    pub child: Child,
    pub stdin: Option<pipe::Sender>,
    pub stdout: pipe::Receiver,
    pub stderr: pipe::Receiver,
}

pub fn check(process: &Process) -> Result<(), ApiError> {
    let Process { command, shell, cwd, env, timeout_ms } = process;
    http::duration("timeoutMs", *timeout_ms, Duration::ZERO, limits::TIMEOUT)?;

    match (command.as_deref(), shell) {
        (Some([_, ..]), None) | (None, Some(_)) => {}
        (Some([]), None) => return Err(ApiError::bad_request("command is empty, and must start with the program")),
        _ => return Err(ApiError::bad_request("give one of command, a list of arguments, and shell, a text")),
    }

    if let Some((name, _)) = env.iter().flatten().find(|(name, _)| name.is_empty() || name.contains('=')) {
        return Err(ApiError::bad_request(format!("{} cannot be the name of a variable", quote(name))));
    }
    let variables = env.iter().flatten().flat_map(|(name, value)| [name, value]);
    if command.iter().flatten().chain(shell).chain(cwd).chain(variables).any(|text| text.contains('\0')) {
        return Err(ApiError::bad_request("no argument, directory or variable can hold a NUL byte; send it on stdin"));
    }
    Ok(())
}

/// It blocks for as long as the volume does.
pub fn prepare(host: &Host, process: &Process) -> Result<Prepared, ApiError> {
    let directory = directory(host, process.cwd.as_deref().unwrap_or_default())?;
    let own_variables = process.env.clone().unwrap_or_default();
    let environment = Environment::new(host.environment().into_iter().chain(own_variables));

    let (mut command, name) = match process.command.as_deref() {
        Some([name, arguments @ ..]) => {
            let mut command = Command::new(find_program(name, &directory, &environment)?);
            command.arg0(name).args(arguments);
            (command, name.clone())
        }
        _ => {
            let no_shell = || refusal(reason::NO_SHELL, "the image has no shell: $SHELL, bash and sh were not found");
            let shell = environment.find_shell().ok_or_else(no_shell)?;
            let mut command = Command::new(&shell);
            // Without the dashes, text that starts with one would be read as options.
            command.args(["-c", "--"]).args(&process.shell);
            (command, shell.display().to_string())
        }
    };

    environment.apply(&mut command);
    command.env("PWD", &directory).current_dir(directory);
    Ok(Prepared { command, name })
}

fn directory(host: &Host, cwd: &str) -> Result<PathBuf, ApiError> {
    let joined = match Path::new(cwd).strip_prefix("~") {
        Ok(in_home) => host.paths.home.join(in_home),
        Err(_) => host.paths.workspace.join(cwd),
    };
    let directory: PathBuf = joined.components().collect();

    // The dot makes a file fail too.
    match rustix::fs::access(directory.join("."), Access::EXEC_OK) {
        Ok(()) => Ok(directory),
        Err(error) => {
            let name = quote(&directory.to_string_lossy());
            Err(refusal(reason::NO_WORKING_DIR, &format!("cannot work in {name}: {}", io::Error::from(error))))
        }
    }
}

/// As a shell finds it. A file that may not be run is returned if there is no other, so that the error says so.
fn find_program(name: &str, directory: &Path, environment: &Environment) -> Result<PathBuf, ApiError> {
    let search_path = if name.contains('/') { OsString::new() } else { environment.get("PATH") };

    let mut not_executable = None;
    for folder in std::env::split_paths(&search_path) {
        let file = directory.join(folder).join(name);
        if file.is_file() && rustix::fs::access(&file, Access::EXEC_OK).is_ok() {
            return Ok(file);
        }
        if not_executable.is_none() && (file.is_file() || (name.contains('/') && file.exists())) {
            not_executable = Some(file);
        }
    }

    not_executable.ok_or_else(|| {
        let place = if name.contains('/') { "" } else { " on the PATH" };
        let hint = if name.contains(' ') { " (each argument must be apart from the program's name)" } else { "" };
        refusal(reason::COMMAND_NOT_FOUND, &format!("there is no program {}{place}{hint}", quote(name)))
    })
}

pub fn launch(host: &Host, prepared: Prepared, input: Input) -> Result<Launched, ApiError> {
    let Prepared { command, name } = prepared;

    spawn(host, command, input).map_err(|error| explain(&name, &error))
}

/// With no input, and with stdout and stderr in one pipe.
pub fn launch_with_one_pipe(host: &Host, prepared: Prepared, tag: Tag) -> Result<(Child, pipe::Receiver), ApiError> {
    let Prepared { mut command, name } = prepared;
    let spawn = move || {
        let (output, writer) = output_pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);

        let (child, _) = host.reaper.spawn(command, tag, false)?;
        io::Result::Ok((child, output))
    };
    spawn().map_err(|error| explain(&name, &error))
}

fn explain(name: &str, error: &io::Error) -> ApiError {
    let name = quote(name);
    match error.raw_os_error() {
        _ if descriptors::is_shortage(error) => descriptors::refusal(NOT_RUN),
        Some(libc::ENOENT) => {
            refusal(reason::COMMAND_NOT_FOUND, &format!("the interpreter or loader that {name} names is missing"))
        }
        Some(libc::EACCES | libc::ENOEXEC) => refusal(reason::NOT_EXECUTABLE, &format!("cannot run {name}: {error}")),
        _ => refusal(reason::START_FAILED, &format!("cannot start {name}: {error}")),
    }
}

/// Nothing may fail after the start, or a program would run that is said not to have.
fn spawn(host: &Host, mut command: Command, input: Input) -> io::Result<Launched> {
    let stdin = match input {
        Input::EndOfFile => {
            command.stdin(Stdio::null());
            None
        }
        Input::Pipe => {
            let (reader, writer) = io::pipe()?;
            command.stdin(reader);
            Some(pipe::Sender::from_owned_fd(writer.into())?)
        }
    };

    let (stdout, writer) = output_pipe()?;
    command.stdout(writer);

    let (stderr, writer) = output_pipe()?;
    command.stderr(writer);

    let (child, _) = host.reaper.spawn(command, Tag::random(), false)?;
    Ok(Launched { child, stdin, stdout, stderr })
}

fn refusal(reason: &str, cause: &str) -> ApiError {
    ApiError::new(422, reason, format!("{cause}; {NOT_RUN}"))
}

fn quote(text: &str) -> String {
    let start: String = text.chars().take(QUOTED_CHARACTERS).collect();
    format!("{start:?}")
}
