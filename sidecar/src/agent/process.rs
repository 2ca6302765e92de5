//! One running agent process: spawning it, reading its output, and ending it with all that it started.
//!
//! The driver calls it, and hears from it through [`Event`]s. The last of those is always `Gone`.

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use ptyard_acp::profile::opencode::OwnConfig;
use ptyard_acp::{Decoder, Dismissal, Exit, Failure, FileRequest, Line, Message, Oversize};
use ptyard_protocol::link::AgentSettings;
use rustix::process::Pid;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::input::Input;
use super::memory::Memory;
use super::opencode::Opencode;
use super::{file_access, profile};
use crate::files::Root;
use crate::host::Host;
use crate::process::{Child, Tag};
use crate::tail::Tail;
use crate::{descriptors, disk};

/// How long the last output of a dead agent is read for. A child of its own may hold the pipes open.
const LAST_OUTPUT: Duration = Duration::from_millis(300);
/// The most of it that is read. No pipe holds more.
const LAST_OUTPUT_BYTES: usize = 1024 * 1024;
/// How long it may wait for the volume, before the agent counts as gone without it.
const LAST_OUTPUT_AT_MOST: Duration = Duration::from_secs(10);
/// How long the agent gets to leave by itself once its stdin is closed.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// How much of its stderr goes with the news of its death.
const STDERR_TAIL: u64 = 4096;

pub enum Event {
    Message(Message),
    /// Part of a line that was dropped.
    Oversized(Oversize, Vec<u8>),
    Unreachable(Dismissal),
    Exited,
    Gone(Exit),
}

/// What outlasts each agent process.
pub struct Launcher {
    host: Arc<Host>,
    memory: Memory,
    files: Arc<Root>,
    /// Its stderr, and the lines of its stdout that are not messages.
    log: Arc<Tail>,
    tag: Tag,
}

pub struct Process {
    child: Child,
    input: Input,
    /// The agent's next line is not read while this holds a request. So it holds at most that line's, and those that
    /// waited for a person.
    file_requests: mpsc::UnboundedSender<FileRequest>,
    opencode: Arc<Opencode>,
}

impl Launcher {
    pub fn new(host: Arc<Host>, memory: Memory, files: Arc<Root>, log: Arc<Tail>) -> Self {
        Self { host, memory, files, log, tag: Tag::random() }
    }

    /// `report` is called only from the process's own task.
    pub fn launch(
        &mut self,
        settings: &AgentSettings,
        variables: Vec<(String, String)>,
        own: OwnConfig,
        report: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Process, Failure> {
        self.tag = self.tag.next();

        let (program, arguments) = settings.command.split_first().ok_or(Failure::new("spec.agent.command is empty"))?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.host.paths.workspace).envs(self.host.environment()).envs(variables);
        profile::prepare(&mut command, &self.host, settings)?;

        self.spawn(command, settings, own, Box::new(report)).map_err(|error| launch_failure(error, settings))
    }

    fn spawn(
        &self,
        mut command: Command,
        settings: &AgentSettings,
        own: OwnConfig,
        report: Report,
    ) -> io::Result<Process> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let opencode = Opencode::prepare(&mut command, &self.host, settings, own)?;

        let (child, pipes) = self.host.reaper.spawn(command, self.tag, false)?;
        let stdin = pipe::Sender::from_owned_fd(pipes.stdin.ok_or(io::ErrorKind::BrokenPipe)?.into())?;
        let stdout = pipe::Receiver::from_owned_fd(pipes.stdout.ok_or(io::ErrorKind::BrokenPipe)?.into())?;
        let stderr = pipe::Receiver::from_owned_fd(pipes.stderr.ok_or(io::ErrorKind::BrokenPipe)?.into())?;

        let input = Input::new(stdin, self.memory.clone());
        let (file_requests, requested_files) = mpsc::unbounded_channel();
        let supervisor = Supervisor {
            child: child.clone(),
            input: input.clone(),
            memory: self.memory.clone(),
            files: self.files.clone(),
            log: self.log.clone(),
            report,
        };
        tokio::spawn(supervisor.run(stdout, stderr, requested_files));

        Ok(Process { child, input, file_requests, opencode: Arc::new(opencode) })
    }
}

/// Writes what the agent reads when it starts.
pub async fn prepare_files(host: &Host, settings: &AgentSettings) -> Result<(), Failure> {
    profile::prepare_files(host, settings).await?;
    Opencode::prepare_files(host, settings).await.map_err(|error| launch_failure(error, settings))
}

fn launch_failure(error: io::Error, settings: &AgentSettings) -> Failure {
    Failure::new(match error.kind() {
        io::ErrorKind::NotFound => profile::explain_missing_program(settings),
        io::ErrorKind::WouldBlock => {
            "cannot start the agent: the workspace has reached its limit on processes and threads".into()
        }
        _ if descriptors::is_shortage(&error) => descriptors::refusal("the agent was not started").message,
        _ => format!("cannot start the agent: {error}"),
    })
}

