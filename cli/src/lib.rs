//! `ptyard`, also usable as `kubectl ptyard`.
//!
//! ```text
//! app ─▶ args ─┬▶ commands ──────┬▶ the client crate
//!              └▶ acp, mcp, ui ──┘
//! ```
//!
//! | Module | Job |
//! | --- | --- |
//! | `app` | Parses the command line, runs the command, and turns its result into an exit code |
//! | `args` | The grammar and the help |
//! | `commands` | One function for each command |
//! | `acp`, `mcp`, `ui` | The commands that serve another program: an editor, a model or a browser |
//! | `output`, `exit`, `hint` | Writing to stdout and stderr, exit codes, and what to suggest after an error |
//! | `source` | Saying that an answer comes from the archive, and may be behind |
//! | `listing`, `summary`, `task_report`, `transcript`, `table`, `duration` | Turning answers into text |
//! | `input`, `signals`, `tty` | Reading stdin, catching signals, and the user's terminal during an attach |
//!
//! Scripts depend on the flags, the output and the exit codes, so these keep their released form.

mod acp;
mod app;
mod args;
mod commands;
mod duration;
mod exit;
mod hint;
mod input;
mod listing;
mod mcp;
mod output;
mod signals;
mod source;
mod spending;
mod summary;
mod table;
mod task_report;
mod transcript;
mod tty;
mod ui;

pub use app::main;
