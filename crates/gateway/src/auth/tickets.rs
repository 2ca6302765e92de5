//! Short-lived proof of one user's right to one subresource of one object, for browsers, which cannot set headers on
//! an upgrade.
//!
//! A ticket is signed, not stored, so any replica can redeem it. During an upgrade that includes replicas of another
//! release, so the form `BASE64([user, scope, expiry]).BASE64(signature)` must stay. A file ticket has its grant as a
//! fourth element, so that a replica which would not enforce that cannot read the ticket.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use jiff::{SignedDuration, Timestamp};
use ptyard_protocol::ApiError;
use ptyard_protocol::attach::Ticket;
use ring::hmac;
use serde::{Deserialize, Serialize};

use super::file_grant::FileGrant;
use super::user::User;
use crate::session_path::ResourceRef;

const LIFETIME: SignedDuration = SignedDuration::from_secs(60);

/// What a ticket is good for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    #[serde(rename = "object")]
    pub resource: ResourceRef,
    /// So that it opens no later object of the same name.
    pub uid: String,
    /// Whom the user fetched it for.
    #[serde(rename = "onBehalfOf", default, skip_serializing_if = "Option::is_none")]
    pub on_behalf_of: Option<String>,
    /// Set in a file ticket.
    #[serde(skip)]
    pub file: Option<FileGrant>,
}

/// What a ticket says. It is read from an array, in the order of the fields.
#[derive(Debug, PartialEq, Deserialize)]
pub struct Claims {
    pub user: User,
    pub scope: Scope,
    /// Seconds since the Unix epoch.
    expires: i64,
    #[serde(default)]
    file: Option<FileGrant>,
}

pub struct Tickets {
    key: hmac::Key,
}

impl Tickets {
    pub fn new(secret: &[u8]) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, secret) }
    }

    pub fn issue(&self, user: &User, scope: &Scope, now: Timestamp) -> Ticket {
        let expires = (now + LIFETIME).as_second();
        let claims = match &scope.file {
            Some(file) => serde_json::json!([user, scope, expires, file]),
            None => serde_json::json!([user, scope, expires]),
        };
        let claims = BASE64.encode(claims.to_string());
        let signature = BASE64.encode(hmac::sign(&self.key, claims.as_bytes()));

        Ticket {
            ticket: format!("{claims}.{signature}"),
            expires_at: Timestamp::from_second(expires).unwrap_or(now).to_string(),
        }
    }

    pub fn redeem(&self, ticket: &str, now: Timestamp) -> Result<Claims, ApiError> {
        let Some(claims) = self.verify(ticket) else {
            return Err(ApiError::unauthorized("the ticket is not valid"));
        };

        if now.as_second() >= claims.expires {
            return Err(ApiError::unauthorized("the ticket has expired"));
        }
        Ok(claims)
    }

    fn verify(&self, ticket: &str) -> Option<Claims> {
        let (claims, signature) = ticket.split_once('.')?;
        let signature = BASE64.decode(signature).ok()?;
        hmac::verify(&self.key, claims.as_bytes(), &signature).ok()?;

        let mut claims: Claims = serde_json::from_slice(&BASE64.decode(claims).ok()?).ok()?;
        claims.scope.file = claims.file.take();
        Some(claims)
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::files::FileTicketQuery;
    use ptyard_protocol::routes::{Kind, Subresource};
    use serde_json::{Value, json};

    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn user() -> User {
        User { name: "u".into(), ..User::default() }
    }

    fn scope() -> Scope {
        let resource =
            ResourceRef { namespace: "n".into(), kind: Kind::Shell, name: "a".into(), subresource: Subresource::Log };
        Scope { resource, uid: "1".into(), on_behalf_of: None, file: None }
    }

    fn issue() -> String {
        Tickets::new(b"key").issue(&user(), &scope(), NOW).ticket
    }

    fn decode(claims: &str) -> String {
        String::from_utf8(BASE64.decode(claims).unwrap()).unwrap()
    }

    #[test]
    fn a_ticket_is_good_for_a_minute() {
        let tickets = Tickets::new(b"key");
        let ticket = issue();

        let claims = tickets.redeem(&ticket, NOW + SignedDuration::from_secs(59)).unwrap();
        assert_eq!(claims.user, user());
        assert_eq!(claims.scope, scope());

        assert_eq!(tickets.redeem(&ticket, NOW + LIFETIME).unwrap_err().message, "the ticket has expired");
    }

    #[test]
    fn a_ticket_is_good_only_as_it_was_signed() {
        let ticket = issue();
        assert!(Tickets::new(b"other").redeem(&ticket, NOW).is_err());

        let (claims, signature) = ticket.split_once('.').unwrap();
        let raised = BASE64.encode(decode(claims).replace("\"log\"", "\"attach\""));
        let error = Tickets::new(b"key").redeem(&format!("{raised}.{signature}"), NOW).unwrap_err();
        assert_eq!(error.code, 401);
    }

    #[test]
    fn a_file_ticket_keeps_its_grant_and_is_unreadable_in_the_released_form() {
        let file = Some(FileGrant::new(FileTicketQuery { path: Some("a".into()), ..Default::default() }).unwrap());
        let scope = Scope { file, on_behalf_of: Some("ann".into()), ..scope() };
        let ticket = Tickets::new(b"key").issue(&user(), &scope, NOW).ticket;
        assert_eq!(Tickets::new(b"key").redeem(&ticket, NOW).unwrap().scope, scope);

        let (claims, _) = ticket.split_once('.').unwrap();
        assert!(serde_json::from_str::<(User, Scope, i64)>(&decode(claims)).is_err());
    }

    #[test]
    fn the_claims_keep_their_released_form() {
        let released = json!([
            {"name": "u", "uid": null, "groups": [], "extra": {}},
            {"object": {"namespace": "n", "kind": "Shell", "name": "a", "subresource": "log"}, "uid": "1"},
            60,
        ]);

        let ticket = issue();
        let (claims, _) = ticket.split_once('.').unwrap();
        assert_eq!(serde_json::from_str::<Value>(&decode(claims)).unwrap(), released);
    }
}
