//! One start of opencode: the environment that it gets, and the verdict on what it made of that.

use ptyard_protocol::link::AgentSettings;
use serde_json::{Map, Value, json};

use super::config::object_at;
use super::providers::{self, ProviderProblem, Providers};
use super::rules::{Agent, Role};
use super::{brokered, built_in, permissions};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

/// Whether an answer to `initialize` is opencode's.
pub fn is_opencode(hello: &Value) -> bool {
    hello["agentInfo"]["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case("opencode"))
}

/// What opencode's other sources of configuration say. The default assumes that there are none.
#[derive(Debug, Clone, PartialEq)]
pub struct OwnConfig {
    agents: Vec<Agent>,
    /// Agents in the older `mode` section, which opencode applies after `agent`.
    modes: Vec<String>,
    names_hosted_provider: bool,
}

impl Default for OwnConfig {
    fn default() -> Self {
        Self { agents: built_in::agents(), modes: Vec::new(), names_hosted_provider: false }
    }
}

/// What a running opencode says about one directory.
#[derive(Debug)]
pub struct Effective {
    /// `GET /config`
    pub config: Value,
    /// `GET /agent`
    pub agents: Vec<Agent>,
    pub providers: Providers,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Proceed,
    /// It has configuration that this launch did not allow for.
    Restart(OwnConfig),
    Refuse(Refusal),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "opencode's configuration overrides spec.agent.permissions for {permission:?} in its agent {agent:?}; remove that rule"
    )]
    LooserRule { agent: String, permission: String },
    #[error(transparent)]
    Provider(#[from] ProviderProblem),
}

#[derive(Debug)]
pub struct Launch {
    settings: AgentSettings,
    own: OwnConfig,
    /// `spec.agent.config`, over what the workspace's environment has for opencode.
    given: Map<String, Value>,
    uses_hosted_provider: bool,
}

impl Launch {
    /// `variable` looks up the environment that the agent would otherwise get.
    pub fn new(settings: AgentSettings, own: OwnConfig, variable: impl Fn(&str) -> Option<String>) -> Self {
        let inherited = variable(CONFIG).and_then(|text| serde_json::from_str(&text).ok());
        let mut given: Map<String, Value> = inherited.unwrap_or_default();
        given.extend(settings.config.clone());
        if let Some(models) = &settings.brokered {
            brokered::configure(&mut given, models);
        }

        let has_key = variable(providers::HOSTED_KEY).is_some_and(|key| !key.is_empty());
        let is_named = own.names_hosted_provider || providers::names_hosted(&given.clone().into());
        Self { settings, own, given, uses_hosted_provider: has_key || is_named }
    }

    /// The variables to set, which other agents ignore. `instructions` are added to the configuration's own.
    pub fn environment(&self, instructions: &[String]) -> Vec<(&'static str, String)> {
        let mut variables = vec![(CONFIG, self.config(instructions).to_string())];
        variables.push(("OPENCODE_DISABLE_AUTOUPDATE", "1".into()));
        if self.settings.brokered.is_some() {
            // It has a list of models built in, and the proxy would refuse it a newer one.
            variables.push(("OPENCODE_DISABLE_MODELS_FETCH", "1".into()));
        }
        if !self.settings.project_config {
            // A repository's own configuration could send the key to another URL.
            variables.push(("OPENCODE_DISABLE_PROJECT_CONFIG", "1".into()));
        }
        variables
    }

    fn config(&self, instructions: &[String]) -> Value {
        let mut config = self.given.clone();

        // These are for an agent that we do not know of yet.
        let common = permissions::tighten(&self.settings, Role::Primary, &built_in::common_rules());
        config.insert("permission".into(), common.into());
        for agent in &self.own.agents {
            let section = if self.own.modes.contains(&agent.name) { "mode" } else { "agent" };
            let entry = object_at(object_at(&mut config, section), &agent.name);
            if let Some(action @ Value::String(_)) = entry.get_mut("permission") {
                *action = json!({"*": action.take()});
            }
            object_at(entry, "permission").extend(permissions::tighten(&self.settings, agent.role, &agent.rules));
        }

        if !self.uses_hosted_provider {
            providers::remove_hosted(&mut config);
        }
        if let Value::Array(list) = config.entry("instructions").or_insert_with(|| json!([])) {
            list.extend(instructions.iter().map(|path| json!(path)));
        }
        config.into()
    }

    pub fn judge(&self, effective: &Effective) -> Verdict {
        let modes = effective.config["mode"].as_object().into_iter().flat_map(Map::keys);
        let own = OwnConfig {
            agents: effective.agents.iter().map(permissions::without_ours).collect(),
            modes: modes.cloned().collect(),
            names_hosted_provider: providers::names_hosted(&effective.config),
        };

        let lacks_hosted = own.names_hosted_provider && !self.uses_hosted_provider;
        let has_another_directorys_hosted = self.own.names_hosted_provider && !own.names_hosted_provider;
        let mut is_wrong = lacks_hosted || has_another_directorys_hosted;
        let mut looser = None;
        // Hidden agents too: the `task` tool runs any agent by name.
        for agent in &effective.agents {
            for deviation in permissions::deviations(&self.settings, agent) {
                if deviation.is_looser {
                    is_wrong = true;
                    looser = Some(Refusal::LooserRule { agent: agent.name.clone(), permission: deviation.permission });
                } else if agent.name != "plan" {
                    // Plan mode may also write plans to a folder that we cannot guess, which is not worth a restart.
                    is_wrong = true;
                }
            }
        }

        if is_wrong && own != self.own {
            return Verdict::Restart(own);
        }
        if let Some(refusal) = looser {
            return Verdict::Refuse(refusal);
        }
        match effective.providers.check(&effective.config, self.uses_hosted_provider) {
            Ok(()) => Verdict::Proceed,
            Err(problem) => Verdict::Refuse(problem.with_broker(self.settings.brokered.as_ref()).into()),
        }
    }
}

#[cfg(test)]
mod tests;
