//! Repeated measurements of one thing, and how figures are written.

use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn add(&mut self, value: f64) {
        self.0.push(value);
    }

    pub fn add_milliseconds(&mut self, time: Duration) {
        self.add(time.as_secs_f64() * 1000.0);
    }

    /// Adds how long the work takes, in milliseconds.
    pub async fn time<T>(&mut self, work: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let result = work.await;
        self.add_milliseconds(began.elapsed());
        result
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    /// Half the width of a 95% confidence interval for the difference of the two means, from samples taken in pairs.
    pub fn margin_of_difference(&self, other: &Self) -> f64 {
        let count = self.0.len() as f64;
        let mean = self.mean() - other.mean();
        let squares: f64 = self.0.iter().zip(&other.0).map(|(ours, theirs)| (ours - theirs - mean).powi(2)).sum();

        let standard_error = (squares / (count - 1.0) / count).sqrt();
        2.0 * standard_error
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    pub fn p99(&self) -> f64 {
        self.quantile(0.99)
    }

    fn quantile(&self, fraction: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);

        let index = ((sorted.len() - 1) as f64 * fraction).round();
        sorted[index as usize]
    }
}

/// Turns are taken in a new order each time, so that nobody always follows the same rival.
pub fn shuffled<T, const N: usize>(mut turns: [T; N]) -> [T; N] {
    fastrand::shuffle(&mut turns);
    turns
}

/// A whole number as it is, and any other to three significant digits.
pub fn rounded(value: f64) -> String {
    if value.fract() == 0.0 {
        return format!("{value:.0}");
    }

    let decimals = (2.0 - value.abs().log10().floor()).max(0.0) as usize;
    format!("{value:.decimals$}")
}
