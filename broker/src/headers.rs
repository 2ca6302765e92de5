//! Which headers cross the broker. No I/O.

use http::HeaderMap;
use http::header::{CONNECTION, HeaderName};

/// They are about one connection, and not about the message.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Only these go with a key, since another header could choose an account, a method, or an answer with no usage in it.
/// A name that ends in a dash stands for all that begin with it.
pub fn only(headers: &HeaderMap, allowed: &[&str]) -> HeaderMap {
    let is_allowed = |name: &str| allowed.iter().any(|it| name == *it || (it.ends_with('-') && name.starts_with(it)));

    let kept = headers.iter().filter(|(name, _)| is_allowed(name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Also removes ptyard's own, so that no server sees a token or can pass for the broker.
pub fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let listed = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let mut names: Vec<HeaderName> =
        listed.flat_map(|list| list.split(',')).flat_map(|name| name.trim().parse()).collect();

    let is_ours = |name: &&HeaderName| name.as_str().starts_with("ptyard-") || HOP_BY_HOP.contains(&name.as_str());
    names.extend(headers.keys().filter(is_ours).cloned());
    for name in names {
        headers.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap())).collect()
    }

    #[test]
    fn a_header_that_is_not_listed_is_left_behind() {
        let given = headers(&[("accept", "a"), ("accept-encoding", "gzip"), ("x-sdk-os", "b"), ("x-sdk", "c")]);

        assert_eq!(only(&given, &["accept", "x-sdk-"]), headers(&[("accept", "a"), ("x-sdk-os", "b")]));
    }

    #[test]
    fn nothing_about_the_connection_or_ptyard_is_passed_on() {
        let mut given =
            headers(&[("connection", "close, X-A"), ("x-a", "1"), ("x-b", "2"), ("ptyard-refusal", "budget")]);

        remove_hop_by_hop(&mut given);
        assert_eq!(given, headers(&[("x-b", "2")]));
    }
}
