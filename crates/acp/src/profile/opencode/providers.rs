//! Which providers opencode may use.
//!
//! When the configured model is not available, opencode picks another in silence: first its own hosted one, which
//! needs no key, and then any provider that has one.

use std::collections::BTreeMap;

use agent_client_protocol_schema::v1::ErrorCode;
use ptyard_protocol::link::BrokeredModels;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::config::named_models;

/// opencode's own provider.
const HOSTED: &str = "opencode";

/// The variables from which opencode takes the keys of well-known providers.
const KEY_VARIABLES: [(&str, &str); 12] = [
    ("amazon-bedrock", "AWS_BEARER_TOKEN_BEDROCK"),
    ("anthropic", "ANTHROPIC_API_KEY"),
    ("azure", "AZURE_API_KEY"),
    ("deepseek", "DEEPSEEK_API_KEY"),
    ("github-copilot", "GITHUB_TOKEN"),
    ("google", "GEMINI_API_KEY"),
    ("groq", "GROQ_API_KEY"),
    ("mistral", "MISTRAL_API_KEY"),
    ("openai", "OPENAI_API_KEY"),
    ("opencode", HOSTED_KEY),
    ("openrouter", "OPENROUTER_API_KEY"),
    ("xai", "XAI_API_KEY"),
];
pub const HOSTED_KEY: &str = "OPENCODE_API_KEY";

/// The providers that a running opencode can use: its answer to `GET /config/providers`.
#[derive(Debug, Default, Deserialize)]
pub struct Providers {
    providers: Vec<Provider>,
}

#[derive(Debug, Deserialize)]
struct Provider {
    id: String,
    /// The variables that turn it on.
    env: Vec<String>,
    models: BTreeMap<String, IgnoredAny>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ProviderProblem {
    #[error("no model is configured: set spec.agent.config.model, and put its provider's key in spec.env")]
    NoModel,
    #[error("no model is configured, and opencode could pick one from {provider}: set spec.agent.config.model")]
    Unchosen { provider: String },
    #[error("the model {model} has no key: set {} in spec.env", key_variable(provider))]
    NoKey { model: String, provider: String },
    #[error(
        "enabled_providers or disabled_providers rules out the model {model}: allow {provider} there, and set {} in spec.env",
        key_variable(provider)
    )]
    Disabled { model: String, provider: String },
    #[error("opencode does not know the model {model}; `opencode models` lists those that it does")]
    UnknownModel { model: String },
    #[error("opencode would use its own hosted provider, which the configuration does not name")]
    Hosted,
    #[error(
        "no model is configured: set spec.agent.config.model to PROVIDER/MODEL, with a provider of the AccessBroker {broker}"
    )]
    NoBrokeredModel { broker: String },
    #[error("the model {model} has no key: add the provider {provider} to spec.providers of the AccessBroker {broker}")]
    NotBrokered { model: String, provider: String, broker: String },
}

impl ProviderProblem {
    /// With a broker, the cure is not a key in the workspace.
    pub(super) fn with_broker(self, brokered: Option<&BrokeredModels>) -> Self {
        let Some(broker) = brokered.map(|brokered| brokered.broker.clone()) else { return self };
        match self {
            Self::NoModel => Self::NoBrokeredModel { broker },
            Self::NoKey { model, provider } => Self::NotBrokered { model, provider, broker },
            other => other,
        }
    }
}

fn key_variable(provider: &str) -> String {
    match KEY_VARIABLES.iter().find(|(known, _)| *known == provider) {
        Some((_, variable)) => variable.to_string(),
        None => format!("the key of the provider {provider:?}"),
    }
}

/// A provider that is in the configuration counts as available, so its missing key shows only as this error to a prompt.
pub fn explain_missing_key(error: &Value) -> Option<String> {
    if error["code"] != i32::from(ErrorCode::AuthRequired) {
        return None;
    }
    let provider = error["data"]["providerId"].as_str()?;
    Some(format!("the provider {provider} has no key: set {} in spec.env", key_variable(provider)))
}

fn lists(list: &Value, provider: &str) -> bool {
    list.as_array().is_some_and(|list| list.iter().any(|entry| entry == provider))
}

/// The provider's entry that leaves it without models. Unlike `disabled_providers`, it replaces no list of the user's.
fn without_models() -> Value {
    json!({"whitelist": []})
}

/// Takes opencode's own provider away.
pub fn remove_hosted(config: &mut Map<String, Value>) {
    if let Value::Object(providers) = config.entry("provider").or_insert_with(|| json!({})) {
        providers.insert(HOSTED.into(), without_models());
    }
}

/// Whether a configuration asks for opencode's own provider.
pub fn names_hosted(config: &Value) -> bool {
    let is_configured = config["provider"].get(HOSTED).is_some_and(|entry| *entry != without_models());

    is_configured
        || lists(&config["enabled_providers"], HOSTED)
        || named_models(config).any(|model| model.split('/').next() == Some(HOSTED))
}

impl Providers {
    fn get(&self, id: &str) -> Option<&Provider> {
        self.providers.iter().find(|provider| provider.id == id)
    }

    /// opencode then picks among all providers. Some are turned on by credentials that were given for something else,
    /// such as `GITHUB_TOKEN` or an AWS role.
    fn check_without_model(&self, config: &Value) -> Result<(), ProviderProblem> {
        if self.providers.is_empty() {
            return Err(ProviderProblem::NoModel);
        }
        for Provider { id, env, .. } in &self.providers {
            let is_named = config["provider"].get(id).is_some() || lists(&config["enabled_providers"], id);
            let takes_only_api_keys = !env.is_empty() && env.iter().all(|name| name.ends_with("_API_KEY"));
            if !is_named && !takes_only_api_keys {
                return Err(ProviderProblem::Unchosen { provider: id.clone() });
            }
        }
        Ok(())
    }

    /// Fails unless a prompt would go where the user chose. `config` is the effective configuration.
    pub(super) fn check(&self, config: &Value, hosted_is_chosen: bool) -> Result<(), ProviderProblem> {
        if !hosted_is_chosen && self.get(HOSTED).is_some() {
            return Err(ProviderProblem::Hosted);
        }
        let Some(model) = config["model"].as_str().filter(|model| !model.is_empty()) else {
            return self.check_without_model(config);
        };
        let Some((provider, name)) = model.split_once('/') else {
            return Err(ProviderProblem::UnknownModel { model: model.into() });
        };

        let is_left_out = config["enabled_providers"].is_array() && !lists(&config["enabled_providers"], provider);
        if is_left_out || lists(&config["disabled_providers"], provider) {
            return Err(ProviderProblem::Disabled { model: model.into(), provider: provider.into() });
        }
        match self.get(provider) {
            None => Err(ProviderProblem::NoKey { model: model.into(), provider: provider.into() }),
            Some(provider) if provider.models.contains_key(name) => Ok(()),
            Some(_) => Err(ProviderProblem::UnknownModel { model: model.into() }),
        }
    }
}
