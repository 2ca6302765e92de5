//! Prices, costs and budgets.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const DECIMALS: usize = 9;
const BILLION: u64 = 1_000_000_000;

/// An amount in the currency of the prices, in whole billionths, so that one cheap token still counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(pub u64);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an amount such as 5 or 0.25")]
pub struct InvalidMoney(String);

impl Money {
    /// For metrics, which have no exact numbers.
    pub fn approximate(self) -> f64 {
        self.0 as f64 / BILLION as f64
    }
}

impl FromStr for Money {
    type Err = InvalidMoney;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = format!("{whole}{fraction:0<DECIMALS$}");
        let is_decimal = !whole.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());

        match digits.parse() {
            Ok(billionths) if is_decimal && fraction.len() <= DECIMALS => Ok(Self(billionths)),
            _ => Err(InvalidMoney(text.into())),
        }
    }
}

impl fmt::Display for Money {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:0DECIMALS$}", self.0 / BILLION, self.0 % BILLION);
        formatter.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_read_and_written_exactly() {
        let cases = [("0", 0), ("200", 200 * BILLION), ("0.3", 300_000_000), ("10.000000001", 10 * BILLION + 1)];
        for (text, billionths) in cases {
            assert_eq!(text.parse(), Ok(Money(billionths)));
            assert_eq!(Money(billionths).to_string(), text);
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", ".5", "-1", "+1", "$5", "1,5", "1e3", "1.2.3", "0.0000000001", "99999999999999"] {
            assert!(text.parse::<Money>().is_err(), "{text}");
        }
    }
}
