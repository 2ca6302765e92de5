//! The verdicts, against a model of how opencode merges its configuration. The cluster tests run the real one.

use ptyard_protocol::link::Policy;
use serde::Deserialize;

use super::*;
use crate::profile::opencode::permissions::policy_for_request;
use crate::profile::opencode::rules::Action::{Allow, Ask, Deny};
use crate::profile::opencode::rules::{Action, Rule, evaluate, rules_for};

fn settings(permissions: Value, config: Value) -> AgentSettings {
    let mut all = json!({"default": "Ask", "read": "Allow", "search": "Allow"});
    merge(&mut all, &permissions);
    serde_json::from_value(json!({"permissions": all, "config": config})).unwrap()
}

/// A key keeps the position where it first appeared.
fn merge(target: &mut Value, source: &Value) {
    match (target.as_object_mut(), source.as_object()) {
        (Some(target), Some(source)) => {
            for (key, value) in source {
                merge(target.entry(key).or_insert(Value::Null), value);
            }
        }
        _ => *target = source.clone(),
    }
}

fn rules_of(config: &Value) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (permission, value) in config["permission"].as_object().into_iter().flatten() {
        let patterns = if value.is_string() { json!({"*": value}) } else { value.clone() };
        for (pattern, action) in patterns.as_object().unwrap() {
            rules.push(Rule::new(permission, pattern, Action::deserialize(action).unwrap()));
        }
    }
    rules
}

/// Configuration that opencode reads before ours, as from the home directory, and after it, as from `/etc`.
struct Sources {
    before: Value,
    after: Value,
}

impl Sources {
    fn before(config: Value) -> Self {
        Self { before: config, after: json!({}) }
    }

    fn run(&self, launch: &Launch) -> Effective {
        let mut config = self.before.clone();
        merge(&mut config, &launch.config(&[]));
        merge(&mut config, &self.after);
        let modes = config.get("mode").cloned().unwrap_or(json!({}));
        merge(&mut config["agent"], &modes);

        let mut agents = built_in::agents();
        for name in config["agent"].as_object().unwrap().keys() {
            if agents.iter().all(|agent| agent.name != *name) {
                let rules = built_in::common_rules();
                agents.push(Agent { name: name.clone(), role: Role::All, rules });
            }
        }
        for agent in &mut agents {
            agent.rules.extend(rules_of(&config));
            agent.rules.extend(rules_of(&config["agent"][&agent.name]));
        }
        Effective { config, agents, providers: providers(&["scripted"]) }
    }
}

fn providers(ids: &[&str]) -> Providers {
    let provider = |id: &&str| {
        let variable = if *id == "github-copilot" { "GITHUB_TOKEN" } else { "SOME_API_KEY" };
        json!({"id": id, "env": [variable], "models": {"m": {}}})
    };
    let list: Vec<Value> = ids.iter().map(provider).collect();
    serde_json::from_value(json!({"providers": list})).unwrap()
}

struct Outcome {
    verdict: Verdict,
    restarted: bool,
    effective: Effective,
}

impl Outcome {
    /// `call` is the agent, the permission and its input.
    fn action(&self, call: &str) -> Action {
        let words: Vec<&str> = call.splitn(3, ' ').collect();
        let agent = self.effective.agents.iter().find(|agent| agent.name == words[0]).unwrap();
        evaluate(&rules_for(&agent.rules, words[1]), words[2])
    }
}

fn start(settings: &AgentSettings, sources: &Sources) -> Outcome {
    let first = Launch::new(settings.clone(), OwnConfig::default(), |_| None);
    let effective = sources.run(&first);
    let own = match first.judge(&effective) {
        Verdict::Restart(own) => own,
        verdict => return Outcome { verdict, restarted: false, effective },
    };
    let second = Launch::new(settings.clone(), own, |_| None);
    let effective = sources.run(&second);
    Outcome { verdict: second.judge(&effective), restarted: true, effective }
}

