//! Clients whose work must happen at most once. Each piece of it leaves its id in the evidence.

use std::time::{Duration, Instant};

use ptyard_api::{Shell, ShellPhase, ShellSpec, ShellStatus};
use ptyard_client::{Error, Result};
use ptyard_protocol::agent::{Prompt, Turn, WaitTurn, stop_reason};
use ptyard_protocol::drive::{Answer, Outcome, Run};
use ptyard_tests::*;
use tokio::time::sleep;

use super::records;
use super::workload::{Activity, Counter, Workload};

/// Between calls, so that five clients leave two cores some time for the cluster.
const PAUSE: Duration = Duration::from_millis(100);

/// Repeats a call until it is answered, as a careful client would.
pub async fn insist<T>(workload: &Workload<'_>, call: impl AsyncFn() -> Result<T>) -> T {
    let began = Instant::now();
    loop {
        let error = match within("an answer", call()).await {
            Ok(answer) => return answer,
            Err(error) => error,
        };
        match error.code() {
            None => workload.add(Counter::Unanswered, 1),
            Some(code @ (409 | 410 | 429 | 502..=504 | 507)) => workload.add(Counter::Refused(code), 1),
            Some(_) => panic!("{}: {error:?}", workload.name),
        }

        assert!(began.elapsed() < PATIENCE, "{}: {error:?}", workload.name);
        sleep(2 * PAUSE).await;
    }
}

struct Task {
    id: String,
    exit_code: i32,
}

/// The next piece of work of a kind, unless the suite is stopping.
fn next_task(workload: &Workload, kind: &str, number: i32) -> Option<Task> {
    if workload.is_stopping() {
        return None;
    }

    let id = format!("{kind}-{number}");
    workload.note_request(&id);
    Some(Task { id, exit_code: number % 7 })
}

fn tasks<'a>(workload: &'a Workload, kind: &'a str) -> impl Iterator<Item = Task> + 'a {
    (1..).map_while(move |number| next_task(workload, kind, number))
}

pub async fn run(workload: &Workload<'_>) {
    let shell = workload.client.shell(workload.name);
    let mut previous = None;
    for Task { id, exit_code } in tasks(workload, "run") {
        let command = format!("echo {id} >>/evidence/log; sleep 0.1; echo {id}; (exit {exit_code})");
        let request = Run { command, id: Some(id.clone()), ..Run::default() };
        let answer = insist(workload, async || shell.run(&request).await).await;

        if answer.status == Outcome::Lost {
            assert_eq!(answer.exit_code, None);
            workload.note_loss(Activity::Runs);
        } else {
            assert_eq!(answer.status, Outcome::Completed, "{answer:?}");
            assert_eq!(answer.exit_code, Some(exit_code), "{answer:?}");

            // Output that was not on the volume yet goes with a killed sidecar, and a retry after that is told so.
            let is_excused = answer.truncated && session_has_gone(workload, &answer).await;
            assert!(answer.output == format!("{id}\n") || is_excused, "{answer:?}");
            workload.note_success(&id, Activity::Runs);
        }

        if let Some((request, first)) = &previous {
            retry_needlessly(workload, request, first).await;
        }
        previous = Some((request, answer));
        sleep(PAUSE).await;
    }
}

/// The retry must run nothing, and give the same result.
async fn retry_needlessly(workload: &Workload<'_>, request: &Run, first: &Answer) {
    let shell = workload.client.shell(workload.name);
    let again = insist(workload, async || shell.run(request).await).await;
    assert_eq!(again.session_id, first.session_id, "{first:?}, then {again:?}");

    // A full volume may not have kept the end.
    let is_excused = again.status == Outcome::Lost && session_has_gone(workload, first).await;
    assert!(again.exit_code == first.exit_code || is_excused, "{first:?}, then {again:?}");
}

async fn session_has_gone(workload: &Workload<'_>, answer: &Answer) -> bool {
    let shell = workload.client.shell(workload.name);
    let screen = insist(workload, async || shell.screen().await).await;
    screen.session_id != answer.session_id
}

pub async fn prompt(workload: &Workload<'_>) {
    for Task { id, .. } in tasks(workload, "prompt") {
        let request = Prompt { text: format!("append /evidence/log {id}\nsplit answer to {id}"), id: Some(id.clone()) };
        let turn = insist(workload, async || take_turn(workload, &request).await).await;

        match turn.stop_reason.as_deref() {
            Some(stop_reason::END_TURN) => {
                assert_eq!(turn.message, Some(format!("answer to {id}")));
                workload.note_success(&id, Activity::Prompts);
            }
            Some(stop_reason::LOST) => workload.note_loss(Activity::Prompts),
            _ => {
                assert_has!(format!("{turn:?}"), "No space left");
                workload.add(Counter::TurnsFailedByAFullVolume, 1);
            }
        }

        let has_answered = turn.stop_reason.as_deref() == Some(stop_reason::END_TURN);
        workload.endings.borrow_mut().add_turn(&id, if has_answered { turn.message } else { None });
        sleep(2 * PAUSE).await;
    }
}

async fn take_turn(workload: &Workload<'_>, request: &Prompt) -> Result<Turn> {
    let conversation = workload.client.conversation(workload.name);
    conversation.prompt(request).await?;

    match conversation.wait(&WaitTurn { id: request.id.clone(), timeout_ms: None }).await {
        // A turn that could not be recorded was never sent, and a new pod does not know it.
        Err(error) if error.code() == Some(404) && workload.deaths() > 0 => Err(Error::NotReady(error.to_string())),
        turn => turn,
    }
}

/// Shells that run a command once. They stay, so that their output can be read at the end.
pub async fn start_jobs(workload: &Workload<'_>) {
    let api = workload.client.api::<Shell>().unwrap();
    for Task { id, exit_code } in tasks(workload, "job") {
        let name = format!("{}.{id}", workload.name);
        let last_line = format!("the end of {id}");
        let script = format!("echo {id} >>/evidence/log; seq 100; sleep 0.3; echo {last_line}; exit {exit_code}");
        let command = Some(vec!["sh".into(), "-c".into(), script]);
        let shell = Shell::new(&name, ShellSpec { workspace: workload.name.into(), command, ..ShellSpec::default() });
        api.create(&Default::default(), &shell).await.unwrap();

        let status = workload.client.wait_for(&name, PATIENCE, final_status).await.unwrap().expect("the job ends");
        if status.phase == Some(ShellPhase::Lost) {
            assert_eq!(status.exit_code, None);
            workload.endings.borrow_mut().add_job(&name, None);
            workload.note_loss(Activity::Jobs);
        } else {
            assert_eq!(status.phase, Some(ShellPhase::Exited), "{status:?}");
            assert_eq!(status.exit_code, Some(exit_code), "{status:?}");
            workload.endings.borrow_mut().add_job(&name, Some(last_line));
            workload.note_success(&id, Activity::Jobs);
        }

        let surplus = workload.endings.borrow_mut().take_surplus_job();
        if let Some(job) = surplus {
            records::check_job(workload, &job).await;
            api.delete(&job.name, &Default::default()).await.unwrap();
        }
        sleep(PAUSE).await;
    }
}

fn final_status(shell: Option<&Shell>) -> Option<ShellStatus> {
    let status = shell?.status.as_ref()?;
    match status.phase? {
        ShellPhase::Pending | ShellPhase::Running => None,
        _ => Some(status.clone()),
    }
}
