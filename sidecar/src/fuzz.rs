//! The checks behind the targets in `fuzz/`. Each panics on a fault, and the tests replay every input that has found one.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use ptyard_protocol::records::Span;
use ptyard_records::{Ledger, RunRecord, atomic, cast, layout, output};
use ptyard_terminal::capture::{self, Format, Kept};
pub use ptyard_terminal::fuzz::{cleaner, escapes};
use ptyard_terminal::{Snapshot, Terminal};

use crate::host::Host;
use crate::{agent, shell};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/records/fixtures");
const SHELL: &str = "shells/0b0e6f3c-5a0e-4c56-9d0b-1f6f2a8f7c11";
const CONVERSATION: &str = "conversations/7d3c1a52-88f4-4e0b-a6c9-52e1b07d4f3a";
const RECORDED_SESSION: &str = "5c1d0e7a9b3f2468";
const OUTPUT: &str = "shells/0b0e6f3c-5a0e-4c56-9d0b-1f6f2a8f7c11/output";
/// Each file that an input can stand in for. The saved inputs depend on their order and their number.
const FILES: [Sample; 7] = [
    Sample::of_state(SHELL, "shell.json"),
    Sample::of_state(SHELL, "runs.ndjson"),
    Sample::of_state(SHELL, "casts/5c1d0e7a9b3f2468.0.cast"),
    Sample::of_state(CONVERSATION, "conversation.json"),
    Sample::of_state(CONVERSATION, "history-000000000001.ndjson"),
    Sample::of_output("5c1d0e7a9b3f2468/00000000000000004096.out"),
    Sample::of_output("5c1d0e7a9b3f2468/screen"),
];

/// A file of a fixture.
struct Sample {
    fixture: &'static str,
    /// Its folder in the fixture.
    source: &'static str,
    /// Its folder on the volume.
    target: &'static str,
    name: &'static str,
}

impl Sample {
    const fn of_state(folder: &'static str, name: &'static str) -> Self {
        Self { fixture: "state-v1", source: folder, target: folder, name }
    }

    const fn of_output(name: &'static str) -> Self {
        Self { fixture: "output-v1", source: "", target: OUTPUT, name }
    }
}

/// An agent's stdout.
pub fn ndjson(data: &[u8]) {
    with_empty_volume(async |host| agent::fuzz::lines(host, data).await);
}

/// A volume on which the first byte chooses a file, and the rest is its content.
pub fn state(data: &[u8]) {
    let Some((&choice, content)) = data.split_first() else { return };
    let chosen = usize::from(choice) % FILES.len();

    with_empty_volume(async |host| {
        copy_fixture(&host.paths.state, chosen, content);
        open_shells(&host);
        rewrite_ledger(&host.paths.state);
        play_recording(&host.paths.state);
        show_output(&host.paths.state);
        agent::fuzz::stored(host).await;
    });
}

fn with_empty_volume(check: impl AsyncFnOnce(Arc<Host>)) {
    let state = tempfile::tempdir().expect("a temporary folder");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    runtime.block_on(async { check(Host::for_tests(state.path())).await });
}

/// Copies the fixtures' files, with `content` in place of the chosen one.
fn copy_fixture(state: &Path, chosen: usize, content: &[u8]) {
    for (index, sample) in FILES.iter().enumerate() {
        let source = Path::new(FIXTURES).join(sample.fixture).join(sample.source).join(sample.name);
        let original = fs::read(source).expect("the fixture has it");
        let bytes = if index == chosen { content } else { &original };
        atomic::replace(&state.join(sample.target).join(sample.name), bytes).expect("a copy");
    }
}

fn open_shells(host: &Arc<Host>) {
    let shells = shell::Shells::open(host.clone());
    for report in shells.reports() {
        shell::describe(&report.session);
    }
}

/// A ledger that can be read must still be so after a write, with the new id in it.
fn rewrite_ledger(state: &Path) {
    let path = layout::runs(&state.join(SHELL));
    let Ok(mut ledger) = Ledger::load(path.clone()) else { return };
    ledger.record(RunRecord { id: "new".into(), ..RunRecord::default() }).expect("a write");

    let reloaded = Ledger::load(path).expect("what was just written");
    assert!(reloaded.runs().eq(ledger.runs()));
}

/// Whatever can be read must make a screen, and an answer for each run's span.
fn show_output(state: &Path) {
    let Ok(Some(reader)) = output::Reader::open(&state.join(OUTPUT).join(RECORDED_SESSION)) else { return };
    let Ok(bytes) = reader.read(reader.start(), reader.end()) else { return };
    let checkpoint = reader.checkpoint().ok().flatten();
    let snapshot = checkpoint.map(|screen| Snapshot { data: screen.redraw, offset: screen.offset });
    Terminal::restore(reader.size(), reader.start(), &bytes, snapshot.as_ref()).transcript();

    let kept = Kept { start: reader.start(), bytes: &bytes, cols: reader.size().cols };
    let format = Format { limit: 300, raw: true };
    capture::answer(kept, Span { start: 0, end: Span::OPEN_END }, None, format);

    let Ok(ledger) = Ledger::load(layout::runs(&state.join(SHELL))) else { return };
    for run in ledger.runs() {
        capture::answer(kept, run.output.unwrap_or_default(), run.prompt_lines, format);
    }
}

/// Reading must come to an end, with an error or without.
fn play_recording(state: &Path) {
    let casts = layout::casts(&state.join(SHELL));
    if let Ok(Some(mut reader)) = cast::Reader::open(&casts, RECORDED_SESSION) {
        while reader.read().is_ok_and(|piece| !piece.is_empty()) {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replay(target: &str, check: fn(&[u8])) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/inputs").join(target);
        for entry in fs::read_dir(folder).unwrap() {
            let input = entry.unwrap().path();
            println!("{}", input.display());
            check(&fs::read(input).unwrap());
        }
    }

    #[test]
    fn every_seed_and_find_passes() {
        replay("escapes", escapes);
        replay("cleaner", cleaner);
        replay("ndjson", ndjson);
        replay("state", state);
    }
}
