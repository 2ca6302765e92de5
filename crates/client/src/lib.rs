//! The Rust client: what the CLI, the MCP server and the tests call.
//!
//! ```text
//! Client ─┬─ resources, watch ─▶ kube ─▶ the API server
//!         └─ Shell, Commands, Conversation, Agent, Files, Tunnel ─▶ endpoint ─▶ transport ─▶ the gateway
//! ```
//!
//! | Module | Job |
//! | --- | --- |
//! | `client`, `settings`, `bearer` | [`Client`], where it connects, and as whom |
//! | `resources`, `watch` | Creating, listing, awaiting, restarting, deleting and following objects |
//! | `share` | The Roles and bindings that give a colleague one workspace |
//! | `shell`, `commands`, `conversation`, `checkpoints`, `task`, `agent`, `files`, `file_trees`, `tunnel`, `ports` | One method for each session route |
//! | `command_stream` | The two halves of a streamed command |
//! | `file_path` | Which root a path is in |
//! | `attach`, `history`, `command_log` | The streams that reconnect by themselves |
//! | `event_stream` | Server-sent events across broken connections |
//! | `sourced` | Whether an answer came from the archive, and may be behind |
//! | `turn_wait`, `turn_search` | Waiting for a turn with only the right to read |
//! | `endpoint` | Builds the requests for one object, with paths from [`ptyard_protocol::routes`] |
//! | `transport`, `body` | Sends them through the API server or to the gateway endpoint, and reads the answers |
//! | `relay` | Requests that belong to no one object |
//!
//! No session call is ever repeated by itself, since that could type or run something twice. Only [`Attachment`],
//! [`Conversation::follow`] and [`Conversation::follow_commands`] reconnect, and they count bytes and entries.

mod agent;
mod attach;
mod bearer;
mod body;
mod checkpoints;
mod client;
mod command_log;
mod command_stream;
mod commands;
mod conversation;
mod endpoint;
mod error;
mod event_stream;
mod file_path;
mod file_trees;
mod files;
mod history;
mod ports;
mod position;
mod relay;
mod resources;
mod settings;
mod share;
mod shell;
mod sourced;
mod target;
mod task;
mod transport;
mod tunnel;
mod turn_search;
mod turn_wait;
mod watch;

pub use agent::Agent;
pub use attach::{AttachExtras, AttachOptions, Attachment, End, Event, Input};
pub use bearer::BearerToken;
pub use body::Body;
pub use checkpoints::Patch;
pub use client::Client;
pub use command_stream::{CommandEvent, CommandInput, CommandOutput, CommandStream};
pub use commands::Commands;
pub use conversation::Conversation;
pub use endpoint::Socket;
pub use error::{Error, NO_SESSION_API, NOT_WATCHED, Result};
pub use file_trees::Archive;
pub use files::{Download, Files, WriteOptions};
pub use resources::{Object, Retry};
pub use settings::{Direct, Settings};
pub use share::{Share, ShareLevel, ShareRequest, Sharing, User};
pub use shell::{Log, Shell};
pub use sourced::Sourced;
pub use target::{Target, is_dns_label};
pub use task::Task;
pub use tunnel::{Tunnel, TunnelEnd};
pub use watch::Change;
