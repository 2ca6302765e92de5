//! What ptyard knows about particular agents, beyond ACP.

pub mod opencode;
