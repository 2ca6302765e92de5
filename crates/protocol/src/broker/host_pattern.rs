//! The `host` of an `egress` entry.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

/// Names are in lower case, with no dot at the end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum HostPattern {
    /// `*`
    Any,
    Name(String),
    /// `*.example.com`, at any depth, and not `example.com` itself.
    Below(String),
    /// An address, or a range of them.
    Network(IpNet),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a host such as example.com, *.example.com, 10.0.0.5 or 10.0.0.0/24; give ports in `ports`")]
pub struct InvalidHost(String);

impl FromStr for HostPattern {
    type Err = InvalidHost;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let host = text.trim().trim_end_matches('.').to_ascii_lowercase();
        if host == "*" {
            return Ok(Self::Any);
        }
        if let Ok(network) = host.parse() {
            return Ok(Self::Network(network));
        }
        if let Ok(address) = host.parse::<IpAddr>() {
            return Ok(Self::Network(address.into()));
        }

        match host.strip_prefix("*.") {
            Some(domain) if is_name(domain) => Ok(Self::Below(domain.into())),
            None if is_name(&host) => Ok(Self::Name(host)),
            _ => Err(InvalidHost(text.into())),
        }
    }
}

fn is_name(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    text.split('.').all(|label| !label.is_empty() && label.bytes().all(is_allowed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read() {
        let cases = [
            ("*", HostPattern::Any),
            (" Example.COM. ", HostPattern::Name("example.com".into())),
            ("*.example.com", HostPattern::Below("example.com".into())),
            ("10.0.0.5", HostPattern::Network("10.0.0.5/32".parse().unwrap())),
            ("FD00::/8", HostPattern::Network("fd00::/8".parse().unwrap())),
        ];

        for (text, pattern) in cases {
            assert_eq!(text.parse(), Ok(pattern));
        }
    }

    #[test]
    fn a_url_or_a_misplaced_star_is_refused() {
        for text in ["", "https://example.com", "example.com:443", "example.com/", "*example.com", "a.*.com", "a..b"] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }
}
