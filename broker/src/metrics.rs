//! The broker's Prometheus metrics. No label holds a word that a workspace chose.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use ptyard_protocol::broker::{Forge, Usage};

use crate::ledger::Outcome;

type Label = (&'static str, String);

pub struct Metrics {
    registry: Registry,
    pub open_calls: Gauge,
    calls: Family<[Label; 2], Counter>,
    answers: Family<[Label; 2], Counter>,
    forge_calls: Family<[Label; 2], Counter>,
    tokens: Family<[Label; 2], Counter>,
    cost: Family<[Label; 1], Counter<f64, AtomicU64>>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("ptyard_broker"),
            open_calls: Gauge::default(),
            calls: Family::default(),
            answers: Family::default(),
            forge_calls: Family::default(),
            tokens: Family::default(),
            cost: Family::default(),
        };

        let registry = &mut metrics.registry;
        registry.register("open_calls", "Calls, streams and tunnels that are open", metrics.open_calls.clone());
        registry.register("calls", "Calls that have ended, by kind and verdict", metrics.calls.clone());
        registry.register("provider_answers", "Providers' answers by status", metrics.answers.clone());
        registry.register("forge_calls", "Calls to forges' APIs by status", metrics.forge_calls.clone());
        registry.register("tokens", "Tokens by provider and type", metrics.tokens.clone());
        registry.register("cost", "What the priced calls have cost, by provider", metrics.cost.clone());
        metrics
    }

    pub fn call_ended(&self, kind: &str, verdict: &str) {
        self.calls.get_or_create(&[("kind", kind.into()), ("verdict", verdict.into())]).inc();
    }

    pub fn provider_answered(&self, provider: &str, outcome: Outcome) {
        let status = match outcome {
            Outcome::Status(status) => status.to_string(),
            Outcome::NoAnswer => "none".into(),
        };
        self.answers.get_or_create(&[("provider", provider.into()), ("status", status)]).inc();
    }

    pub fn forge_called(&self, forge: Forge, status: Option<u16>) {
        let status = status.map_or_else(|| "none".into(), |status| status.to_string());
        self.forge_calls.get_or_create(&[("forge", format!("{forge:?}")), ("status", status)]).inc();
    }

    /// The types do not overlap, so their sum is the total.
    pub fn charged(&self, provider: &str, usage: &Usage) {
        let types = [
            ("input", usage.uncached_input()),
            ("output", usage.output),
            ("cache_read", usage.cache_read),
            ("cache_write", usage.cache_write),
        ];
        for (name, count) in types {
            self.tokens.get_or_create(&[("provider", provider.into()), ("type", name.into())]).inc_by(count);
        }
        self.cost.get_or_create(&[("provider", provider.into())]).inc_by(usage.cost.approximate());
    }

    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }
}
