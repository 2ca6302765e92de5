//! The tools' arguments. The comments on the fields become the schema that a model reads.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OnShell {
    /// The terminal: a workspace's name for its default shell (demo), or workspace/name for another (demo/build). Optional if the server was started for one workspace.
    pub target: Option<String>,
    /// The most output to return. Default 12288.
    pub max_bytes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    #[serde(flatten)]
    pub common: OnShell,
    /// The shell text to run.
    pub command: String,
    /// How long to wait before answering "still running". Default 50000.
    pub timeout_ms: Option<u64>,
    /// Interrupt the command when the time is up, and do not leave it running.
    pub interrupt_on_timeout: Option<bool>,
    /// Any name for this run. Calling again with the same id returns its result and does not run it twice.
    pub id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    #[serde(flatten)]
    pub common: OnShell,
    /// The program and its arguments, such as ["python3", "-q"]. No shell reads them.
    pub command: Vec<String>,
    /// The directory, relative to /workspace.
    pub working_dir: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    #[serde(flatten)]
    pub common: OnShell,
    /// The line to type. "" presses Enter alone. Leave it out to only read new output.
    pub text: Option<String>,
    /// How long the output must pause. Default 500.
    pub quiet_ms: Option<u64>,
    /// A regular expression to wait for in the new output, such as ">>> $".
    pub until: Option<String>,
    /// The longest wait. Default 30000.
    pub timeout_ms: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Keys {
    #[serde(flatten)]
    pub common: OnShell,
    /// The keys.
    pub text: String,
    /// How long to collect output afterwards. Default 250.
    pub wait_ms: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    #[serde(flatten)]
    pub common: OnShell,
    /// The run. Default: the latest.
    pub id: Option<String>,
    /// The longest wait. Default 50000.
    pub timeout_ms: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Exec {
    /// The workspace's name. Optional if the server was started for one workspace.
    pub workspace: Option<String>,
    /// The program and its arguments, such as ["git", "status"]. No shell reads them.
    pub command: Option<Vec<String>>,
    /// In place of command: text for a shell.
    pub shell: Option<String>,
    /// The directory. Default /workspace.
    pub cwd: Option<String>,
    /// Variables to set.
    pub env: Option<BTreeMap<String, String>>,
    /// The program's input. Default: none.
    pub stdin: Option<String>,
    /// When to end the program. Default 50000.
    pub timeout_ms: Option<u64>,
    /// The most of each of stdout and stderr to return, from its start. Default 6144.
    pub max_bytes: Option<usize>,
    /// Any name for this call. Calling again with the same id returns its result and does not run it twice.
    pub id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OnFile {
    /// The workspace's name. Optional if the server was started for one workspace.
    pub workspace: Option<String>,
    /// Relative to /workspace, which is "." itself; or absolute; or under ~.
    pub path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadFile {
    #[serde(flatten)]
    pub common: OnFile,
    /// The byte to start at. Default 0.
    pub offset: Option<u64>,
    /// The most to return. Default 12288.
    pub max_bytes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteFile {
    #[serde(flatten)]
    pub common: OnFile,
    /// The file's whole new text.
    pub content: String,
    /// The ETag from read_file. The write is refused if someone has changed the file since.
    pub if_match: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListFiles {
    #[serde(flatten)]
    pub common: OnFile,
    /// Continue after this name.
    pub after: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchFiles {
    #[serde(flatten)]
    pub common: OnFile,
    /// A glob for the files' names, such as "*.rs".
    pub name: Option<String>,
    /// Text that a line must hold.
    pub text: Option<String>,
    /// In place of text: a regular expression.
    pub pattern: Option<String>,
    /// Take upper and lower case for the same.
    pub ignore_case: Option<bool>,
    /// Globs for the names to leave out, such as ["node_modules", ".git"]. Default [".git"].
    pub exclude: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MoveFile {
    #[serde(flatten)]
    pub common: OnFile,
    /// The new path.
    pub to: String,
    /// Replace what is there.
    pub overwrite: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeleteFile {
    #[serde(flatten)]
    pub common: OnFile,
    /// Needed for a directory that is not empty.
    pub recursive: Option<bool>,
}
