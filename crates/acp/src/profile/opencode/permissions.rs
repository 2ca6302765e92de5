//! The workspace's policy as opencode's rules.
//!
//! opencode lets the last matching rule win, so "at least this strict" cannot be written down by itself. We repeat its
//! own rules after them, each as strict as the policy demands, and then check the list that opencode ends up with.

use std::collections::BTreeSet;

use ptyard_protocol::link::{AgentSettings, Policy};
use serde_json::{Map, Value, json};

use super::rules::{Action, Agent, Role, Rule, evaluate, example_of, is_glob, rules_for};

/// opencode's permissions, and the ACP tool kind that decides each. `default` decides the others.
const TOOLS: [(&str, &str); 9] = [
    ("bash", "execute"),
    ("codesearch", "search"),
    ("edit", "edit"),
    ("glob", "search"),
    ("grep", "search"),
    ("list", "search"),
    ("read", "read"),
    ("webfetch", "fetch"),
    ("websearch", "fetch"),
];
/// Permissions that [`minimum`] decides one by one.
const SPECIAL: [&str; 3] = ["question", "task", "todowrite"];
/// opencode asks about these whatever the tool, and `default: Allow` is the answer.
const ANSWERED_BY_DEFAULT: [&str; 2] = ["doom_loop", "external_directory"];

/// A point at which opencode does not do what it should.
#[derive(Debug, PartialEq)]
pub struct Deviation {
    pub permission: String,
    pub is_looser: bool,
}

/// How to answer opencode's request for a kind of tool, given the settings now and those that it was started with.
///
/// Where the policy allows a tool, opencode asks only because a rule of its own says so, such as its guard on `.env`.
/// That question is for a person.
pub fn policy_for_request(current: &AgentSettings, launched: &AgentSettings, kind: &str) -> Policy {
    let policy = current.policy(kind);
    let has_own_tools = TOOLS.iter().any(|(_, tool_kind)| *tool_kind == kind);
    let launched_with = launched.policy(if has_own_tools { kind } else { "default" });
    if policy == Policy::Allow && launched_with == Policy::Allow { Policy::Ask } else { policy }
}

/// The loosest action that the policy accepts for a permission.
fn minimum(settings: &AgentSettings, permission: &str) -> Action {
    let policy = match permission {
        // Its to-do list touches nothing.
        "todowrite" => Policy::Allow,
        // ACP has no way to answer its questions.
        "question" => Policy::Deny,
        // A subagent's permission request never reaches the client, and the turn would hang.
        "task" if may_ask(settings) => Policy::Deny,
        _ => {
            let tool = TOOLS.iter().find(|(tool, _)| *tool == permission);
            settings.policy(tool.map_or("default", |(_, kind)| kind))
        }
    };
    match policy {
        Policy::Allow => Action::Allow,
        Policy::Ask => Action::Ask,
        Policy::Deny => Action::Deny,
    }
}

fn may_ask(settings: &AgentSettings) -> bool {
    let mut kinds = TOOLS.iter().map(|(_, kind)| *kind).chain(["default"]);
    kinds.any(|kind| settings.policy(kind) == Policy::Ask)
}

/// What should happen where opencode's own rules say `own`.
fn wanted(settings: &AgentSettings, role: Role, permission: &str, own: Action) -> Action {
    let minimum = minimum(settings, permission);
    if own == Action::Ask && minimum == Action::Allow && ANSWERED_BY_DEFAULT.contains(&permission) {
        return Action::Allow;
    }

    let can_be_subagent = match role {
        Role::Primary => false,
        Role::Subagent => true,
        Role::All => self::minimum(settings, "task") != Action::Deny,
    };
    match own.max(minimum) {
        Action::Ask if can_be_subagent => Action::Deny,
        action => action,
    }
}

/// The permissions that the policy or a rule names in full.
fn named_permissions(rules: &[Rule]) -> BTreeSet<&str> {
    let mut names: BTreeSet<&str> = TOOLS.iter().map(|(tool, _)| *tool).collect();
    names.extend(SPECIAL);
    names.extend(rules.iter().map(|rule| rule.permission.as_str()).filter(|name| !is_glob(name)));
    names
}

/// A `permission` object that overrides all of `own`.
///
/// When opencode merges configurations, a key keeps the position where it first appeared. So that ours come last, each
/// is spelled as nobody else would: `bash *` for `bash`, and `**` for `*`. [`is_ours`] recognizes them.
pub fn tighten(settings: &AgentSettings, role: Role, own: &[Rule]) -> Map<String, Value> {
    let mut config = Map::new();

    let mut stars = String::from("*");
    for rule in own.iter().filter(|rule| is_glob(&rule.permission)) {
        stars.push('*');
        let key = if rule.permission.contains('*') {
            rule.permission.replacen('*', &stars, 1)
        } else {
            format!("{} *", rule.permission)
        };
        let action = wanted(settings, role, &rule.permission, rule.action);
        config.insert(key, json!({&rule.pattern: action}));
    }

    for permission in named_permissions(own) {
        let mut patterns = Map::new();
        if minimum(settings, permission) == Action::Deny {
            // Only in this form does opencode also hide the tool from the model.
            patterns.insert("*".into(), json!(Action::Deny));
        } else {
            for rule in rules_for(own, permission) {
                patterns.shift_remove(&rule.pattern);
                patterns.insert(rule.pattern.clone(), json!(wanted(settings, role, permission, rule.action)));
            }
        }
        config.insert(format!("{permission} *"), patterns.into());
    }
    config
}

fn is_ours(rule: &Rule) -> bool {
    rule.permission.ends_with(" *") || rule.permission.contains("**")
}

/// An agent's rules without the one that opencode appends to all, which lets it read its own tools' long output.
fn configured_rules(agent: &Agent) -> &[Rule] {
    match agent.rules.split_last() {
        Some((last, rest)) if last.permission == "external_directory" && last.pattern.ends_with("/tool-output/*") => {
            rest
        }
        _ => &agent.rules,
    }
}

/// The agent as it would be without ptyard.
pub fn without_ours(agent: &Agent) -> Agent {
    let rules = configured_rules(agent).iter().filter(|rule| !is_ours(rule)).cloned().collect();
    Agent { rules, ..agent.clone() }
}

/// Tries an example of every rule, and compares what a running agent would do with what it should.
pub fn deviations(settings: &AgentSettings, agent: &Agent) -> Vec<Deviation> {
    let effective = configured_rules(agent);
    let own = without_ours(agent).rules;

    let mut permissions: BTreeSet<&str> = named_permissions(effective);
    permissions.insert("*");
    for rule in effective {
        permissions.insert(rule.permission.strip_suffix(" *").unwrap_or(&rule.permission));
    }

    let mut found = Vec::new();
    for permission in permissions {
        let name = example_of(permission);
        let effective = rules_for(effective, &name);
        let own = rules_for(&own, &name);
        let patterns: BTreeSet<&str> = effective.iter().map(|rule| rule.pattern.as_str()).collect();
        for input in patterns.into_iter().map(example_of) {
            let actual = evaluate(&effective, &input);
            let wanted = wanted(settings, agent.role, &name, evaluate(&own, &input));
            if actual != wanted {
                found.push(Deviation { permission: permission.into(), is_looser: actual < wanted });
            }
        }
    }
    found
}
