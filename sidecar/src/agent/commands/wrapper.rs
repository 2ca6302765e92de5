//! The sidecar's binary as opencode's shell. It hands the command to the sidecar, and passes on its output and exit code.
//!
//! Whatever the sidecar does not take, it runs as the real shell would have. It never does so once the sidecar may have.

use std::ffi::OsString;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use rustix::process::{getpid, getsid};

use super::wire::{self, Kind, Request};

/// As a shell reports a command that it cannot run.
const CANNOT_RUN: u8 = 126;

pub struct Wrapper {
    socket: PathBuf,
    shell: String,
}

impl Wrapper {
    /// Nothing unless this process was started through one of the sidecar's links.
    pub fn of_this_process() -> Option<Self> {
        // Its first argument would not do: a login shell's is a name such as `-bash`.
        let program = rustix::param::linux_execfn().to_str().ok()?;
        let (scratch, shell) = program.split_once(&format!("/{}/{}/", wire::FOLDER, wire::LINKS))?;
        Some(Self { socket: Path::new(scratch).join(wire::FOLDER).join(wire::SOCKET), shell: format!("/{shell}") })
    }

    pub fn run(self) -> ExitCode {
        let error = match self.hand_over().map(relay) {
            Some(Ok(Some(code))) => return code.into(),
            Some(Err(error)) => format!("lost the sidecar, which was running this command: {error}"),
            Some(Ok(None)) | None => format!("cannot run {}: {}", self.shell, self.become_shell()),
        };
        let _ = writeln!(io::stderr(), "ptyard: {error}");
        CANNOT_RUN.into()
    }

    /// Returns only if that fails.
    fn become_shell(&self) -> io::Error {
        let mut arguments = env::args_os();
        let mut command = Command::new(&self.shell);
        if let Some(name) = arguments.next().filter(|name| !Path::new(name).is_absolute()) {
            command.arg0(name);
        }
        command.args(arguments).env_clear().envs(variables()).exec()
    }

    /// Nothing if the sidecar has not got the whole request.
    fn hand_over(&self) -> Option<UnixStream> {
        let mut line = serde_json::to_vec(&self.request()?).ok()?;
        line.push(b'\n');

        let mut socket = UnixStream::connect(&self.socket).ok()?;
        socket.write_all(&line).ok()?;
        Some(socket)
    }

    /// Nothing for a command that is not all text, or not from the `bash` tool. That starts its shell in a new
    /// session and with no input; others who use `$SHELL` may need their stdin, or stderr apart.
    fn request(&self) -> Option<Request> {
        let text = |value: OsString| value.into_string().ok();
        let arguments: Vec<String> = env::args_os().skip(1).map(text).collect::<Option<_>>()?;
        let [option, line] = <[String; 2]>::try_from(arguments).ok()?;
        let has_no_input = fs::read_link("/proc/self/fd/0").is_ok_and(|input| input == Path::new("/dev/null"));
        if option != "-c" || getsid(None) != Ok(getpid()) || !has_no_input {
            return None;
        }

        Some(Request {
            shell: self.shell.clone(),
            line,
            cwd: text(env::current_dir().ok()?.into())?,
            variables: variables().map(|(name, value)| text(name).zip(text(value))).collect::<Option<_>>()?,
        })
    }
}

/// This process's variables, as they would be without the link.
fn variables() -> impl Iterator<Item = (OsString, OsString)> {
    let own_shell = env::var_os(wire::OWN_SHELL).filter(|shell| !shell.is_empty());
    let others = env::vars_os().filter(|(name, _)| name != wire::OWN_SHELL && name != "SHELL");
    others.chain(own_shell.map(|shell| ("SHELL".into(), shell)))
}

/// Returns the exit code, or nothing if the sidecar declined.
fn relay(socket: UnixStream) -> io::Result<Option<u8>> {
    let mut socket = BufReader::new(socket);
    let mut stdout = io::stdout().lock();
    loop {
        let mut head = [0; 5];
        socket.read_exact(&mut head)?;
        let [kind, length @ ..] = head;
        let mut body = (&mut socket).take(u32::from_be_bytes(length).into());

        match Kind::of(kind).ok_or(io::ErrorKind::InvalidData)? {
            Kind::Output => {
                io::copy(&mut body, &mut stdout)?;
                stdout.flush()?;
            }
            Kind::Exit => {
                let mut code = [0];
                body.read_exact(&mut code)?;
                return Ok(Some(code[0]));
            }
            Kind::Declined => return Ok(None),
        }
    }
}
