//! Driving a shell one call at a time: `POST shells/{name}/exec/{verb}`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits;
use crate::skip::{is_false, is_zero};

/// What every verb takes.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Options {
    /// Also answer with the terminal's own bytes.
    #[serde(skip_serializing_if = "is_false")]
    pub raw: bool,
    /// Beyond this, the answer keeps the head and the tail.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = limits::OUTPUT))]
    pub max_bytes: Option<usize>,
    /// Read from here. Default: where the last call stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    /// Refuse the call with 409 if the process is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
}

/// What a `run` does when its time is up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum OnTimeout {
    #[default]
    Continue,
    Interrupt,
}

/// Runs a command in the live shell.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub command: String,
    /// A repeated id joins the first run.
    pub id: Option<String>,
    /// Default 120,000.
    #[schemars(range(max = limits::TIMEOUT.as_millis() as u64))]
    pub timeout_ms: Option<u64>,
    pub on_timeout: Option<OnTimeout>,
    #[serde(flatten)]
    pub options: Options,
}

/// Raw input.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Send {
    pub text: String,
    /// Default 250.
    #[schemars(range(max = limits::TIMEOUT.as_millis() as u64))]
    pub wait_ms: Option<u64>,
    #[serde(flatten)]
    pub options: Options,
}

/// A line of input, then a wait for the program's answer.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// Typed with Enter. Absent: only look.
    pub text: Option<String>,
    /// Default 500.
    #[schemars(range(max = limits::TIMEOUT.as_millis() as u64))]
    pub quiet_ms: Option<u64>,
    /// A regular expression to wait for in place of quiet.
    pub until: Option<String>,
    /// Default 30,000.
    #[schemars(range(max = limits::TIMEOUT.as_millis() as u64))]
    pub timeout_ms: Option<u64>,
    #[serde(flatten)]
    pub options: Options,
}

/// Waits for a run or, in a Shell with a command, for the process.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    /// Default: the latest run.
    pub id: Option<String>,
    /// Default 3,600,000.
    #[schemars(range(max = limits::TIMEOUT.as_millis() as u64))]
    pub timeout_ms: Option<u64>,
    #[serde(flatten)]
    pub options: Options,
}

/// Interrupts the foreground command.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Cancel {
    #[serde(flatten)]
    pub options: Options,
}

/// Ends the session's whole process tree.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    /// Default 2,000.
    #[schemars(range(max = limits::GRACE.as_millis() as u64))]
    pub grace_ms: Option<u64>,
    #[serde(flatten)]
    pub options: Options,
}

/// Sets the terminal's size.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Resize {
    #[schemars(range(min = 1, max = limits::COLS))]
    pub cols: u16,
    #[schemars(range(min = 1, max = limits::ROWS))]
    pub rows: u16,
    #[serde(flatten)]
    pub options: Options,
}

/// Why a call answered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// The run finished; `exitCode` is the command's.
    Completed,
    /// The time was up and the program goes on.
    #[default]
    Running,
    /// The program printed nothing for a while. It has not finished.
    Quiet,
    /// `until` matched.
    Matched,
    /// A run was interrupted at its timeout, or a step's time was up.
    TimedOut,
    Cancelled,
    /// The session's own process ended; `exitCode` is its.
    Exited,
    /// The session went with its pod or sidecar.
    Lost,
    /// An outcome from a newer release.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// What every verb answers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Answer {
    pub status: Outcome,
    pub id: Option<String>,
    /// Plain text with `\n` line ends and no escapes.
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_base64: Option<String>,
    pub truncated: bool,
    pub omitted_bytes: u64,
    /// Bytes that `output` leaves out although they are not terminal control, such as NULs.
    #[serde(skip_serializing_if = "is_zero")]
    pub dropped_bytes: u64,
    /// Where the next call continues.
    pub offset: u64,
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    pub cwd: Option<String>,
    pub session_id: String,
    /// How long the run, or without one the session, has run.
    pub running_ms: u64,
    /// How long ago the last output came.
    pub idle_ms: u64,
    /// On a run: lines printed between the last call and this run, such as a background job's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_output: Option<String>,
    /// On the first run after a session was lost: that session. Its variables and jobs are gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<LostSession>,
}

/// A session that went with its pod or sidecar.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct LostSession {
    pub session_id: String,
    pub cwd: Option<String>,
}