#[test]
fn with_no_other_configuration_one_start_gives_the_stricter_of_the_policy_and_the_built_in_rules() {
    let cases = [
        (json!({}), "build bash ls", Ask),
        (json!({}), "build read a.txt", Allow),
        (json!({}), "build read app/.env", Ask),
        (json!({}), "build read .env.example", Allow),
        (json!({}), "build readme_tool x", Ask),
        (json!({}), "build task general", Deny),
        (json!({}), "build todowrite x", Allow),
        (json!({}), "build question x", Deny),
        (json!({}), "plan edit a.txt", Deny),
        (json!({"edit": "Allow"}), "plan edit a.txt", Deny),
        (json!({"edit": "Allow"}), "build edit a.txt", Allow),
        (json!({"read": "Deny"}), "build read .env.example", Deny),
        (json!({"default": "Allow"}), "build task general", Allow),
        (json!({"default": "Allow"}), "build external_directory /etc/*", Allow),
        (json!({"default": "Allow"}), "build read .env", Ask),
        (json!({"default": "Allow"}), "general read .env", Deny),
        (json!({"default": "Allow"}), "explore edit a.txt", Deny),
        (json!({"default": "Allow", "execute": "Deny"}), "explore bash ls", Deny),
        (json!({"default": "Allow"}), "summary bash ls", Deny),
        (json!({"default": "Deny"}), "build some_mcp_tool x", Deny),
    ];
    for (permissions, call, expected) in cases {
        let outcome = start(&settings(permissions.clone(), json!({})), &Sources::before(json!({})));
        assert_eq!(outcome.verdict, Verdict::Proceed, "{permissions}");
        assert!(!outcome.restarted, "{permissions}");
        assert_eq!(outcome.action(call), expected, "{call} under {permissions}");
    }
}

#[test]
fn no_configuration_loosens_the_policy() {
    let configs = [
        json!({"permission": {"bash": "deny", "*": "allow"}}),
        json!({"permission": {"b?sh": "allow", "ba*": "allow"}}),
        json!({"agent": {"build": {"permission": {"bash": {"touch *": "allow"}}}}}),
        json!({"mode": {"build": {"permission": {"*": "allow"}}}}),
        json!({"agent": {"mine": {"permission": {"bash": "allow"}}}}),
    ];
    for config in configs {
        for (policy, expected) in [("Deny", Deny), ("Ask", Ask)] {
            let permissions = json!({"default": "Allow", "execute": policy});
            let from_file = start(&settings(permissions.clone(), json!({})), &Sources::before(config.clone()));
            let from_spec = start(&settings(permissions, config.clone()), &Sources::before(json!({})));
            for outcome in [from_file, from_spec] {
                assert_eq!(outcome.verdict, Verdict::Proceed, "{config}");
                let agent = if config["agent"]["mine"].is_object() { "mine" } else { "build" };
                assert_eq!(outcome.action(&format!("{agent} bash touch x")), expected, "{config}");
            }
        }
    }
}

#[test]
fn the_policy_loosens_no_configuration() {
    let own = json!({"permission": {"bash": {"rm *": "deny", "git push *": "ask"}, "db_*": "deny"}});
    for (policy, otherwise) in [("Allow", Allow), ("Ask", Ask)] {
        let outcome = start(&settings(json!({"default": policy}), json!({})), &Sources::before(own.clone()));
        assert_eq!(outcome.verdict, Verdict::Proceed);
        assert_eq!(outcome.action("build bash rm -r x"), Deny);
        assert_eq!(outcome.action("build bash git push"), Ask);
        assert_eq!(outcome.action("build db_drop x"), Deny);
        assert_eq!(outcome.action("build bash ls"), otherwise);
    }
}

#[test]
fn the_user_can_lift_a_built_in_guard_that_the_policy_does_not_need() {
    let config = json!({"agent": {"build": {"permission": {"read": {"*.env": "allow"}}}}});
    let outcome = start(&settings(json!({}), config), &Sources::before(json!({})));
    assert_eq!(outcome.action("build read .env"), Allow);
}

#[test]
fn a_rule_that_comes_after_ours_is_refused_by_name() {
    let build = |permission: Value| json!({"agent": {"build": {"permission": permission}}});
    let later_source = Sources { before: json!({}), after: build(json!({"bash": {"touch *": "allow"}})) };
    let our_key_taken = Sources::before(build(json!({"bash *": "deny", "bash": "allow"})));
    let our_key_replaced = Sources { before: json!({}), after: build(json!({"bash *": "allow"})) };

    for sources in [later_source, our_key_taken, our_key_replaced] {
        let outcome = start(&settings(json!({"execute": "Deny"}), json!({})), &sources);
        let refusal = Refusal::LooserRule { agent: "build".into(), permission: "bash".into() };
        assert_eq!(outcome.verdict, Verdict::Refuse(refusal));
    }
}

