//! An amount of money.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const MICROS_PER_DOLLAR: u64 = 1_000_000;

/// US dollars, in whole millionths so that sums are exact. In JSON it is a decimal string, such as `"0.0135"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost(u64);

impl Cost {
    /// Nothing for zero, which is also what agents report for a model whose price they do not know.
    pub fn from_micros(micros: u64) -> Option<Self> {
        (micros > 0).then_some(Self(micros))
    }

    pub fn from_dollars(dollars: f64) -> Option<Self> {
        Self::from_micros((dollars * MICROS_PER_DOLLAR as f64).round() as u64)
    }

    pub fn micros(self) -> u64 {
        self.0
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:06}", self.0 / MICROS_PER_DOLLAR, self.0 % MICROS_PER_DOLLAR);
        formatter.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl Serialize for Cost {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Cost {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let dollars = String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)?;
        Ok(Self::from_dollars(dollars).unwrap_or(Self(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_is_written_as_a_plain_decimal_and_read_back() {
        for (micros, json) in [(1, r#""0.000001""#), (1350, r#""0.00135""#), (10_000_000, r#""10""#)] {
            assert_eq!(serde_json::to_string(&Cost(micros)).unwrap(), json);
            assert_eq!(serde_json::from_str::<Cost>(json).unwrap(), Cost(micros));
        }
    }
}
