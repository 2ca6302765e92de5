//! The condition `WithinBudget`. Its message has no running count, so that it is news only when the standing changes.

use ptyard_api::Reason;
use ptyard_api::condition::WITHIN_BUDGET;
use ptyard_protocol::broker::{Budget, Rules, Standing, Usage};

use crate::verdict::{ExtraCondition, Truth};

/// Nothing if there is no limit. `owner` is the kind and the name of the object that has the budget.
pub fn budget_condition(budget: &Budget, usage: &Usage, owner: &str) -> Option<ExtraCondition> {
    if budget.is_unlimited() {
        return None;
    }

    let (status, reason, message) = match budget.standing(usage) {
        Standing::Within => {
            (Truth::True, Reason::WithinBudget, format!("{owner} has used less than 80% of its budget"))
        }
        Standing::NearlySpent(limit) => {
            (Truth::True, Reason::BudgetNearlySpent, format!("80% of {limit} of {owner} is used"))
        }
        Standing::Spent(limit) => {
            (Truth::False, Reason::BudgetSpent, format!("{limit} of {owner} is spent; raise it to go on"))
        }
    };
    Some(ExtraCondition::new(WITHIN_BUDGET, status, reason, message))
}

pub fn of_broker(rules: &Rules, usage: &Usage) -> Option<ExtraCondition> {
    budget_condition(&rules.budget, usage, &format!("the AccessBroker {}", rules.name))
}
