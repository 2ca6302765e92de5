//! The checks behind the targets in `fuzz/`. Each panics on a fault, and the tests replay every input that has found one.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use ptyard_records::{Ledger, RunRecord, atomic, cast, layout};
pub use ptyard_terminal::fuzz::{cleaner, escapes};

use crate::host::Host;
use crate::{agent, shell};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/records/fixtures/state-v1");
const SHELL: &str = "shells/0b0e6f3c-5a0e-4c56-9d0b-1f6f2a8f7c11";
const CONVERSATION: &str = "conversations/7d3c1a52-88f4-4e0b-a6c9-52e1b07d4f3a";
const RECORDED_SESSION: &str = "5c1d0e7a9b3f2468";
/// The folder and name of each file of the fixture that an input can stand in for. The saved inputs depend on the order.
const FILES: [(&str, &str); 5] = [
    (SHELL, "shell.json"),
    (SHELL, "runs.ndjson"),
    (SHELL, "casts/5c1d0e7a9b3f2468.0.cast"),
    (CONVERSATION, "conversation.json"),
    (CONVERSATION, "history-000000000001.ndjson"),
];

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
        agent::fuzz::stored(host).await;
    });
}

fn with_empty_volume(check: impl AsyncFnOnce(Arc<Host>)) {
    let state = tempfile::tempdir().expect("a temporary folder");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    runtime.block_on(async { check(Host::for_tests(state.path())).await });
}

/// Copies the fixture's files, with `content` in place of the chosen one.
fn copy_fixture(state: &Path, chosen: usize, content: &[u8]) {
    for (index, (folder, name)) in FILES.iter().enumerate() {
        let file = Path::new(folder).join(name);
        let original = fs::read(Path::new(FIXTURE).join(&file)).expect("the fixture has it");
        let bytes = if index == chosen { content } else { &original };
        atomic::replace(&state.join(file), bytes).expect("a copy");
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
