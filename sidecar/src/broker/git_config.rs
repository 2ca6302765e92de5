//! The git configuration that leads the broker's git servers to the relay. The pod's environment has git include it.
//!
//! It is a file, and not more variables, so that an edit of the AccessBroker reaches the shells that are running.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use ptyard_protocol::broker::{BaseUrl, GIT_CONFIG_FILE, git_url};

use crate::store;

/// Whole servers are led there, so that the broker can say why it refuses a repository. git would not show a proxy's
/// refusal.
pub fn text(prefixes: &[BaseUrl]) -> String {
    let servers: BTreeMap<_, _> = prefixes.iter().map(|prefix| (git_url(prefix), prefix)).collect();

    let mut config = String::new();
    for (local_url, server) in servers {
        let host = server.host();
        let spellings = [
            format!("{}/", server.origin()),
            format!("{}://{host}:{}/", server.scheme(), server.port()),
            // Submodules often have these.
            format!("git@{host}:"),
            format!("ssh://git@{host}/"),
        ];

        config += &format!("[url \"{local_url}\"]\n");
        for spelling in spellings {
            config += &format!("\tinsteadOf = \"{spelling}\"\n");
        }
    }
    config
}

pub fn write(scratch: &Path, text: &str) -> io::Result<()> {
    store::replace(&scratch.join(GIT_CONFIG_FILE), text.as_bytes())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn git_takes_each_spelling_of_a_server_to_the_relay_and_no_other_server() {
        let folder = tempfile::tempdir().unwrap();
        let prefixes =
            ["https://git.test/a/", "https://git.test/b/", "http://inner:3000"].map(|url| url.parse().unwrap());
        write(folder.path(), &text(&prefixes)).unwrap();

        let relayed = "http://127.0.0.1:7690/git/https/git.test/a/r.git";
        let cases = [
            ("https://git.test/a/r.git", relayed),
            ("https://git.test:443/a/r.git", relayed),
            ("git@git.test:a/r.git", relayed),
            ("http://inner:3000/r", "http://127.0.0.1:7690/git/http/inner:3000/r"),
            ("https://git.test.example/a/r.git", "https://git.test.example/a/r.git"),
        ];
        for (url, expected) in cases {
            let include = format!("include.path={}", folder.path().join(GIT_CONFIG_FILE).display());
            let output = Command::new("git").args(["-c", &include, "ls-remote", "--get-url", url]).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), expected);
        }
    }
}
