//! Leads opencode to the providers of the workspace's broker, so that a model's name is all that it needs.
//!
//! These are defaults. What the user has configured stands, and cannot get anyone a key that is not in the pod.

use ptyard_protocol::broker::{Api, provider_url};
use ptyard_protocol::link::{BrokeredModels, BrokeredProvider};
use serde_json::{Map, Value, json};

use super::config::{named_models, object_at};

pub fn configure(config: &mut Map<String, Value>, brokered: &BrokeredModels) {
    let Some(first) = brokered.providers.first() else { return };
    if let Some(model) = listed_models(first).next() {
        config.entry("model").or_insert(json!(format!("{}/{model}", first.name)));
    }
    // Titles would go to a model of opencode's choice, which may be neither allowed nor priced.
    if let Some(model) = config.get("model").cloned() {
        config.entry("small_model").or_insert(model);
    }

    let given = Value::Object(config.clone());
    let named: Vec<_> = named_models(&given).filter_map(|model| model.split_once('/')).collect();
    for provider in &brokered.providers {
        let own = named.iter().filter(|(name, _)| *name == provider.name).map(|(_, model)| *model);
        add_provider(object_at(object_at(config, "provider"), &provider.name), provider, own);
    }

    // The placeholder keys in the environment would turn on providers that lead nowhere.
    let mut enabled: Vec<_> = object_at(config, "provider").keys().cloned().collect();
    enabled.extend(named.iter().map(|(name, _)| name.to_string()));
    enabled.sort();
    enabled.dedup();
    config.entry("enabled_providers").or_insert(json!(enabled));
}

fn listed_models(provider: &BrokeredProvider) -> impl Iterator<Item = &str> {
    provider.models.iter().flatten().map(String::as_str).filter(|model| !model.contains(['*', '?']))
}

fn add_provider<'a>(
    entry: &mut Map<String, Value>,
    provider: &'a BrokeredProvider,
    named: impl Iterator<Item = &'a str>,
) {
    let (package, version) = match provider.api {
        Api::Anthropic => ("@ai-sdk/anthropic", "v1"),
        Api::Gemini => ("@ai-sdk/google", "v1beta"),
        Api::OpenAi if provider.name == "openai" => ("@ai-sdk/openai", "v1"),
        // Other servers all speak chat completions, and few speak responses.
        Api::OpenAi => ("@ai-sdk/openai-compatible", "v1"),
    };
    entry.entry("npm").or_insert(json!(package));

    let options = object_at(entry, "options");
    options.entry("baseURL").or_insert(json!(format!("{}/{version}", provider_url(&provider.name))));
    options.entry("apiKey").or_insert(json!(BrokeredProvider::PLACEHOLDER_KEY));

    // An empty entry adds a model that opencode does not know, and leaves one that it knows as it is.
    for model in listed_models(provider).chain(named) {
        object_at(object_at(entry, "models"), model);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configured(given: Value) -> Value {
        let providers = vec![
            BrokeredProvider { name: "team".into(), api: Api::OpenAi, models: Some(vec!["x-*".into(), "a".into()]) },
            BrokeredProvider { name: "google".into(), api: Api::Gemini, models: None },
        ];
        let mut config = given.as_object().unwrap().clone();
        configure(&mut config, &BrokeredModels { broker: "b".into(), providers });
        config.into()
    }

    #[test]
    fn with_no_configuration_it_uses_the_first_model_that_the_broker_lists() {
        let config = configured(json!({}));

        assert_eq!([&config["model"], &config["small_model"]], ["team/a", "team/a"]);
        assert_eq!(config["enabled_providers"], json!(["google", "team"]));
        let options = json!({"baseURL": "http://127.0.0.1:7690/providers/team/v1", "apiKey": "added-by-the-broker"});
        let expected = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"a": {}}});
        assert_eq!(config["provider"]["team"], expected);
    }

    #[test]
    fn what_the_user_has_configured_stands() {
        let team = json!({"npm": "@ai-sdk/openai", "models": {"a": {"limit": {"context": 9}}}});
        let agent = json!({"plan": {"model": "own/m"}});
        let config = configured(json!({"model": "google/new/one", "agent": agent, "provider": {"team": team}}));

        assert_eq!(config["small_model"], "google/new/one");
        assert_eq!(config["provider"]["google"]["models"], json!({"new/one": {}}));
        assert_eq!(config["provider"]["team"]["npm"], team["npm"]);
        assert_eq!(config["provider"]["team"]["models"], team["models"]);
        assert_eq!(config["enabled_providers"], json!(["google", "own", "team"]));
    }
}
