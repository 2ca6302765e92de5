//! The URL of a provider, or a prefix of git URLs.

use std::fmt;
use std::str::FromStr;

use http::Uri;
use serde::{Deserialize, Serialize};

/// Its host is in lower case, and it has no default port, so two that name the same server compare equal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BaseUrl {
    is_https: bool,
    host: String,
    port: u16,
    path: String,
}

/// It does not quote the URL, which may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidUrl {
    #[error("it is not a URL that starts with https:// or http://")]
    NotHttp,
    #[error("it has a user or a password, which belong in the Secret")]
    HasCredentials,
    #[error("it has a query or a fragment")]
    HasQuery,
    #[error("its port is not a number up to 65535")]
    Port,
}

impl BaseUrl {
    pub fn scheme(&self) -> &'static str {
        if self.is_https { "https" } else { "http" }
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The host, with the port unless that is the scheme's own.
    pub fn authority(&self) -> String {
        if self.port == default_port(self.is_https) {
            self.host.clone()
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }

    /// Without a slash at the end.
    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme(), self.authority())
    }

    /// It starts with a slash, and is percent-encoded as it was given.
    pub fn path(&self) -> &str {
        &self.path
    }
}

fn default_port(is_https: bool) -> u16 {
    if is_https { 443 } else { 80 }
}

impl FromStr for BaseUrl {
    type Err = InvalidUrl;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let uri: Uri = text.trim().parse().map_err(|_| InvalidUrl::NotHttp)?;
        let is_https = match uri.scheme_str() {
            Some("https") => true,
            Some("http") => false,
            _ => return Err(InvalidUrl::NotHttp),
        };

        let authority = uri.authority().filter(|authority| !authority.host().is_empty()).ok_or(InvalidUrl::NotHttp)?;
        if authority.as_str().contains('@') {
            return Err(InvalidUrl::HasCredentials);
        }
        if text.contains(['?', '#']) {
            return Err(InvalidUrl::HasQuery);
        }

        let port = match authority.port_u16() {
            Some(port) => port,
            None if authority.as_str() == authority.host() => default_port(is_https),
            None => return Err(InvalidUrl::Port),
        };
        Ok(Self { is_https, host: authority.host().to_ascii_lowercase(), port, path: uri.path().into() })
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.origin(), self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_server_become_the_same() {
        let cases = [
            ("https://git.example.com", "https://git.example.com/"),
            (" HTTPS://Git.Example.com:443/Team/\n", "https://git.example.com/Team/"),
            ("http://model:443/v1", "http://model:443/v1"),
            ("http://[fd00::1]:80/", "http://[fd00::1]/"),
        ];

        for (text, expected) in cases {
            assert_eq!(text.parse::<BaseUrl>().unwrap().to_string(), expected);
        }
    }

    #[test]
    fn an_unusable_url_is_explained() {
        let cases = [
            ("git.example.com/team", InvalidUrl::NotHttp),
            ("git@git.example.com:team/", InvalidUrl::NotHttp),
            ("ssh://git.example.com/team/", InvalidUrl::NotHttp),
            ("https://me:secret@git.example.com/", InvalidUrl::HasCredentials),
            ("https://git.example.com/?key=1", InvalidUrl::HasQuery),
            ("https://git.example.com/#team", InvalidUrl::HasQuery),
            ("https://git.example.com:99999/", InvalidUrl::Port),
        ];

        for (text, error) in cases {
            assert_eq!(text.parse::<BaseUrl>(), Err(error), "{text}");
        }
    }
}
