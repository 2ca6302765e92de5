//! The sidecar lives within its budget.
