//! Lets git use a mounted Secret, for the clone and for every later push, without copying it to the volume.
//!
//! The Secret's keys are the ones that Flux uses. Whatever is written here goes to the pod's scratch folder, in memory.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use ptyard_protocol::layout;
use ptyard_protocol::link::Source;

use crate::paths::Paths;

const SSH_OPTIONS: &str =
    "-o IdentitiesOnly=yes -o BatchMode=yes -o StrictHostKeyChecking=yes -o ServerAliveInterval=20";

#[derive(Debug, thiserror::Error)]
pub enum CredentialsError {
    #[error("the Secret {secret} is missing, or has none of the keys password, bearerToken, identity and ca.crt")]
    NoKeys { secret: String },
    #[error("the Secret {secret} has an identity and no known_hosts")]
    NoKnownHosts { secret: String },
    #[error("cannot copy the identity: {0}")]
    CopyIdentity(#[source] io::Error),
    #[error("cannot write {}: {source}", path.display())]
    WriteConfig { path: PathBuf, source: io::Error },
}

/// Writes the git configuration for a source's Secret, and returns its path. A source with no Secret needs none.
pub fn write_config(paths: &Paths, source: &Source) -> Result<Option<PathBuf>, CredentialsError> {
    let Some(name) = &source.secret else { return Ok(None) };
    let secret = Secret { name, folder: Path::new(layout::GIT).join(name) };
    let config = secret.config(&source.url, &paths.run)?;

    let path = paths.run.join(format!("git-{}.config", utf8_percent_encode(&source.path, NON_ALPHANUMERIC)));
    match fs::write(&path, config) {
        Ok(()) => Ok(Some(path)),
        Err(source) => Err(CredentialsError::WriteConfig { path, source }),
    }
}

/// A mounted Secret, which has a file for each key.
struct Secret<'a> {
    name: &'a str,
    folder: PathBuf,
}

impl Secret<'_> {
    fn file(&self, key: &str) -> Option<PathBuf> {
        let file = self.folder.join(key);
        file.exists().then_some(file)
    }

    fn config(&self, url: &str, scratch: &Path) -> Result<String, CredentialsError> {
        // Scoped to the server, so that another remote is not offered these credentials.
        let server = quoted(&origin(url));
        let mut config = String::new();

        if let Some(identity) = self.file("identity") {
            config += &format!("[core]\nsshCommand = {}\n", self.ssh_command(&identity, scratch)?);
        } else if self.file("password").is_some() {
            let helper = format!("{}/{} credential {}", layout::BIN, layout::SIDECAR, self.folder.display());
            // The empty helper keeps the user's own from storing the password.
            config += &format!("[credential {server}]\nhelper =\nhelper = {helper}\n");
        } else if let Ok(token) = fs::read_to_string(self.folder.join("bearerToken")) {
            let header = quoted(&format!("Authorization: Bearer {}", token.trim()));
            config += &format!("[http {server}]\nextraHeader = {header}\n");
        }
        if let Some(authority) = self.file("ca.crt").or_else(|| self.file("caFile")) {
            config += &format!("[http {server}]\nsslCAInfo = {}\n", authority.display());
        }

        if config.is_empty() {
            return Err(CredentialsError::NoKeys { secret: self.name.into() });
        }
        Ok(config)
    }

    fn ssh_command(&self, identity: &Path, scratch: &Path) -> Result<String, CredentialsError> {
        let Some(known_hosts) = self.file("known_hosts") else {
            return Err(CredentialsError::NoKnownHosts { secret: self.name.into() });
        };
        let copy = scratch.join(format!("git-{}.key", self.name));
        copy_identity(identity, &copy).map_err(CredentialsError::CopyIdentity)?;

        Ok(format!("ssh -i {} -o UserKnownHostsFile={} {SSH_OPTIONS}", copy.display(), known_hosts.display()))
    }
}

/// ssh refuses a key without a last newline, and root's if others can read it, as they can a mounted one.
fn copy_identity(from: &Path, to: &Path) -> io::Result<()> {
    let key = fs::read_to_string(from)? + "\n";
    let mut copy = File::options().write(true).create(true).truncate(true).mode(0o600).open(to)?;
    copy.write_all(key.as_bytes())
}

/// `https://host` of `https://host/path`.
fn origin(url: &str) -> String {
    url.split('/').take(3).collect::<Vec<_>>().join("/")
}

/// A value in git's configuration, which cannot end its line or its quotes.
fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace(['\n', '\r'], "");
    format!("\"{escaped}\"")
}

/// git's credential helper protocol. The files are read at each use, so a rotated Secret takes effect.
pub fn answer_git(folder: &Path, action: &str) -> io::Result<()> {
    io::stdin().read_to_end(&mut Vec::new())?;
    if action != "get" {
        return Ok(());
    }

    let username = first_line(&folder.join("username")).unwrap_or_else(|_| "git".into());
    let password = first_line(&folder.join("password"))?;
    println!("username={username}\npassword={password}");
    Ok(())
}

fn first_line(file: &Path) -> io::Result<String> {
    let text = fs::read_to_string(file)?;
    Ok(text.lines().next().unwrap_or_default().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The configuration for a Secret with these keys, with its folder shown as `SECRET`.
    fn config(keys: &[(&str, &str)]) -> Result<String, CredentialsError> {
        let folder = tempfile::tempdir().unwrap();
        for (key, value) in keys {
            fs::write(folder.path().join(key), value).unwrap();
        }

        let secret = Secret { name: "mine", folder: folder.path().into() };
        let config = secret.config("https://git.example.com/team/app.git", folder.path())?;
        Ok(config.replace(folder.path().to_str().unwrap(), "SECRET"))
    }

    #[test]
    fn a_password_is_offered_only_to_its_server_and_is_not_copied() {
        let expected = concat!(
            "[credential \"https://git.example.com\"]\n",
            "helper =\n",
            "helper = /.ptyard/bin/ptyard-sidecar credential SECRET\n",
            "[http \"https://git.example.com\"]\n",
            "sslCAInfo = SECRET/ca.crt\n",
        );
        assert_eq!(config(&[("password", "hidden"), ("ca.crt", "")]).unwrap(), expected);
    }

    #[test]
    fn a_token_stays_within_its_quotes() {
        let expected = "[http \"https://git.example.com\"]\nextraHeader = \"Authorization: Bearer a\\\"bc\"\n";
        assert_eq!(config(&[("bearerToken", "a\"b\nc\n")]).unwrap(), expected);
    }

    #[test]
    fn an_identity_needs_known_hosts() {
        assert!(matches!(config(&[("identity", "key")]), Err(CredentialsError::NoKnownHosts { .. })));

        let expected = format!(
            "[core]\nsshCommand = ssh -i SECRET/git-mine.key -o UserKnownHostsFile=SECRET/known_hosts {SSH_OPTIONS}\n"
        );
        assert_eq!(config(&[("identity", "key"), ("known_hosts", "")]).unwrap(), expected);
    }

    #[test]
    fn a_secret_with_no_known_key_is_refused() {
        assert!(matches!(config(&[("token", "a")]), Err(CredentialsError::NoKeys { .. })));
    }
}
