//! The headline comparisons as an SVG picture: a pair of bars for each, on a scale of its own.

use crate::samples::rounded;

const PANEL_WIDTH: usize = 436;
const PANEL_HEIGHT: usize = 66;
const LONGEST_BAR: f64 = 210.0;

/// One of our figures beside its baseline's. The texts are Markdown.
pub struct Comparison<'a> {
    pub measure: &'a str,
    pub unit: &'a str,
    pub ours: f64,
    pub baseline: &'a str,
    pub theirs: f64,
}

#[derive(Default)]
pub struct Chart {
    panels: usize,
    elements: Vec<String>,
}

impl Chart {
    /// Panels fill two columns, row by row.
    pub fn add(&mut self, comparison: &Comparison) {
        let &Comparison { measure, unit, ours, baseline, theirs } = comparison;
        let x = 16 + self.panels % 2 * PANEL_WIDTH;
        let top = 24 + self.panels / 2 * PANEL_HEIGHT;
        self.panels += 1;

        let better = if unit.ends_with("/s") { "more" } else { "less" };
        let title = format!(r#"<tspan font-weight="bold">{}</tspan>"#, plain(measure));
        let hint = format!(r##"<tspan fill="#616e7c">({better} is better)</tspan>"##);
        self.elements.push(format!(r#"<text x="{x}" y="{top}">{title} {hint}</text>"#));

        for (name, value, colour, y) in [("ptyard", ours, "#0b7285", top + 7), (baseline, theirs, "#b8c2cc", top + 25)]
        {
            let width = (LONGEST_BAR * value / ours.max(theirs)).max(1.0);
            self.elements
                .push(format!(r#"<rect x="{x}" y="{y}" width="{width:.1}" height="14" rx="2" fill="{colour}"/>"#));

            let label = format!("{} {unit}, {}", rounded(value), plain(name));
            let label_x = x as f64 + width + 6.0;
            self.elements.push(format!(r#"<text x="{label_x:.1}" y="{}">{label}</text>"#, y + 11));
        }
    }

    /// It has its own background, so it suits any page.
    pub fn svg(&self) -> String {
        let height = self.panels.div_ceil(2) * PANEL_HEIGHT + 16;
        let style = r##"font-family="sans-serif" font-size="12" fill="#1f2933""##;
        let elements = self.elements.join("\n");
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 {height}" {style}>
<title>ptyard beside its baselines</title>
<rect width="880" height="{height}" rx="8" fill="#fff"/>
{elements}
</svg>
"##
        )
    }
}

fn plain(markdown: &str) -> String {
    markdown.replace('`', "")
}
