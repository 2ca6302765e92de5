//! What `ls` says of a workspace that has a broker.

use ptyard_api::WorkspaceStatus;
use ptyard_api::condition::{self, BROKER_READY, EGRESS_ENFORCED, PROVIDER_FAILING, WITHIN_BUDGET};

/// The conditions that a person should hear of, each with the status at which they should.
const TROUBLES: [(&str, &str); 3] = [(BROKER_READY, "False"), (WITHIN_BUDGET, "False"), (PROVIDER_FAILING, "True")];

pub fn facts(status: &WorkspaceStatus) -> Vec<String> {
    let mut facts = Vec::new();
    let budget = status.budget.clone().unwrap_or_default();
    let of = |limit: Option<String>| limit.map(|limit| format!(" of {limit}")).unwrap_or_default();

    if let Some(usage) = &status.usage {
        facts.push(format!("{}{} tokens", usage.total_tokens, of(budget.tokens.map(|tokens| tokens.to_string()))));
        if usage.cost.is_some() || budget.cost.is_some() {
            facts.push(format!("cost {}{}", usage.cost.as_deref().unwrap_or("0"), of(budget.cost)));
        }
    }

    let with_status = |kind, wanted| condition::find(&status.conditions, kind).filter(|found| found.status == wanted);
    if with_status(EGRESS_ENFORCED, "False").is_some() {
        facts.push("egress not enforced".into());
    }
    let troubles = TROUBLES.into_iter().filter_map(|(kind, wanted)| with_status(kind, wanted));
    facts.extend(troubles.map(|trouble| trouble.message.clone()));
    facts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn usage_is_shown_against_its_budget_with_what_is_wrong() {
        let condition = |kind: &str, status: &str| json!({"type": kind, "status": status, "reason": "", "message": kind, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let status = json!({
            "usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110, "cost": "0.5"},
            "budget": {"tokens": 100},
            "conditions": [condition(BROKER_READY, "True"), condition(EGRESS_ENFORCED, "False"), condition(WITHIN_BUDGET, "False")],
        });

        let expected = ["110 of 100 tokens", "cost 0.5", "egress not enforced", WITHIN_BUDGET];
        assert_eq!(facts(&serde_json::from_value(status).unwrap()), expected);
        assert!(facts(&WorkspaceStatus::default()).is_empty());
    }
}
