//! Tests that disturb the one operator, and so run one at a time and after the others.

mod availability;
mod chart;
mod installation;
mod soak;
