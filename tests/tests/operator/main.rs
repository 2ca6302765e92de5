//! Tests that disturb the one operator, and so run one at a time and after the others.

mod archive;
mod availability;
mod chart;
mod drain;
mod installation;
mod soak;
mod tasks;
