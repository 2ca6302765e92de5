//! Which headers pass between a client and a sidecar.
//!
//! User code shares the sidecar's uid, so no credential goes down, and only listed headers and content types come up.

use http::HeaderMap;
use http::header::{CONNECTION, CONTENT_TYPE, HOST, HeaderName, HeaderValue, SEC_WEBSOCKET_PROTOCOL, UPGRADE, WARNING};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use ptyard_protocol::attach::{CAST_TYPE, SUBPROTOCOL, TICKET_PREFIX};
use ptyard_protocol::checkpoint::PATCH_TYPE;
use ptyard_protocol::files::Root;
use ptyard_protocol::{ApiError, header};

use crate::auth::subprotocols;

/// The `Host` of every request to a sidecar. Its certificate, not this, says which one it is.
pub const SIDECAR_HOST: HeaderValue = HeaderValue::from_static("sidecar");

const REQUEST_HEADERS: &[&str] =
    &["accept", "range", "if-match", "if-none-match", "last-event-id", "sec-websocket-key", "sec-websocket-version"];

const RESPONSE_HEADERS: &[&str] = &[
    "content-length",
    "content-range",
    "accept-ranges",
    "etag",
    "sec-websocket-accept",
    header::SESSION,
    header::START,
    header::OFFSET,
    header::INCOMPLETE,
    header::MODE,
    header::SIZE,
    header::ACP_CONNECTION,
];

const CONTENT_TYPES: &[&str] =
    &["application/json", "text/plain; charset=utf-8", "text/event-stream", "application/x-tar", CAST_TYPE, PATCH_TYPE];

/// What the sidecar is told of a client's request.
pub fn for_sidecar(client: &HeaderMap, user: &str, root: Root) -> HeaderMap {
    let mut headers = select(client, REQUEST_HEADERS);
    headers.insert(HOST, SIDECAR_HOST);
    if root != Root::Workspace {
        headers.insert(header::ROOT, HeaderValue::from_static(root.as_str()));
    }

    if let Ok(user) = HeaderValue::try_from(utf8_percent_encode(user, NON_ALPHANUMERIC).to_string()) {
        headers.insert(header::USER, user);
    }
    headers
}

/// What the client is told of a sidecar's answer, apart from its content type.
pub fn for_client(sidecar: &HeaderMap) -> HeaderMap {
    let mut headers = select(sidecar, RESPONSE_HEADERS);
    // A diff has one for each of its notices.
    for warning in sidecar.get_all(WARNING) {
        headers.append(WARNING, warning.clone());
    }
    headers
}

/// The sidecar's content type if it is one that no browser runs, and otherwise plain bytes.
pub fn safe_content_type(sidecar: &HeaderMap) -> HeaderValue {
    match sidecar.get(CONTENT_TYPE) {
        Some(given) if CONTENT_TYPES.iter().any(|known| given == known) => given.clone(),
        _ => HeaderValue::from_static("application/octet-stream"),
    }
}

fn select(from: &HeaderMap, names: &[&'static str]) -> HeaderMap {
    let mut selected = HeaderMap::new();
    for name in names {
        if let Some(value) = from.get(*name) {
            selected.insert(HeaderName::from_static(name), value.clone());
        }
    }
    selected
}

/// A client's request for a WebSocket.
#[derive(Clone, Copy)]
pub struct Handshake {
    offers_subprotocol: bool,
}

impl Handshake {
    /// A client may offer no subprotocol at all. A ticket does not count as one.
    pub fn parse(client: &HeaderMap) -> Result<Self, ApiError> {
        if !client.get(UPGRADE).is_some_and(|upgrade| upgrade.as_bytes().eq_ignore_ascii_case(b"websocket")) {
            return Err(ApiError::bad_request("this route needs a WebSocket upgrade"));
        }

        let offers: Vec<_> = subprotocols(client).filter(|offer| !offer.starts_with(TICKET_PREFIX)).collect();
        let offers_subprotocol = offers.contains(&SUBPROTOCOL);
        if !offers.is_empty() && !offers_subprotocol {
            return Err(ApiError::bad_request(format!("this route speaks the subprotocol {SUBPROTOCOL}")));
        }

        Ok(Self { offers_subprotocol })
    }

    /// Adds the headers of the upgrade, which are the same in the request to the sidecar and the answer to the client.
    pub fn write(self, headers: &mut HeaderMap) {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
        if self.offers_subprotocol {
            headers.insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(SUBPROTOCOL));
        }
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::warning;

    use super::*;

    #[test]
    fn every_warning_reaches_the_client_in_order() {
        let mut sidecar = HeaderMap::new();
        warning::append(&mut sidecar, "first");
        warning::append(&mut sidecar, "second");

        assert!(warning::texts(&for_client(&sidecar)).eq(["first", "second"]));
    }
}
