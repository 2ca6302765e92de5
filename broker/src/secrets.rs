//! Reads the mounted Secrets. Each call reads them anew, so one that has changed applies with no restart.

use std::path::PathBuf;
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, HeaderName, HeaderValue};
use ptyard_protocol::broker::{Api, Forge, GitRule, ProviderRule, Rules};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::refusal::{Ground, Refusal};

const AUTHORITY_KEY: &str = "ca.crt";

pub struct Secrets {
    folder: PathBuf,
}

/// How to prove ourselves to one server, and how to recognise it.
#[derive(Default)]
pub struct Credentials {
    pub header: Option<(HeaderName, HeaderValue)>,
    /// Every form of the secret that an answer must not hold.
    pub secrets: Vec<String>,
    /// Trusted beside the public ones.
    pub authorities: Vec<CertificateDer<'static>>,
}

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("the Secret {secret} does not exist, or has no value for the key {key}")]
    Missing { secret: String, key: String },
    #[error("{key} in the Secret {secret} must be one line of plain text")]
    NotOneLine { secret: String, key: String },
    #[error("{AUTHORITY_KEY} in the Secret {secret} holds no certificate in PEM")]
    Authority { secret: String },
    #[error("cannot read the Secret {secret}: {source}")]
    Unreadable { secret: String, source: io::Error },
}

impl From<SecretError> for Refusal {
    fn from(error: SecretError) -> Self {
        Ground::Secret.because(error.to_string())
    }
}

impl Secrets {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn for_provider(&self, provider: &ProviderRule) -> Result<Credentials, SecretError> {
        let ProviderRule { secret, key, .. } = provider;
        let value =
            self.line(secret, key)?.ok_or_else(|| SecretError::Missing { secret: secret.clone(), key: key.clone() })?;

        let (name, text) = match provider.api {
            Api::Anthropic => (HeaderName::from_static("x-api-key"), value.clone()),
            Api::OpenAi => (AUTHORIZATION, format!("Bearer {value}")),
            Api::Gemini => (HeaderName::from_static("x-goog-api-key"), value.clone()),
        };
        Ok(Credentials { header: header(name, &text), secrets: vec![value], authorities: self.authorities(secret)? })
    }

    /// The keys are those of a source's Secret.
    pub fn for_git(&self, rule: &GitRule) -> Result<Credentials, SecretError> {
        let Some(secret) = &rule.secret else { return Ok(Credentials::default()) };
        let mut credentials = Credentials { authorities: self.authorities(secret)?, ..Credentials::default() };

        if let Some(password) = self.line(secret, "password")? {
            let username = self.line(secret, "username")?.unwrap_or_else(|| "git".into());
            let encoded = BASE64_STANDARD.encode(format!("{username}:{password}"));
            credentials.header = header(AUTHORIZATION, &format!("Basic {encoded}"));
            credentials.secrets = vec![encoded, password];
        } else if let Some(token) = self.line(secret, "bearerToken")? {
            credentials.header = header(AUTHORIZATION, &format!("Bearer {token}"));
            credentials.secrets = vec![token];
        } else if credentials.authorities.is_empty() {
            return Err(SecretError::Missing { secret: secret.clone(), key: "password or bearerToken".into() });
        }
        Ok(credentials)
    }

    /// GitLab's API takes no password, and GitHub's prefers a token. On both, git's password is a token.
    pub fn for_forge(&self, rule: &GitRule, forge: Forge) -> Result<Credentials, SecretError> {
        let mut credentials = self.for_git(rule)?;
        if let Some(secret) = &rule.secret
            && forge != Forge::Gitea
            && let Some(token) = self.line(secret, "password")?
        {
            credentials.header = header(AUTHORIZATION, &format!("Bearer {token}"));
            credentials.secrets.push(token);
        }
        Ok(credentials)
    }

    /// One sentence for each that cannot be used.
    pub fn problems(&self, rules: &Rules) -> Vec<String> {
        let providers = rules.providers.iter().map(|provider| self.for_provider(provider));
        let git = rules.git.iter().map(|rule| self.for_git(rule));

        let mut problems: Vec<_> =
            providers.chain(git).filter_map(Result::err).map(|error| error.to_string()).collect();
        problems.sort();
        problems.dedup();
        problems
    }

    fn read(&self, secret: &str, key: &str) -> Result<Option<Vec<u8>>, SecretError> {
        match fs::read(self.folder.join(secret).join(key)) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(source) => Err(SecretError::Unreadable { secret: secret.into(), source }),
        }
    }

    /// Without the line end or byte order mark that an editor or `echo` adds. Nothing if it is absent or empty.
    fn line(&self, secret: &str, key: &str) -> Result<Option<String>, SecretError> {
        let Some(bytes) = self.read(secret, key)? else { return Ok(None) };
        let text = String::from_utf8(bytes).ok();
        let line = text.as_deref().map(|text| text.trim_start_matches('\u{feff}').trim());

        match line {
            Some("") => Ok(None),
            Some(line) if !line.contains(char::is_control) => Ok(Some(line.into())),
            _ => Err(SecretError::NotOneLine { secret: secret.into(), key: key.into() }),
        }
    }

    fn authorities(&self, secret: &str) -> Result<Vec<CertificateDer<'static>>, SecretError> {
        let Some(pem) = self.read(secret, AUTHORITY_KEY)? else { return Ok(Vec::new()) };
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(&pem).flatten().collect();
        if certificates.is_empty() {
            return Err(SecretError::Authority { secret: secret.into() });
        }
        Ok(certificates)
    }
}

fn header(name: HeaderName, text: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    Some((name, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_git(files: &[(&str, &[u8])]) -> Result<Credentials, SecretError> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("s")).unwrap();
        for (key, bytes) in files {
            fs::write(folder.path().join("s").join(key), bytes).unwrap();
        }

        let rule = GitRule { secret: Some("s".into()), ..GitRule::new("https://git.example.com".parse().unwrap()) };
        Secrets::new(folder.path().into()).for_git(&rule)
    }

    #[test]
    fn a_value_is_the_same_however_it_was_saved() {
        for saved in ["token", "token\n", "token\r\n", "\u{feff}token", " token \n\n"] {
            let credentials = read_git(&[("bearerToken", saved.as_bytes())]).unwrap();
            assert_eq!(credentials.header.unwrap().1, "Bearer token", "{saved:?}");
        }
    }

    #[test]
    fn a_password_is_secret_in_both_its_forms() {
        let credentials = read_git(&[("password", b"pw")]).unwrap();

        assert_eq!(credentials.header.unwrap().1, "Basic Z2l0OnB3");
        assert_eq!(credentials.secrets, ["Z2l0OnB3", "pw"]);
    }

    #[test]
    fn an_unusable_secret_is_explained_and_not_quoted() {
        let cases: [(&str, &[u8], &str); 5] = [
            ("token", b"hunter2", "does not exist, or has no value for the key password or bearerToken"),
            ("password", b"\n", "has no value"),
            ("password", b"hunter2\nmore", "password in the Secret s must be one line"),
            ("password", b"\xff\xfeh\0u\0", "must be one line of plain text"),
            ("ca.crt", b"hunter2", "holds no certificate"),
        ];

        for (key, bytes, expected) in cases {
            let message = read_git(&[(key, bytes)]).err().unwrap().to_string();
            assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
        }
    }
}
