//! Budgets, and what a broker has counted against them.

use ptyard_protocol::broker::{self, Money, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::schema;

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    /// Input and output together, with cached input.
    #[schemars(range(min = 0))]
    pub tokens: Option<i64>,
    /// A decimal number in quotes, in the currency of the broker's prices.
    #[schemars(regex(pattern = schema::MONEY))]
    pub cost: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BrokerBudget {
    #[serde(flatten)]
    pub limits: Budget,
    /// The count starts again this often, in fixed periods of UTC: 24h begins at midnight. Default: never.
    #[serde(default)]
    #[schemars(schema_with = "schema::duration")]
    pub per: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BrokeredUsage {
    /// Tokens sent to models, with those that were cached.
    pub input_tokens: i64,
    /// Tokens that models produced, with reasoning.
    pub output_tokens: i64,
    /// The sum of those two.
    pub total_tokens: i64,
    /// The part of the input that was read from a cache.
    pub cache_read_tokens: Option<i64>,
    /// The part of the input that was written to a cache.
    pub cache_write_tokens: Option<i64>,
    /// The part of the total that is an estimate, because an answer was cut short or reported nothing.
    pub estimated_tokens: Option<i64>,
    /// Of the calls to models that have a price, as a decimal number.
    pub cost: Option<String>,
}

impl From<&Budget> for broker::Budget {
    /// The schema admits no limit that cannot be read. If there is one all the same, it allows nothing.
    fn from(budget: &Budget) -> Self {
        Self { tokens: budget.tokens.map(unsigned), cost: budget.cost.as_deref().map(money) }
    }
}

impl From<Usage> for BrokeredUsage {
    fn from(usage: Usage) -> Self {
        let if_any = |tokens| (tokens > 0).then(|| signed(tokens));
        Self {
            input_tokens: signed(usage.input),
            output_tokens: signed(usage.output),
            total_tokens: signed(usage.total()),
            cache_read_tokens: if_any(usage.cache_read),
            cache_write_tokens: if_any(usage.cache_write),
            estimated_tokens: if_any(usage.estimated),
            cost: (usage.cost.0 > 0).then(|| usage.cost.to_string()),
        }
    }
}

impl From<&BrokeredUsage> for Usage {
    fn from(usage: &BrokeredUsage) -> Self {
        Self {
            input: unsigned(usage.input_tokens),
            output: unsigned(usage.output_tokens),
            cache_read: usage.cache_read_tokens.map_or(0, unsigned),
            cache_write: usage.cache_write_tokens.map_or(0, unsigned),
            estimated: usage.estimated_tokens.map_or(0, unsigned),
            cost: usage.cost.as_deref().map(money).unwrap_or_default(),
        }
    }
}

fn signed(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

fn unsigned(count: i64) -> u64 {
    count.try_into().unwrap_or(0)
}

fn money(text: &str) -> Money {
    text.parse().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_that_is_saved_in_status_is_restored_exactly() {
        let counted = Usage { input: 900, output: 70, cache_read: 5, cache_write: 3, estimated: 1, cost: Money(1) };

        for usage in [counted, Usage::default()] {
            assert_eq!(Usage::from(&BrokeredUsage::from(usage)), usage);
        }
    }
}
