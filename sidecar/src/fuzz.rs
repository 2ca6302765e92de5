//! The checks behind the targets in `fuzz/`. Each panics on a fault, and the tests replay every input that has found one.

use std::path::Path;
use std::sync::Arc;

use crate::{Host, agent, shell};
pub use ptyard_terminal::fuzz::{cleaner, escapes};

const SHELL: &str = "shells/0b0e6f3c-5a0e-4c56-9d0b-1f6f2a8f7c11";
const CONVERSATION: &str = "conversations/7d3c1a52-88f4-4e0b-a6c9-52e1b07d4f3a";
/// The files of the fixture that an input can stand in for.
const FILES: [(&str, &str); 5] = [
    (SHELL, "shell.json"),
    (SHELL, "runs.ndjson"),
    (SHELL, "casts/5c1d0e7a9b3f2468.0.cast"),
    (CONVERSATION, "conversation.json"),
    (CONVERSATION, "history-000000000001.ndjson"),
];

fn with_state(check: impl AsyncFnOnce(Arc<Host>)) {
    let state = tempfile::tempdir().expect("a temporary folder");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    runtime.block_on(async { check(Host::for_tests(state.path())).await });
}

/// An agent's stdout.
pub fn ndjson(data: &[u8]) {
    with_state(async |host| agent::fuzz::lines(host, data).await);
}

/// A volume on which the first byte chooses a file, and the rest is its content.
pub fn state(data: &[u8]) {
    let [choice, content @ ..] = data else { return };
    with_state(async |host| {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/records/fixtures/state-v1");
        for (index, (folder, name)) in FILES.iter().enumerate() {
            let (from, to) = (fixture.join(folder).join(name), host.paths.state.join(folder).join(name));
            let is_chosen = usize::from(*choice) % FILES.len() == index;
            let content = if is_chosen { content.into() } else { std::fs::read(from).expect("the fixture has it") };
            std::fs::create_dir_all(to.parent().expect("a folder"))
                .and_then(|()| std::fs::write(to, content))
                .expect("a copy");
        }
        let shells = shell::Shells::open(host.clone());
        for shell in shells.reports().iter().filter_map(|report| shells.get(&report.uid)) {
            shell.record(None).as_ref().map(shell::describe);
        }
        if let Ok(Some(mut cast)) =
            shell::cast::Reader::open(&host.paths.state.join(SHELL).join("casts"), "5c1d0e7a9b3f2468")
        {
            while cast.read().is_ok_and(|piece| !piece.is_empty()) {}
        }
        agent::fuzz::stored(host).await;
    });
}

#[test]
fn every_seed_and_find_passes() {
    for (target, check) in
        [("escapes", escapes as fn(&[u8])), ("cleaner", cleaner), ("ndjson", ndjson), ("state", state)]
    {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/inputs").join(target);
        for file in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            println!("{}", file.display());
            check(&std::fs::read(file).unwrap());
        }
    }
}
