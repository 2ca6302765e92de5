//! The rules that opencode 1.19 has when nobody configures it.
//!
//! They are only the first guess at its own rules. Where they are wrong, the price is one restart.

use super::rules::Action::{Allow, Ask, Deny};
use super::rules::{Agent, Role, Rule};

/// What every agent starts from.
pub fn common_rules() -> Vec<Rule> {
    vec![
        Rule::new("*", "*", Allow),
        Rule::new("doom_loop", "*", Ask),
        Rule::new("external_directory", "*", Ask),
        Rule::new("plan_enter", "*", Deny),
        Rule::new("plan_exit", "*", Deny),
        Rule::new("read", "*.env", Ask),
        Rule::new("read", "*.env.*", Ask),
        Rule::new("read", "*.env.example", Allow),
    ]
}

pub fn agents() -> Vec<Agent> {
    let build = vec![Rule::new("plan_enter", "*", Allow)];
    let general = vec![Rule::new("todowrite", "*", Deny)];
    let plan = vec![
        Rule::new("plan_exit", "*", Allow),
        Rule::new("task", "general", Deny),
        Rule::new("edit", "*", Deny),
        Rule::new("edit", ".opencode/plans/*.md", Allow),
    ];

    let mut explore = vec![Rule::new("*", "*", Deny), Rule::new("external_directory", "*", Ask)];
    for tool in ["grep", "glob", "list", "bash", "webfetch", "websearch", "read"] {
        explore.push(Rule::new(tool, "*", Allow));
    }

    let no_tools = vec![Rule::new("*", "*", Deny)];

    vec![
        agent("build", Role::Primary, build),
        agent("compaction", Role::Primary, no_tools.clone()),
        agent("explore", Role::Subagent, explore),
        agent("general", Role::Subagent, general),
        agent("plan", Role::Primary, plan),
        agent("summary", Role::Primary, no_tools.clone()),
        agent("title", Role::Primary, no_tools),
    ]
}

fn agent(name: &str, role: Role, rules: Vec<Rule>) -> Agent {
    Agent { name: name.into(), role, rules: [common_rules(), rules].concat() }
}
