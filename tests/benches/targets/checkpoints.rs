//! A checkpoint of a large repository, beside `git status` in the same pod.
//!
//! Each is timed inside the pod, from before its first process starts until its last has ended.

use std::time::Duration;

use ptyard_client::Conversation;
use ptyard_protocol::agent::{Prompt, WaitTurn};
use ptyard_protocol::checkpoint::TurnChanges;
use ptyard_protocol::command::{Command, Process};
use ptyard_tests::*;
use tokio::time::sleep;

use crate::chart::Comparison;
use crate::cleanup::delete_namespace;
use crate::report::{Report, Target};
use crate::samples::Samples;

const ROUNDS: usize = 31;
/// git reads a file again for as long as it is no older than the index, by whole seconds.
const SETTLE: Duration = Duration::from_secs(2);

/// 20,000 different files of about 1 KB, in 1,000 directories.
const MAKE_FILES: &str = r#"
from pathlib import Path
for number in range(20_000):
    path = Path(f"app/package-{number % 40}/module-{number % 1000}/file-{number}.txt")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"a line of file {number}\n" * 50)
"#;
const COMMIT: &str =
    "cd app && git init -q && git add -A && git -c gc.auto=0 -c user.name=b -c user.email=b@example.com commit -qm all";
const CHANGED_FILE: &str = "/workspace/app/package-0/module-0/file-0.txt";

const TIME_STATUS: &str = r#"
import subprocess, time
began = time.perf_counter()
subprocess.run(["git", "-C", "app", "status"], check=True, capture_output=True)
print((time.perf_counter() - began) * 1000)
"#;

pub async fn measure(report: &mut Report) {
    let ns = Namespace::with_workspace("bench-checkpoints", agents::scripted(&[])).await;
    run(&ns, Process::new(["python3", "-c", MAKE_FILES])).await;
    sleep(SETTLE).await;
    run(&ns, Process::shell(COMMIT)).await;

    let mut first = Samples::default();
    first.time(ns.ptyard(&["prompt", "demo", "say hello"])).await.ok();
    let conversation = ns.client.conversation("demo");

    let mut checkpoints = Samples::default();
    let mut statuses = Samples::default();
    let mut turns = Samples::default();
    for _ in 0..ROUNDS {
        turns.time(change_one_file(&conversation)).await;
        let turn = last_turn(&conversation).await;
        assert_eq!(turn.changes.unwrap().files, 1);
        checkpoints.add_milliseconds(Duration::from_micros(turn.checkpoint_micros.unwrap()));

        statuses.add(run(&ns, Process::new(["python3", "-c", TIME_STATUS])).await.trim().parse().unwrap());
    }

    let comparison = Comparison {
        measure: "A checkpoint of 20,000 files, of which one has changed",
        unit: "ms",
        ours: checkpoints.median(),
        baseline: "`git status`",
        theirs: statuses.median(),
    };
    report.compare(&comparison, Target::AtMost(2.0));
    report.figure("That whole turn, with both checkpoints and its records", "ms", turns.median(), Target::None);
    report.figure("The first turn there, which stores every file", "ms", first.median(), Target::None);
    delete_namespace(&ns).await;
}

async fn change_one_file(conversation: &Conversation) {
    let prompt = Prompt { text: format!("append {CHANGED_FILE} more"), id: None };
    let turn = conversation.prompt(&prompt).await.unwrap();
    conversation.wait(&WaitTurn { id: Some(turn.id), timeout_ms: None }).await.unwrap();
}

async fn last_turn(conversation: &Conversation) -> TurnChanges {
    conversation.checkpoints().await.unwrap().turns.pop().unwrap()
}

async fn run(ns: &Namespace, process: Process) -> String {
    let result = ns.client.commands("demo").run(&Command::from(process)).await.unwrap();
    assert_eq!(result.exit.exit_code, Some(0), "{result:?}");
    result.stdout.unwrap_or_default()
}
