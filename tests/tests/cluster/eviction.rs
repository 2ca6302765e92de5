//! Busy workspaces hold a drain back.
