//! How people name a Shell or an AgentSession.

use std::str::FromStr;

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
        let is_label = |part: &str| {
            let allowed = part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
            allowed && !part.is_empty() && !part.starts_with('-') && !part.ends_with('-')
        };
        if name.len() > 253 || !name.split('.').all(is_label) {
            return Err("a target is WORKSPACE or WORKSPACE/NAME, in lower-case letters, digits and '-'".into());
        }
        Ok(Self { workspace: name.split('.').next().unwrap_or_default().into(), name })
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name.replacen('.', "/", 1))
    }
}

#[test]
fn a_slash_is_a_dot() {
    assert_eq!("demo/build".parse(), Ok(Target { name: "demo.build".into(), workspace: "demo".into() }));
    assert!(!"demo".parse::<Target>().unwrap().is_nested());
    assert!(["", "demo/", "a/b/c", "Demo", "a/-b"].iter().all(|text| text.parse::<Target>().is_err()));
}
