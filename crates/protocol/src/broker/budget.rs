//! Whether a budget is spent. The broker refuses calls by this rule, and the operator reports by it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::money::Money;
use super::usage::Usage;

/// From here on, a budget is nearly spent.
const WARNING_PERCENT: u128 = 80;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub tokens: Option<u64>,
    pub cost: Option<Money>,
}

/// One of a budget's two limits. It is shown as its field and value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Tokens(u64),
    Cost(Money),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Within,
    NearlySpent(Limit),
    Spent(Limit),
}

impl Budget {
    pub fn is_unlimited(&self) -> bool {
        *self == Self::default()
    }

    pub fn standing(&self, usage: &Usage) -> Standing {
        if let Some(limit) = self.reached(usage, 100) {
            return Standing::Spent(limit);
        }
        match self.reached(usage, WARNING_PERCENT) {
            Some(limit) => Standing::NearlySpent(limit),
            None => Standing::Within,
        }
    }

    fn reached(&self, usage: &Usage, percent: u128) -> Option<Limit> {
        let has_reached = |used: u64, limit: u64| u128::from(used) * 100 >= u128::from(limit) * percent;

        let tokens = self.tokens.filter(|limit| has_reached(usage.total(), *limit));
        let cost = self.cost.filter(|limit| has_reached(usage.cost.0, limit.0));
        tokens.map(Limit::Tokens).or(cost.map(Limit::Cost))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tokens(tokens) => write!(formatter, "spec.budget.tokens ({tokens})"),
            Self::Cost(cost) => write!(formatter, "spec.budget.cost ({cost})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_that_is_nearest_decides() {
        let budget = Budget { tokens: Some(100), cost: Some(Money(1000)) };
        let cases = [
            (79, 799, Standing::Within),
            (80, 0, Standing::NearlySpent(Limit::Tokens(100))),
            (0, 800, Standing::NearlySpent(Limit::Cost(Money(1000)))),
            (99, 1000, Standing::Spent(Limit::Cost(Money(1000)))),
            (u64::MAX, 0, Standing::Spent(Limit::Tokens(100))),
        ];

        for (input, cost, standing) in cases {
            assert_eq!(budget.standing(&Usage { input, cost: Money(cost), ..Usage::default() }), standing);
        }
    }

    #[test]
    fn a_budget_of_zero_is_spent_from_the_start() {
        let budget = Budget { tokens: Some(0), cost: None };

        assert_eq!(budget.standing(&Usage::default()), Standing::Spent(Limit::Tokens(0)));
        assert_eq!(Budget::default().standing(&Usage::default()), Standing::Within);
    }
}
