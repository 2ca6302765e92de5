//! Counts a conversation's tokens and cost from what its agent reports.
//!
//! A count that may be too low is marked as partial, and stays so.

use agent_client_protocol_schema::v1 as schema;
use ptyard_protocol::agent::{Cost, Usage};
use serde::Deserialize;
use serde_json::Value;

/// The usage of a turn about which nothing is known.
pub const UNKNOWN: Usage = Usage { input_tokens: 0, output_tokens: 0, total_tokens: 0, cost: None, partial: true };

pub fn add(total: &mut Usage, more: Usage) {
    total.input_tokens = total.input_tokens.saturating_add(more.input_tokens);
    total.output_tokens = total.output_tokens.saturating_add(more.output_tokens);
    total.total_tokens = total.total_tokens.saturating_add(more.total_tokens);
    total.cost = Cost::from_micros(micros(total.cost).saturating_add(micros(more.cost)));
    total.partial |= more.partial;
}

/// What was used between two readings of an agent's running total.
pub fn between(before: Usage, after: Usage) -> Usage {
    Usage {
        input_tokens: after.input_tokens.saturating_sub(before.input_tokens),
        output_tokens: after.output_tokens.saturating_sub(before.output_tokens),
        total_tokens: after.total_tokens.saturating_sub(before.total_tokens),
        cost: Cost::from_micros(micros(after.cost).saturating_sub(micros(before.cost))),
        partial: before.partial || after.partial || after.total_tokens < before.total_tokens,
    }
}

/// The tokens in an answer to `session/prompt`.
pub fn of_response(response: &Value) -> Usage {
    let Ok(reported) = schema::Usage::deserialize(&response["usage"]) else {
        return of_incomplete_count(&response["usage"]);
    };
    Usage {
        input_tokens: reported.input_tokens,
        output_tokens: reported.output_tokens,
        total_tokens: reported.total_tokens,
        ..Usage::default()
    }
}

/// ACP requires all three counts. Of an agent that gives fewer, those are kept.
fn of_incomplete_count(usage: &Value) -> Usage {
    let count = |name: &str| usage[name].as_u64().unwrap_or(0);
    Usage {
        input_tokens: count("inputTokens"),
        output_tokens: count("outputTokens"),
        total_tokens: count("totalTokens"),
        ..UNKNOWN
    }
}

fn micros(cost: Option<Cost>) -> u64 {
    cost.map_or(0, Cost::micros)
}

/// Turns the running cost of one ACP session, which `usage_update` carries, into increments.
#[derive(Debug, Default)]
pub struct CostMeter {
    counted: u64,
}

impl CostMeter {
    /// For a session that is resumed, and of whose cost this much has been counted.
    pub fn resumed(counted: Option<Cost>) -> Self {
        Self { counted: micros(counted) }
    }

    /// What a session update adds, if it reports a cost.
    pub fn read(&mut self, update: &Value) -> Option<Usage> {
        if update["sessionUpdate"] != "usage_update" {
            return None;
        }
        let cost = schema::Cost::deserialize(&update["cost"]).ok().filter(|cost| cost.currency == "USD")?;
        let reported = micros(Cost::from_dollars(cost.amount));

        // Some agents count from zero again in a new process.
        let added = reported.checked_sub(self.counted).unwrap_or(reported);
        self.counted = reported;
        Some(Usage { cost: Cost::from_micros(added), ..Usage::default() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_turn_with_no_count_makes_the_total_partial_for_good() {
        let counted = json!({"usage": {"inputTokens": 3, "outputTokens": 2, "totalTokens": 5}});
        let mut total = Usage::default();
        add(&mut total, of_response(&counted));
        assert_eq!(json!(total), json!({"inputTokens": 3, "outputTokens": 2, "totalTokens": 5}));

        add(&mut total, of_response(&json!({"stopReason": "end_turn"})));
        add(&mut total, of_response(&json!({"usage": {"totalTokens": 1}})));
        add(&mut total, of_response(&counted));
        assert_eq!(json!(total), json!({"inputTokens": 6, "outputTokens": 4, "totalTokens": 11, "partial": true}));
    }

    #[test]
    fn a_running_total_that_went_down_gives_a_partial_count() {
        let tokens = |total_tokens| Usage { total_tokens, ..Usage::default() };
        assert_eq!(between(tokens(110), tokens(440)), tokens(330));
        assert_eq!(between(tokens(440), tokens(110)), UNKNOWN);
    }

    #[test]
    fn a_running_cost_is_counted_once() {
        let cases = [
            (0.0, vec![0.25, 0.25, 1.5], "1.5"),
            (1.0, vec![1.25], "1.25"),
            (1.0, vec![0.25, 0.5], "1.5"),
            (1.0, vec![-3.0], "1"),
        ];
        for (counted, reports, expected) in cases {
            let mut total = Usage { cost: Cost::from_dollars(counted), ..Usage::default() };
            let mut meter = CostMeter::resumed(total.cost);
            for amount in reports {
                let update = json!({"sessionUpdate": "usage_update", "cost": {"amount": amount, "currency": "USD"}});
                add(&mut total, meter.read(&update).unwrap());
            }
            assert_eq!(json!(total)["cost"], expected);
        }
    }
}
