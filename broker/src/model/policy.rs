//! Whether a provider's rule allows a request, and what that costs.

use std::collections::BTreeSet;

use ptyard_protocol::broker::{Money, Price, ProviderRule, ProviderTool, Usage};
use serde_json::json;
use wildmatch::WildMatch;

use crate::refusal::{Ground, Refusal};

const TOKENS_PER_PRICE: u128 = 1_000_000;

/// A provider's rule, with the name of the AccessBroker that it is in.
pub struct Policy<'a> {
    pub provider: &'a ProviderRule,
    pub broker: &'a str,
}

impl Policy<'_> {
    pub fn check_model(&self, model: &str) -> Result<(), Refusal> {
        match &self.provider.models {
            Some(patterns) if !patterns.iter().any(|pattern| WildMatch::new(pattern).matches(model)) => {
                Err(self.refuse(&format!("the model {model:?} is not allowed"), "models"))
            }
            _ => Ok(()),
        }
    }

    pub fn check_tools(&self, tools: &BTreeSet<ProviderTool>) -> Result<(), Refusal> {
        let Some(tool) = tools.iter().find(|tool| !self.provider.allowed_tools.contains(tool)) else { return Ok(()) };
        let action = match tool {
            ProviderTool::Fetch => "fetch a URL",
            ProviderTool::Search => "search the web",
            ProviderTool::Mcp => "call an MCP server",
            ProviderTool::Other => "run a tool of its own",
        };
        Err(self
            .refuse(&format!("the request lets the provider {action}, which needs {}", json!(tool)), "allowedTools"))
    }

    /// The model's own entry, or else that of the longest pattern which matches.
    pub fn price(&self, model: &str) -> Option<Price> {
        let prices = &self.provider.prices;
        let matching = prices.iter().filter(|(pattern, _)| WildMatch::new(pattern).matches(model));
        let closest = matching.max_by_key(|(pattern, _)| (*pattern == model, pattern.len()));
        closest.map(|(_, price)| *price)
    }

    pub fn lack_of_price(&self, model: &str) -> Refusal {
        self.refuse(&format!("a cost budget applies, and the model {model:?} has no price"), "prices")
    }

    fn refuse(&self, cause: &str, field: &str) -> Refusal {
        let Self { provider, broker } = self;
        Ground::Denied.because(format!(
            "{cause}; add it to {field} of the provider {} in the AccessBroker {broker}",
            provider.name
        ))
    }
}

/// It is rounded up, so that no call is free.
pub fn cost(usage: &Usage, price: &Price) -> Money {
    let parts = [
        (usage.uncached_input(), price.input),
        (usage.output, price.output),
        (usage.cache_read, price.cache_read),
        (usage.cache_write, price.cache_write),
    ];

    let products = parts.map(|(tokens, price)| u128::from(tokens) * u128::from(price.0));
    let sum = products.into_iter().fold(0, u128::saturating_add);
    Money(sum.div_ceil(TOKENS_PER_PRICE).try_into().unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::broker::Api;

    use super::*;

    fn price(input: &str) -> Price {
        let [input, output, cache_read, cache_write] = [input, "15", "0.3", "3.75"].map(|text| text.parse().unwrap());
        Price { input, output, cache_read, cache_write }
    }

    fn provider() -> ProviderRule {
        ProviderRule {
            name: "p".into(),
            api: Api::Anthropic,
            url: "https://a.test".parse().unwrap(),
            secret: "s".into(),
            key: "k".into(),
            models: Some(vec!["small".into(), "large-*".into()]),
            prices: [("large*".into(), price("1")), ("large-*".into(), price("2")), ("large-".into(), price("3"))]
                .into(),
            allowed_tools: vec![ProviderTool::Search],
        }
    }

    #[test]
    fn a_refusal_names_the_field_to_change() {
        let provider = provider();
        let policy = Policy { provider: &provider, broker: "team" };

        assert_eq!(policy.check_model("large-2"), Ok(()));
        assert_eq!(
            policy.check_model("smaller").unwrap_err().message,
            "the model \"smaller\" is not allowed; add it to models of the provider p in the AccessBroker team"
        );
        assert_eq!(policy.check_tools(&[ProviderTool::Search].into()), Ok(()));
        let refusal = policy.check_tools(&[ProviderTool::Search, ProviderTool::Mcp].into()).unwrap_err();
        assert!(refusal.message.contains("needs \"MCP\"; add it to allowedTools"), "{refusal:?}");
    }

    #[test]
    fn the_closest_price_applies() {
        let provider = provider();
        let policy = Policy { provider: &provider, broker: "team" };

        let prices = ["larger", "large-2", "large-", "small"].map(|model| policy.price(model));
        assert_eq!(prices, [Some(price("1")), Some(price("2")), Some(price("3")), None]);
    }

    #[test]
    fn each_kind_of_token_has_its_own_price() {
        let usage = Usage { input: 1700, output: 10, cache_read: 1000, cache_write: 600, ..Usage::default() };
        assert_eq!(cost(&usage, &price("3")).to_string(), "0.003");

        assert_eq!(cost(&Usage { input: 1, ..Usage::default() }, &price("0.000001")), Money(1));
        assert_eq!(cost(&Usage { output: u64::MAX, ..Usage::default() }, &price("3")), Money(u64::MAX));
    }
}
