//! The bridge against a simulated sidecar, volume, clock and agent.

mod any_order;
mod checkpoints;
mod clients;
mod opencode;
mod permissions;
mod process;
mod profiles;
mod shell_commands;
mod sim;
mod terminals;
mod turns;
mod updates;
