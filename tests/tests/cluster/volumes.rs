//! Shared, deleted and adopted claims.
