//! `ls --watch`: the table redrawn in place on a terminal, and elsewhere a line for each change.

use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::StreamExt;
use kube::ResourceExt;
use kube::api::DynamicObject;
use ptyard_client::{Change, Client, Object};

use crate::args::ListArgs;
use crate::exit::Exit;
use crate::listing::{Listing, Row, Scope};
use crate::output::{Format, note, print};
use crate::tty;

/// How often a terminal is redrawn for the sake of the ages alone.
const TICK: Duration = Duration::from_secs(1);
/// The most changes that one redraw waits for.
const BATCH: usize = 4096;
/// Workspaces, Shells and AgentSessions.
const KINDS: usize = 3;

const CURSOR_HOME: &str = "\x1b[H";
const CLEAR_TO_LINE_END: &str = "\x1b[K";
const CLEAR_TO_SCREEN_END: &str = "\x1b[J";

pub async fn run(client: &Client, format: Format, args: ListArgs) -> Result<Exit> {
    let scope = Scope::from_flag(args.all_namespaces);
    let redraws = format == Format::Text && std::io::stdout().is_terminal();
    let mut batches = client.watch(args.workspace.as_deref(), scope.is_all())?.ready_chunks(BATCH);
    let mut cache = Cache::default();
    let mut log = ChangeLog::default();

    loop {
        let batch = tokio::select! {
            batch = batches.next() => batch.unwrap_or_default(),
            () = tokio::time::sleep(TICK), if redraws => Vec::new(),
        };

        for change in batch {
            if format == Format::Json {
                print(serde_json::to_string(&change)? + "\n")?;
            }
            cache.apply(change)?;
        }
        if format == Format::Json || !cache.has_every_kind() {
            continue;
        }

        let rows = cache.listing().rows();
        let text = if redraws { redraw(&rows, scope) } else { log.lines_for(rows, scope) };
        print(text)?;
    }
}

/// The objects as the watch last reported them.
#[derive(Default)]
struct Cache {
    by_kind: BTreeMap<String, ObjectsByUid>,
}

type ObjectsByUid = BTreeMap<Option<String>, DynamicObject>;

impl Cache {
    fn apply(&mut self, change: Change) -> Result<()> {
        match change {
            Change::Reset { kind, objects } => {
                let by_uid = objects.into_iter().map(|object| (object.uid(), object)).collect();
                self.by_kind.insert(kind, by_uid);
            }
            Change::Applied { kind, object } => {
                self.by_kind.entry(kind).or_default().insert(object.uid(), object);
            }
            Change::Deleted { kind, object } => {
                self.by_kind.entry(kind).or_default().remove(&object.uid());
            }
            // A watch that has worked before is likely to work again.
            Change::Error { kind, message } if self.by_kind.contains_key(&kind) => {
                note(format!("{message}; trying again"));
            }
            Change::Error { message, .. } => bail!("{message}; `ptyard doctor` names the fix"),
        }
        Ok(())
    }

    fn has_every_kind(&self) -> bool {
        self.by_kind.len() >= KINDS
    }

    fn listing(&self) -> Listing {
        Listing::new(self.objects(), self.objects(), self.objects())
    }

    /// Those that this release can decode.
    fn objects<K: Object>(&self) -> Vec<K> {
        let Some(objects) = self.by_kind.get(K::kind(&()).as_ref()) else { return Vec::new() };
        objects.values().filter_map(|object| object.clone().try_parse().ok()).collect()
    }
}

/// As much of the table as fits, drawn over what the terminal showed.
fn redraw(rows: &[Row], scope: Scope) -> String {
    let size = tty::size().unwrap_or_default();
    let height = usize::from(size.rows).saturating_sub(2).max(1);
    let width = usize::from(size.cols) - 1;

    let mut lines = Row::lines(rows, scope);
    if lines.len() > height {
        let hidden = lines.len() - height;
        lines.truncate(height);
        lines.push(format!("and {hidden} more"));
    }

    let mut screen = String::from(CURSOR_HOME);
    for line in lines {
        screen.extend(line.chars().take(width));
        screen += CLEAR_TO_LINE_END;
        screen += "\n";
    }
    screen + CLEAR_TO_SCREEN_END
}

/// For a pipe or a file, where nothing can be redrawn.
#[derive(Default)]
struct ChangeLog {
    /// The current rows, without their ages: growing older is no change.
    printed: BTreeSet<Row>,
}

impl ChangeLog {
    /// The lines of the rows that are new or have changed, and of those that have gone.
    fn lines_for(&mut self, mut rows: Vec<Row>, scope: Scope) -> String {
        let current = rows.iter().map(without_age).collect();

        let existing: BTreeSet<Row> = rows.iter().map(identity).collect();
        for earlier in self.printed.iter().map(identity) {
            if !existing.contains(&earlier) {
                rows.push(Row { phase: "Deleted".into(), ..earlier });
            }
        }

        // All rows are laid out, so that the columns keep their widths from one change to the next.
        let mut text = String::new();
        for (row, line) in rows.iter().zip(Row::lines(&rows, scope)) {
            if !self.printed.contains(&without_age(row)) {
                text += &line;
                text += "\n";
            }
        }

        self.printed = current;
        text
    }
}

fn without_age(row: &Row) -> Row {
    Row { age: String::new(), ..row.clone() }
}

/// Only the cells that say which object it is.
fn identity(row: &Row) -> Row {
    Row { namespace: row.namespace.clone(), name: row.name.clone(), kind: row.kind, ..Row::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(name: &str, phase: &str, age: &str) -> Row {
        Row { name: name.into(), kind: "shell", phase: phase.into(), age: age.into(), ..Row::default() }
    }

    #[test]
    fn a_pipe_gets_a_line_for_each_change_but_none_for_age() {
        let mut log = ChangeLog::default();
        let mut lines_for = |rows| log.lines_for(rows, Scope::Namespace);

        let first = lines_for(vec![shell("a", "Running", "1s"), shell("b", "Pending", "1s")]);
        assert_eq!(first, "a  shell  Running  1s\nb  shell  Pending  1s\n");

        let changed = lines_for(vec![shell("a", "Running", "2s"), shell("b", "Running", "2s")]);
        assert_eq!(changed, "b  shell  Running  2s\n");

        assert_eq!(lines_for(vec![shell("b", "Running", "3s")]), "a  shell  Deleted\n");
        assert_eq!(lines_for(vec![shell("b", "Running", "4s")]), "");
    }
}
