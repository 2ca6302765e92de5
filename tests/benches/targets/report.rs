//! The figures as a table, which is printed row by row and can be written into `docs/performance.md`.

use ptyard_tests::repository;

use crate::chart::{Chart, Comparison};
use crate::samples::rounded;

const START_MARKER: &str = "<!-- make bench writes from here -->\n";
const END_MARKER: &str = "<!-- to here -->";
const HEADING: &str = "| Measure | ptyard | Baseline | Ratio | Target | |\n| --- | --- | --- | --- | --- | --- |\n";

/// A bound on the ratio where there is a baseline, and otherwise on the figure itself.
#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

impl Target {
    /// The table's last two cells.
    fn judge(self, value: f64, unit: &str) -> String {
        let verdict = |is_met| if is_met { "met" } else { "**missed**" };
        match self {
            Self::AtMost(bound) => format!("≤ {bound}{unit} | {}", verdict(value <= bound)),
            Self::AtLeast(bound) => format!("≥ {bound}{unit} | {}", verdict(value >= bound)),
            Self::None => "|".into(),
        }
    }
}

#[derive(Default)]
pub struct Report {
    table: String,
    chart: Chart,
}

impl Report {
    pub fn compare(&mut self, comparison: &Comparison, target: Target) {
        let &Comparison { measure, unit, ours, baseline, theirs } = comparison;
        let ratio = ours / theirs;
        let figures =
            format!("{} {unit} | {baseline}: {} {unit} | {}×", rounded(ours), rounded(theirs), rounded(ratio));
        self.add_row(measure, &figures, &target.judge(ratio, "×"));
    }

    /// A comparison that also goes in the chart.
    pub fn headline(&mut self, comparison: &Comparison, target: Target) {
        self.compare(comparison, target);
        self.chart.add(comparison);
    }

    /// A figure with no baseline. A count has an empty unit.
    pub fn figure(&mut self, measure: &str, unit: &str, ours: f64, target: Target) {
        let unit = if unit.is_empty() { String::new() } else { format!(" {unit}") };
        self.add_row(measure, &format!("{}{unit} | |", rounded(ours)), &target.judge(ours, &unit));
    }

    fn add_row(&mut self, measure: &str, figures: &str, verdict: &str) {
        let row = format!("| {measure} | {figures} | {verdict} |\n");
        print!("{row}");
        self.table += &row;
    }

    pub fn publish(&self) {
        let path = repository("docs/performance.md");
        let page = std::fs::read_to_string(&path).unwrap();
        let (before, _) = page.split_once(START_MARKER).expect("the page has its markers");
        let (_, after) = page.split_once(END_MARKER).expect("the page has its markers");

        std::fs::write(path, [before, START_MARKER, HEADING, &self.table, END_MARKER, after].concat()).unwrap();
        std::fs::write(repository("docs/images/performance.svg"), self.chart.svg()).unwrap();
    }
}