impl Process {
    pub fn pid(&self) -> Pid {
        self.child.pid
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    /// Of use only where the agent turns out to be opencode.
    pub fn opencode(&self) -> Arc<Opencode> {
        self.opencode.clone()
    }

    pub fn serve_file(&self, request: FileRequest) {
        let _ = self.file_requests.send(request);
    }

    /// Ends the agent: first by closing its stdin, which lets it save its state, then with signals.
    pub fn end(&self) {
        self.input.close();
        let child = self.child.clone();
        tokio::spawn(async move {
            if timeout(EXIT_GRACE, child.exited()).await.is_err() {
                child.tree().end(EXIT_GRACE).await;
            }
        });
    }
}

type Report = Box<dyn Fn(Event) + Send + Sync>;

/// The task that follows one process to its end.
struct Supervisor {
    child: Child,
    input: Input,
    memory: Memory,
    files: Arc<Root>,
    log: Arc<Tail>,
    report: Report,
}

impl Supervisor {
    async fn run(self, stdout: pipe::Receiver, stderr: pipe::Receiver, files: mpsc::UnboundedReceiver<FileRequest>) {
        let log_start = self.log.end();
        let collect_stderr = async {
            tokio::select! {
                _ = self.log.collect(stderr) => {}
                () = self.after_exit(LAST_OUTPUT) => {}
            }
        };
        let read_output = async {
            tokio::select! {
                () = self.read_output(stdout, files) => {}
                () = self.after_exit(LAST_OUTPUT_AT_MOST) => {}
            }
        };
        tokio::join!(collect_stderr, read_output, self.watch_child());
        let exit = self.child.exited().await;

        // Its running command has a session of its own, and would go on unseen.
        self.child.tree().end(Duration::ZERO).await;
        self.input.close();

        let tail = self.log.since(log_start.max(self.log.end().saturating_sub(STDERR_TAIL)));
        let stderr = Some(tail.trim_end().to_owned()).filter(|tail| !tail.is_empty());
        (self.report)(Event::Gone(Exit { code: exit.code, signal: exit.signal, stderr }));
    }

    async fn watch_child(&self) {
        tokio::select! {
            () = self.input.overflowed() => (self.report)(Event::Unreachable(Dismissal::StoppedReading)),
            _ = self.child.exited() => {}
        }
        self.child.exited().await;
        (self.report)(Event::Exited);
    }

    async fn after_exit(&self, delay: Duration) {
        self.child.exited().await;
        sleep(delay).await;
    }

    /// Reads no faster than the volume takes the history. What a dead agent left in the pipe is read all the same.
    async fn read_output(&self, stdout: pipe::Receiver, mut files: mpsc::UnboundedReceiver<FileRequest>) {
        let mut stdout = BufReader::new(stdout);
        let mut decoder = Decoder::default();
        let mut partial_line = self.memory.reserve(0);
        let mut last_output_is_due = std::pin::pin!(self.after_exit(LAST_OUTPUT));
        let mut read_after_exit = 0;

        while read_after_exit < LAST_OUTPUT_BYTES {
            tokio::select! {
                biased;
                () = self.memory.backlog_has_room() => {}
                _ = self.child.exited() => {}
            }
            tokio::select! {
                biased;
                Some(request) = files.recv() => {
                    self.input.send(file_access::serve(self.files.clone(), request).await);
                }
                read = stdout.fill_buf() => {
                    let Ok(mut bytes @ [_, ..]) = read else { break };
                    let available = bytes.len();
                    let line = decoder.decode(&mut bytes);
                    let consumed = available - bytes.len();
                    stdout.consume(consumed);

                    self.pass_on(line).await;
                    partial_line.resize(decoder.held());
                    if self.child.exited().now_or_never().is_some() {
                        read_after_exit += consumed;
                    }
                }
                () = &mut last_output_is_due => break,
            }
        }
        self.pass_on(decoder.finish()).await;

        if timeout(EXIT_GRACE, self.child.exited()).await.is_err() {
            (self.report)(Event::Unreachable(Dismissal::ClosedOutput));
        }
    }

    async fn pass_on(&self, line: Option<Line>) {
        let Some(Line::Long(line)) = line else { return self.report_line(line) };

        // The line itself has been counted, and parsing it takes as much again.
        let _permit = self.memory.parse(line.length()).await;
        let room = self.memory.largest();
        self.report_line(Some(disk::run(move || Line::parse_long(line, room)).await));
    }

    fn report_line(&self, line: Option<Line>) {
        match line {
            Some(Line::Message(message)) => (self.report)(Event::Message(message)),
            Some(Line::Oversized(cause, part)) => (self.report)(Event::Oversized(cause, part)),
            Some(Line::Text(text)) => self.log.push(&[b"[stdout] ", &text[..], b"\n"].concat()),
            Some(Line::Long(_)) | None => {}
        }
    }
}
