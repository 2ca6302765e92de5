//! Text in aligned columns.

use crate::output::sanitize;

/// One line for each row, with no line end. All rows must have the same number of cells.
pub fn lines(rows: &[Vec<&str>]) -> Vec<String> {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }

    rows.iter().map(|row| line(row, &widths)).collect()
}

/// The same as one text, for rows of owned cells.
pub fn text<'a>(rows: impl Iterator<Item = &'a [String]>) -> String {
    let rows: Vec<Vec<&str>> = rows.map(|row| row.iter().map(String::as_str).collect()).collect();
    lines(&rows).into_iter().map(|line| line + "\n").collect()
}

fn line(row: &[&str], widths: &[usize]) -> String {
    let cells: Vec<String> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
    let line = cells.join("  ").replace('\n', " ");
    sanitize(line.trim_end())
}
