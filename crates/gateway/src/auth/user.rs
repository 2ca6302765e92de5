//! A user, as Kubernetes describes one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Everything about a user that an authorizer may go by. Tickets hold its serialized form.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub uid: Option<String>,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}
