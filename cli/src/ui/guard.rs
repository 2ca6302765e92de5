//! Who may use the user's credentials: only the page that was opened with the link.

use anyhow::anyhow;
use http::header::{AUTHORIZATION, HOST, ORIGIN, SEC_WEBSOCKET_PROTOCOL};
use http::{HeaderMap, HeaderName};
use ptyard_protocol::ApiError;
use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};

/// A page cannot set headers on a WebSocket, so it offers this, with the token behind it, as a second subprotocol.
const SUBPROTOCOL_PREFIX: &str = "token.ptyard.dev.";
const TOKEN_BYTES: usize = 32;

pub struct Token(String);

impl Token {
    pub fn generate() -> anyhow::Result<Self> {
        let mut bytes = [0; TOKEN_BYTES];
        SystemRandom::new().fill(&mut bytes).map_err(|_| anyhow!("the system has no source of randomness"))?;

        Ok(Self(bytes.iter().map(|byte| format!("{byte:02x}")).collect()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        let subprotocols = header_text(headers, SEC_WEBSOCKET_PROTOCOL).split(',');
        let offered = subprotocols.filter_map(|subprotocol| subprotocol.trim().strip_prefix(SUBPROTOCOL_PREFIX));
        let bearer = header_text(headers, AUTHORIZATION).strip_prefix("Bearer ");

        if offered.chain(bearer).any(|candidate| self.matches(candidate)) {
            return Ok(());
        }
        Err(ApiError::unauthorized("open the link that `ptyard ui` printed"))
    }

    /// Comparing digests gives away nothing by how long it takes.
    fn matches(&self, candidate: &str) -> bool {
        digest(&SHA256, candidate.as_bytes()).as_ref() == digest(&SHA256, self.0.as_bytes()).as_ref()
    }
}

/// Refuses other sites. Another `Host` is a site whose name was pointed at loopback. The port may differ from the
/// listener's, as behind `ssh -L`.
pub fn check_origin(headers: &HeaderMap) -> Result<(), ApiError> {
    let host = header_text(headers, HOST);
    if !matches!(without_port(host), "127.0.0.1" | "localhost") {
        return Err(ApiError::forbidden("the console answers only as 127.0.0.1 or localhost"));
    }

    if let Some(origin) = headers.get(ORIGIN)
        && *origin != format!("http://{host}")
    {
        return Err(ApiError::forbidden("the console answers only its own pages"));
    }
    Ok(())
}

fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    }
}

/// Empty if the header is missing or is not text.
fn header_text(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        let mut headers = HeaderMap::new();
        for (name, value) in pairs {
            headers.insert(*name, value.parse().unwrap());
        }
        headers
    }

    #[test]
    fn only_the_consoles_own_page_gets_in() {
        let passes = |host, origin| check_origin(&headers(&[("host", host), ("origin", origin)])).is_ok();

        assert!(passes("127.0.0.1:5", "http://127.0.0.1:5"));
        assert!(passes("localhost:5", "http://localhost:5"));

        assert!(!passes("127.0.0.1:5", "http://127.0.0.1:6"));
        assert!(!passes("127.0.0.1:5", "null"));
        assert!(!passes("localhost.example:5", "http://localhost.example:5"));
        assert!(check_origin(&HeaderMap::new()).is_err());
    }

    #[test]
    fn the_token_is_a_bearer_token_or_a_subprotocol() {
        let token = Token("secret".into());
        let admits = |name, value| token.check(&headers(&[(name, value)])).is_ok();

        assert!(admits("authorization", "Bearer secret"));
        assert!(admits("sec-websocket-protocol", "v1.ptyard.dev, token.ptyard.dev.secret"));

        assert!(!admits("authorization", "Bearer "));
        assert!(!admits("cookie", "secret"));
    }
}
