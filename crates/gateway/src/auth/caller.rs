//! An authenticated user, and how they proved it.

use std::sync::Arc;

use super::tickets::Scope;
use super::user::User;

pub struct Caller {
    pub user: Arc<User>,
    pub credential: Credential,
    /// The name of a backend's own user. It is for the record, and grants nothing.
    pub on_behalf_of: Option<String>,
}

impl Caller {
    /// Its name in a history. The real user always comes first.
    pub fn recorded_name(&self) -> String {
        match &self.on_behalf_of {
            Some(name) => format!("{} (on behalf of {name})", self.user.name),
            None => self.user.name.clone(),
        }
    }
}

pub enum Credential {
    /// The API server's front proxy named the user.
    ApiServer,
    /// Kept so that an open stream can notice when it is no longer valid.
    Token(String),
    Ticket(Box<Scope>),
}

impl Credential {
    /// Its name in the call log.
    pub fn name(&self) -> &'static str {
        match self {
            Self::ApiServer => "apiserver",
            Self::Token(_) => "token",
            Self::Ticket(_) => "ticket",
        }
    }
}
