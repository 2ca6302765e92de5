//! An authenticated user, and how they proved it.

use std::sync::Arc;

use super::tickets::Scope;
use super::user::User;

pub struct Caller {
    pub user: Arc<User>,
    pub credential: Credential,
}

pub enum Credential {
    /// The API server's front proxy named the user.
    ApiServer,
    /// Kept so that an open stream can notice when it is no longer valid.
    Token(String),
    Ticket(Scope),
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
