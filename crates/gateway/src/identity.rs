//! Who is calling: the API server's word, a ticket or a bearer token.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::HeaderMap;
use http::header::{AUTHORIZATION, SEC_WEBSOCKET_PROTOCOL};
use ptyard_protocol::ApiError;
use ptyard_protocol::attach::TICKET_PREFIX;
use rustls::pki_types::CertificateDer;
use serde::{Deserialize, Serialize};

use crate::Gateway;
use crate::ticket::Scope;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub uid: Option<String>,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}

pub struct Caller {
    pub user: Arc<User>,
    pub proof: Proof,
}

pub enum Proof {
    ApiServer,
    /// Kept so that an open stream can notice when it is no longer valid.
    Token(String),
    Ticket(Scope),
}

impl Proof {
    pub fn name(&self) -> &'static str {
        match self {
            Self::ApiServer => "apiserver",
            Self::Token(_) => "token",
            Self::Ticket(_) => "ticket",
        }
    }
}

pub fn subprotocols(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    headers
        .get_all(SEC_WEBSOCKET_PROTOCOL)
        .iter()
        .flat_map(|value| value.to_str().unwrap_or_default().split(','))
        .map(str::trim)
}

impl Gateway {
    pub(crate) async fn identify(&self, chain: &[CertificateDer<'_>], headers: &HeaderMap) -> Result<Caller, ApiError> {
        if let Some(user) = self.front_proxy.user(chain, headers) {
            return Ok(Caller { user: Arc::new(user), proof: Proof::ApiServer });
        }
        let authorization = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let bearer =
            authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        if let Some(ticket) = subprotocols(headers).chain(bearer).find_map(|offer| offer.strip_prefix(TICKET_PREFIX)) {
            let (user, scope) = self.tickets.redeem(ticket, jiff::Timestamp::now())?;
            return Ok(Caller { user: Arc::new(user), proof: Proof::Ticket(scope) });
        }
        let token = bearer
            .filter(|token| !token.is_empty())
            .ok_or_else(|| ApiError::unauthorized("send a bearer token or a ticket"))?;
        Ok(Caller { user: self.reviews.owner(token, false).await?, proof: Proof::Token(token.into()) })
    }
}
