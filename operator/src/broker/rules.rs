//! From an AccessBroker's spec to the rules that its process follows.

use std::collections::BTreeMap;
use std::fmt::Display;

use kube::ResourceExt;
use ptyard_api::{AccessBroker, Egress, GitAccess, Price, Provider, parse_duration};
use ptyard_protocol::broker::{self, EgressRule, GitRule, InvalidMoney, ProviderRule, Rules};

const DEFAULT_PORTS: [u16; 2] = [80, 443];
const DEFAULT_DELIVER: &str = "refs/heads/agent/*";

/// An entry that is not valid allows nothing, and the others stay in force.
pub struct Checked {
    pub rules: Rules,
    /// Each names its field.
    pub mistakes: Vec<String>,
}

pub fn check(broker: &AccessBroker) -> Checked {
    let spec = &broker.spec;
    let budget = spec.budget.clone().unwrap_or_default();
    let period = budget.per.as_deref().and_then(|per| parse_duration(per).ok());

    let mut mistakes = Vec::new();
    let rules = Rules {
        name: broker.name_any(),
        generation: broker.metadata.generation.unwrap_or_default(),
        providers: valid("providers", &spec.providers, provider, &mut mistakes),
        git: valid("git", &spec.git, git, &mut mistakes),
        egress: valid("egress", &spec.egress, egress, &mut mistakes),
        budget: (&budget.limits).into(),
        budget_period_seconds: period.map(|period| period.as_secs()),
    };
    Checked { rules, mistakes }
}

fn valid<E, R>(
    field: &str,
    entries: &Option<Vec<E>>,
    read: fn(&E) -> Result<R, String>,
    mistakes: &mut Vec<String>,
) -> Vec<R> {
    let mut rules = Vec::new();
    for (index, entry) in entries.iter().flatten().enumerate() {
        match read(entry) {
            Ok(rule) => rules.push(rule),
            Err(mistake) => mistakes.push(format!("spec.{field}[{index}].{mistake}")),
        }
    }
    rules
}

fn in_field<E: Display>(field: &str) -> impl Fn(E) -> String {
    move |error| format!("{field}: {error}")
}

fn provider(provider: &Provider) -> Result<ProviderRule, String> {
    let mut prices = BTreeMap::new();
    for (model, given) in provider.prices.iter().flatten() {
        prices.insert(model.clone(), price(given).map_err(in_field("prices"))?);
    }

    Ok(ProviderRule {
        name: provider.name.clone(),
        api: provider.api,
        url: provider.url.as_deref().unwrap_or(provider.api.default_url()).parse().map_err(in_field("url"))?,
        secret: provider.secret_ref.name.clone(),
        key: provider.secret_ref.key.clone(),
        models: provider.models.clone(),
        prices,
        allowed_tools: provider.allowed_tools.clone().unwrap_or_default(),
    })
}

fn price(price: &Price) -> Result<broker::Price, InvalidMoney> {
    Ok(broker::Price {
        input: price.input.parse()?,
        output: price.output.parse()?,
        cache_read: price.cache_read.as_ref().unwrap_or(&price.input).parse()?,
        cache_write: price.cache_write.as_ref().unwrap_or(&price.input).parse()?,
    })
}

fn git(git: &GitAccess) -> Result<GitRule, String> {
    Ok(GitRule {
        url: git.url.parse().map_err(in_field("url"))?,
        secret: git.secret_ref.as_ref().map(|secret| secret.name.clone()),
        push: git.push.clone().unwrap_or_default(),
        deliver: git.deliver.clone().unwrap_or_else(|| vec![DEFAULT_DELIVER.into()]),
        forge: git.forge,
    })
}

fn egress(egress: &Egress) -> Result<EgressRule, String> {
    let host = egress.host.parse().map_err(in_field("host"))?;
    Ok(EgressRule { host, ports: egress.ports.clone().unwrap_or(DEFAULT_PORTS.into()) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn defaults_are_filled_in_and_a_mistake_takes_only_its_own_entry_away() {
        let prices = json!({"m": {"input": "3", "output": "15", "cacheRead": "0.3"}});
        let spec = json!({
            "providers": [{"name": "p", "api": "Anthropic", "secretRef": {"name": "s", "key": "k"}, "prices": prices}],
            "git": [{"url": "https://git.example.com/", "forge": "Gitea"}],
            "egress": [{"host": "https://example.com"}, {"host": "example.com"}],
            "budget": {"cost": "200", "per": "24h"},
        });
        let Checked { rules, mistakes } = check(&AccessBroker::new("team", serde_json::from_value(spec).unwrap()));

        assert_eq!(rules.providers[0].url.to_string(), "https://api.anthropic.com/");
        assert_eq!(rules.providers[0].prices["m"].cache_write.to_string(), "3");
        assert_eq!(rules.egress, [EgressRule { host: "example.com".parse().unwrap(), ports: vec![80, 443] }]);
        assert_eq!(rules.git[0].deliver, ["refs/heads/agent/*"]);
        assert_eq!(rules.git[0].forge, Some(broker::Forge::Gitea));
        assert_eq!(rules.budget_period_seconds, Some(86_400));
        assert!(
            mistakes.len() == 1
                && mistakes[0].starts_with("spec.egress[0].host: \"https://example.com\" is not a host")
        );
    }
}
