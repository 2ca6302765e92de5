//! Finds out who is calling: from the API server's word, a ticket or a bearer token, in that order.

use std::sync::Arc;

use http::HeaderMap;
use http::header::{AUTHORIZATION, SEC_WEBSOCKET_PROTOCOL};
use jiff::Timestamp;
use percent_encoding::percent_decode;
use ptyard_protocol::attach::TICKET_PREFIX;
use ptyard_protocol::{ApiError, header, limits};
use rustls::pki_types::CertificateDer;

use super::caller::{Caller, Credential};
use super::front_proxy::FrontProxy;
use super::reviews::Reviews;
use super::tickets::Tickets;

/// The certificates that a connection's client showed, leaf first. The client holds the leaf's key, and
/// nothing else has been checked yet.
#[derive(Clone, Default)]
pub struct ClientCertificates(pub Arc<[CertificateDer<'static>]>);

pub struct Authenticator<'a> {
    pub front_proxy: &'a FrontProxy,
    pub tickets: &'a Tickets,
    pub reviews: &'a Reviews,
}

impl Authenticator<'_> {
    pub async fn identify(&self, certificates: &ClientCertificates, headers: &HeaderMap) -> Result<Caller, ApiError> {
        if let Some(user) = self.front_proxy.user(&certificates.0, headers) {
            let on_behalf_of = on_behalf_of(headers)?;
            return Ok(Caller { user: Arc::new(user), credential: Credential::ApiServer, on_behalf_of });
        }

        if let Some(ticket) = ticket(headers) {
            let claims = self.tickets.redeem(ticket, Timestamp::now())?;
            // A ticket's bearer is not the backend, and does not get to name itself.
            let on_behalf_of = claims.scope.on_behalf_of.clone();
            let credential = Credential::Ticket(Box::new(claims.scope));
            return Ok(Caller { user: Arc::new(claims.user), credential, on_behalf_of });
        }

        let Some(token) = bearer_token(headers) else {
            return Err(ApiError::unauthorized("send a bearer token or a ticket"));
        };
        let user = self.reviews.token_owner(token).await?;
        Ok(Caller { user, credential: Credential::Token(token.into()), on_behalf_of: on_behalf_of(headers)? })
    }
}

fn on_behalf_of(headers: &HeaderMap) -> Result<Option<String>, ApiError> {
    let Some(value) = headers.get(header::ON_BEHALF_OF) else { return Ok(None) };

    match percent_decode(value.as_bytes()).decode_utf8() {
        Ok(name) if (1..=limits::ON_BEHALF_OF).contains(&name.len()) && !name.contains(char::is_control) => {
            Ok(Some(name.into_owned()))
        }
        _ => Err(ApiError::bad_request(format!(
            "X-Ptyard-On-Behalf-Of must be 1 to {} bytes of UTF-8, with no control characters",
            limits::ON_BEHALF_OF
        ))),
    }
}

/// The WebSocket subprotocols that a request offers.
pub fn subprotocols(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let lists = headers.get_all(SEC_WEBSOCKET_PROTOCOL).iter();
    lists.flat_map(|list| list.to_str().unwrap_or_default().split(',')).map(str::trim)
}

/// A ticket comes as a subprotocol, or in place of a token.
fn ticket(headers: &HeaderMap) -> Option<&str> {
    subprotocols(headers).chain(bearer_token(headers)).find_map(|offer| offer.strip_prefix(TICKET_PREFIX))
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = authorization.split_once(' ')?;
    let token = token.trim();

    (scheme.eq_ignore_ascii_case("bearer") && !token.is_empty()).then_some(token)
}
