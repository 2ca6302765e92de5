//! opencode's permission rules, as it lists and evaluates them.

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// In order of strictness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Rule {
    /// A glob for the permission's name, which is mostly a tool's.
    pub permission: String,
    /// A glob for what the tool works on, such as a path or a command.
    pub pattern: String,
    pub action: Action,
}

impl Rule {
    pub fn new(permission: &str, pattern: &str, action: Action) -> Self {
        Self { permission: permission.into(), pattern: pattern.into(), action }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Primary,
    Subagent,
    /// Either of the two.
    All,
}

/// One of opencode's agents, such as `build` or `plan`. ACP calls the primary ones modes.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Agent {
    pub name: String,
    #[serde(rename = "mode")]
    pub role: Role,
    #[serde(rename = "permission")]
    pub rules: Vec<Rule>,
}

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// A glob that ends in a space and a star also matches without the two.
fn matches(glob: &str, text: &str) -> bool {
    let without_arguments = glob.strip_suffix(" *");
    WildMatch::new(glob).matches(text) || without_arguments.is_some_and(|glob| WildMatch::new(glob).matches(text))
}

/// A text that `glob` matches, and that no narrower glob does.
pub fn example_of(glob: &str) -> String {
    glob.replace('*', &"\u{1}".repeat(32)).replace('?', "\u{1}")
}

/// The rules that apply to one permission, in their order.
pub fn rules_for<'a>(rules: &'a [Rule], permission: &str) -> Vec<&'a Rule> {
    rules.iter().filter(|rule| matches(&rule.permission, permission)).collect()
}

/// The last rule that matches wins, and without one opencode asks.
pub fn evaluate(rules: &[&Rule], input: &str) -> Action {
    let last = rules.iter().rfind(|rule| matches(&rule.pattern, input));
    last.map_or(Action::Ask, |rule| rule.action)
}
