//! Adds up what `git diff-tree --numstat` prints, for checkpoints and for tasks.

use ptyard_protocol::task::Changes;

/// A binary file has dashes for its numbers.
pub fn count_changes(numstat: &str) -> Changes {
    let mut changes = Changes::default();
    for line in numstat.lines() {
        let mut numbers = line.split('\t').map(|number| number.parse().unwrap_or(0));
        changes.files += 1;
        changes.insertions = changes.insertions.saturating_add(numbers.next().unwrap_or(0));
        changes.deletions = changes.deletions.saturating_add(numbers.next().unwrap_or(0));
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_counts_and_only_text_has_lines() {
        let numstat = "12\t4\tsrc/a\n-\t-\tlogo.png\n0\t0\told => new\n1\t0\t\"a\\n7\"\n";

        assert_eq!(count_changes(numstat), Changes { files: 4, insertions: 13, deletions: 4 });
        assert_eq!(count_changes(""), Changes::default());
    }
}