#[test]
fn a_question_that_the_policy_did_not_cause_goes_to_a_person() {
    let cases = [
        (json!({}), json!({}), "read", Policy::Ask),
        (json!({"default": "Allow"}), json!({"default": "Allow"}), "other", Policy::Ask),
        (json!({"other": "Allow"}), json!({"other": "Allow"}), "other", Policy::Allow),
        (json!({"edit": "Allow"}), json!({}), "edit", Policy::Allow),
        (json!({"read": "Deny"}), json!({}), "read", Policy::Deny),
    ];
    for (current, launched, kind, expected) in cases {
        let current = settings(current, json!({}));
        let launched = settings(launched, json!({}));
        assert_eq!(policy_for_request(&current, &launched, kind), expected, "{kind} under {current:?}");
    }
}

#[test]
fn the_hosted_provider_is_there_only_for_those_who_name_it_or_have_its_key() {
    let is_offered = |config: Value, key: Option<&str>| {
        let variable = |name: &str| key.filter(|_| name == "OPENCODE_API_KEY").map(String::from);
        let launch = Launch::new(settings(json!({}), config), OwnConfig::default(), variable);
        launch.config(&[])["provider"]["opencode"]["whitelist"] != json!([])
    };
    assert!(!is_offered(json!({}), None));
    assert!(!is_offered(json!({"model": "anthropic/m"}), Some("")));
    assert!(is_offered(json!({}), Some("key")));
    assert!(is_offered(json!({"model": "opencode/m"}), None));
    assert!(is_offered(json!({"agent": {"plan": {"model": "opencode/m"}}}), None));

    let named_in_a_file = Sources::before(json!({"small_model": "opencode/m"}));
    let outcome = start(&settings(json!({}), json!({})), &named_in_a_file);
    assert_eq!(outcome.effective.config.get("provider"), None);
}

#[test]
fn the_hosted_provider_does_not_stay_for_a_directory_that_does_not_name_it() {
    let own = OwnConfig { names_hosted_provider: true, ..OwnConfig::default() };
    let launch = Launch::new(settings(json!({}), json!({})), own, |_| None);
    let elsewhere = Sources::before(json!({})).run(&launch);
    assert_eq!(launch.judge(&elsewhere), Verdict::Restart(OwnConfig::default()));
}

#[test]
fn a_prompt_goes_only_where_the_user_chose() {
    let cases = [
        (json!({"model": "anthropic/m"}), vec!["anthropic"], None),
        (json!({}), vec!["openai"], None),
        (json!({}), vec![], Some("no model is configured")),
        (json!({}), vec!["openai", "github-copilot"], Some("could pick one from github-copilot")),
        (json!({"enabled_providers": ["github-copilot"]}), vec!["github-copilot"], None),
        (json!({"model": "openai/m"}), vec!["openai", "github-copilot"], None),
        (json!({}), vec!["opencode"], Some("hosted provider")),
        (json!({"model": "anthropic/m"}), vec![], Some("set ANTHROPIC_API_KEY")),
        (json!({"model": "anthropic/m"}), vec!["openai"], Some("set ANTHROPIC_API_KEY")),
        (json!({"model": "mine/m"}), vec!["openai"], Some("the key of the provider \"mine\"")),
        (json!({"model": "anthropic/typo"}), vec!["anthropic"], Some("does not know the model anthropic/typo")),
        (json!({"model": "m"}), vec!["anthropic"], Some("does not know the model m")),
        (json!({"model": "anthropic/m", "enabled_providers": ["openai"]}), vec!["openai"], Some("rules out")),
    ];
    for (config, available, expected) in cases {
        let problem = providers(&available).check(&config, false).err().map(|problem| problem.to_string());
        match (problem, expected) {
            (None, None) => {}
            (Some(problem), Some(expected)) => assert!(problem.contains(expected), "{problem}"),
            (problem, _) => panic!("{config} with {available:?} gave {problem:?}"),
        }
    }
}
