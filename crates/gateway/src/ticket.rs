//! Short-lived proof of one user's right to one route of one object, for browsers, which cannot set headers on an upgrade.
//!
//! A ticket is signed, not stored, so any replica can redeem it.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use jiff::{SignedDuration, Timestamp};
use ptyard_protocol::ApiError;
use ptyard_protocol::attach::Ticket;
use ring::hmac;
use serde::{Deserialize, Serialize};

use crate::identity::User;
use crate::route::Object;

const LIFETIME: SignedDuration = SignedDuration::from_secs(60);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub object: Object,
    pub uid: String,
}

pub struct Tickets(hmac::Key);

impl Tickets {
    pub fn new(secret: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret))
    }

    pub fn issue(&self, user: &User, scope: &Scope, now: Timestamp) -> Ticket {
        let expires = (now + LIFETIME).as_second();
        let claims = BASE64.encode(serde_json::json!([user, scope, expires]).to_string());
        let ticket = format!("{claims}.{}", BASE64.encode(hmac::sign(&self.0, claims.as_bytes())));
        Ticket { ticket, expires_at: Timestamp::from_second(expires).unwrap_or(now).to_string() }
    }

    pub fn redeem(&self, ticket: &str, now: Timestamp) -> Result<(User, Scope), ApiError> {
        let read = || {
            let (claims, signature) = ticket.split_once('.')?;
            hmac::verify(&self.0, claims.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
            serde_json::from_slice::<(User, Scope, i64)>(&BASE64.decode(claims).ok()?).ok()
        };
        match read() {
            Some((user, scope, expires)) if now.as_second() < expires => Ok((user, scope)),
            Some(_) => Err(ApiError::unauthorized("the ticket has expired")),
            None => Err(ApiError::unauthorized("the ticket is not valid")),
        }
    }
}

#[test]
fn a_ticket_is_good_for_a_minute_and_only_as_it_was_signed() {
    let (tickets, now) = (Tickets::new(b"key"), Timestamp::UNIX_EPOCH);
    let object =
        Object { namespace: "n".into(), kind: crate::route::Kind::Shell, name: "a".into(), subresource: "log".into() };
    let (user, scope) = (User { name: "u".into(), ..User::default() }, Scope { object, uid: "1".into() });
    let ticket = tickets.issue(&user, &scope, now).ticket;
    assert_eq!(tickets.redeem(&ticket, now + SignedDuration::from_secs(59)), Ok((user, scope)));
    assert_eq!(tickets.redeem(&ticket, now + LIFETIME).unwrap_err().message, "the ticket has expired");
    assert!(Tickets::new(b"other").redeem(&ticket, now).is_err());

    let (claims, signature) = ticket.split_once('.').unwrap();
    let raised = String::from_utf8(BASE64.decode(claims).unwrap()).unwrap().replace("\"log\"", "\"attach\"");
    assert_eq!(tickets.redeem(&format!("{}.{signature}", BASE64.encode(raised)), now).unwrap_err().code, 401);
}
