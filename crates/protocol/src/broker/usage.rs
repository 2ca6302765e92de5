//! What model calls have used.

use serde::{Deserialize, Serialize};

use super::money::Money;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    /// All input, with what was read from a cache or written to one.
    pub input: u64,
    /// All output, with reasoning.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of the total that no provider reported.
    pub estimated: u64,
    pub cost: Money,
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }

    pub fn uncached_input(&self) -> u64 {
        self.input.saturating_sub(self.cache_read).saturating_sub(self.cache_write)
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    pub fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    /// The later of two readings of one counter, which only ever grows.
    pub fn latest(self, other: Self) -> Self {
        self.combine(other, u64::max)
    }

    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            input: operation(self.input, other.input),
            output: operation(self.output, other.output),
            cache_read: operation(self.cache_read, other.cache_read),
            cache_write: operation(self.cache_write, other.cache_write),
            estimated: operation(self.estimated, other.estimated),
            cost: Money(operation(self.cost.0, other.cost.0)),
        }
    }
}
