//! The variables that lead the providers' own SDKs, and the agents that are built on them, to the broker.

use ptyard_protocol::broker::{Api, provider_url};
use ptyard_protocol::link::{BrokeredModels, BrokeredProvider};

/// The API, the variable for its URL with what follows the root there, and the variable for its key.
const VARIABLES: [(Api, &str, &str, &str); 3] = [
    (Api::Anthropic, "ANTHROPIC_BASE_URL", "", "ANTHROPIC_API_KEY"),
    (Api::OpenAi, "OPENAI_BASE_URL", "/v1", "OPENAI_API_KEY"),
    (Api::Gemini, "GOOGLE_GEMINI_BASE_URL", "", "GEMINI_API_KEY"),
];

/// For the first provider of each API. One that the container has already is left out.
pub fn sdk_variables(models: &BrokeredModels) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for (api, url_name, ending, key_name) in VARIABLES {
        if let Some(provider) = models.providers.iter().find(|provider| provider.api == api) {
            variables.push((url_name.into(), provider_url(&provider.name) + ending));
            variables.push((key_name.into(), BrokeredProvider::PLACEHOLDER_KEY.into()));
        }
    }

    variables.retain(|(name, _)| std::env::var_os(name).is_none());
    variables
}
