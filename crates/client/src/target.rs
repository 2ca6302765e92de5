//! How people name a Shell or an AgentSession.

use std::fmt;
use std::str::FromStr;

/// The longest name of a Kubernetes object.
const MAX_NAME: usize = 253;

/// `demo` is the default one of workspace `demo`, or any other of that name. `demo/build` is the one named `demo.build`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    /// The resource's name.
    pub name: String,
    /// Its workspace, if it has to be created.
    pub workspace: String,
}

impl Target {
    /// Whether it names one of a workspace's further sessions, which commands create when needed.
    pub fn is_nested(&self) -> bool {
        self.name != self.workspace
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.replacen('/', ".", 1);
        if name.len() > MAX_NAME || !name.split('.').all(is_dns_label) {
            return Err("a target is WORKSPACE or WORKSPACE/NAME, in lower-case letters, digits and '-'".into());
        }

        let workspace = name.split('.').next().unwrap_or_default().to_owned();
        Ok(Self { name, workspace })
    }
}

/// Whether it has the characters of a namespace's or a workspace's name.
pub fn is_dns_label(text: &str) -> bool {
    let has_valid_characters = text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    has_valid_characters && !text.is_empty() && !text.starts_with('-') && !text.ends_with('-')
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name.replacen('.', "/", 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slash_is_a_dot() {
        assert_eq!("demo/build".parse(), Ok(Target { name: "demo.build".into(), workspace: "demo".into() }));
        assert!(!"demo".parse::<Target>().unwrap().is_nested());
    }

    #[test]
    fn a_target_must_make_a_valid_name() {
        for text in ["", "demo/", "a/b/c", "Demo", "a/-b"] {
            assert!(text.parse::<Target>().is_err(), "{text:?}");
        }
    }
}
