//! Interrupting what a shell is doing, and insisting, without ever ending the shell.
//!
//! `cancel` and a run's timeout come here. [`Escalation`] decides what is due, with time as an argument.

use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::drive::Outcome;
use rustix::process::{self, Pid, Signal};
use tokio::time::Instant;

use super::pause::Pause;
use super::run::Run;
use crate::shell::{Foreground, Session};

/// A job gets time to clean up after each signal.
const TERM_AFTER: Duration = Duration::from_secs(2);
const KILL_AFTER: Duration = Duration::from_secs(4);
/// A shell that traps the interrupt and loops by itself cannot be stopped short of a reset.
const GIVE_UP_AFTER: Duration = Duration::from_secs(8);
/// A shell misses an interrupt that comes between two of its jobs, so it gets another after this long.
const REPEAT_AFTER: Duration = Duration::from_millis(500);

/// Interrupts a run, which then ends with `status`. It goes on to the end if the caller goes away.
pub async fn interrupt_run(session: Arc<Session>, run: Arc<Run>, status: Outcome) {
    run.interrupt_requested(status);
    let task = tokio::spawn(async move {
        if !insist(&session, Some(&run)).await {
            run.interrupt_failed();
        }
    });
    let _ = task.await;
}

/// Interrupts a command that someone typed, and returns whether the shell is free again. It goes on to the end if the
/// caller goes away.
pub async fn interrupt_typed_command(session: Arc<Session>) -> bool {
    tokio::spawn(async move { insist(&session, None).await }).await.unwrap_or(false)
}

/// Returns whether the command gave way.
async fn insist(session: &Session, run: Option<&Run>) -> bool {
    let began = Instant::now();
    let mut pause = Pause::new(session);
    let mut escalation = Escalation::default();
    let mut input_discarded = false;

    while began.elapsed() < GIVE_UP_AFTER {
        let foreground = session.foreground();
        let is_over = match run {
            Some(run) => run.is_over(),
            None => matches!(foreground, None | Some(Foreground::Prompt(_))),
        };
        if is_over {
            return true;
        }

        if let Some(foreground) = foreground
            && run.is_none_or(Run::is_in_command)
            && let Some(action) = escalation.next(foreground, began.elapsed())
        {
            if !input_discarded {
                session.discard_input();
                input_discarded = true;
            }
            action.apply(session);
        }
        pause.wait().await;
    }
    false
}

#[derive(Debug, PartialEq)]
enum Action {
    InterruptShell,
    SignalJob(JobSignal),
    /// A shell drops the rest of its command when a job dies of the first interrupt, and needs telling otherwise.
    SignalShellAndJob(JobSignal),
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct JobSignal {
    group: Pid,
    signal: Signal,
}

impl Action {
    fn apply(self, session: &Session) {
        match self {
            Self::InterruptShell => session.interrupt(),
            Self::SignalJob(job) => job.send(),
            Self::SignalShellAndJob(job) => {
                let _ = process::kill_process(session.child.pid, Signal::INT);
                job.send();
            }
        }
    }
}

impl JobSignal {
    fn send(self) {
        let _ = process::kill_process_group(self.group, self.signal);
        // A stopped job handles no signal until it is continued.
        let _ = process::kill_process_group(self.group, Signal::CONT);
    }
}

#[derive(Default)]
struct Escalation {
    last_job_signal: Option<JobSignal>,
    last_action_at: Option<Duration>,
}

impl Escalation {
    /// What to do now, `elapsed` after the start. Each job gets each signal once.
    fn next(&mut self, foreground: Foreground, elapsed: Duration) -> Option<Action> {
        let action = if let Foreground::Job(group) = foreground {
            let due = JobSignal { group, signal: signal_due(elapsed) };
            match self.last_job_signal.replace(due) {
                None => Action::SignalJob(due),
                Some(last) if last == due => return None,
                Some(_) => Action::SignalShellAndJob(due),
            }
        } else if self.last_action_at.is_none_or(|at| elapsed - at >= REPEAT_AFTER) {
            Action::InterruptShell
        } else {
            return None;
        };

        self.last_action_at = Some(elapsed);
        Some(action)
    }
}

fn signal_due(elapsed: Duration) -> Signal {
    if elapsed >= KILL_AFTER {
        Signal::KILL
    } else if elapsed >= TERM_AFTER {
        Signal::TERM
    } else {
        Signal::INT
    }
}

#[cfg(test)]
mod tests {
    use super::Action::{InterruptShell, SignalJob, SignalShellAndJob};
    use super::*;

    fn job(group: i32) -> Foreground {
        Foreground::Job(Pid::from_raw(group).unwrap())
    }

    fn to(group: i32, signal: Signal) -> JobSignal {
        JobSignal { group: Pid::from_raw(group).unwrap(), signal }
    }

    fn check(timeline: &[(u64, Foreground, Option<Action>)]) {
        let mut escalation = Escalation::default();
        for (millis, foreground, expected) in timeline {
            assert_eq!(&escalation.next(*foreground, Duration::from_millis(*millis)), expected, "at {millis} ms");
        }
    }

    #[test]
    fn a_stubborn_job_gets_each_signal_once() {
        check(&[
            (0, job(7), Some(SignalJob(to(7, Signal::INT)))),
            (1999, job(7), None),
            (2000, job(7), Some(SignalShellAndJob(to(7, Signal::TERM)))),
            (3999, job(7), None),
            (4000, job(7), Some(SignalShellAndJob(to(7, Signal::KILL)))),
            (7000, job(7), None),
        ]);
    }

    #[test]
    fn a_shell_that_goes_on_to_another_job_is_interrupted_too() {
        check(&[
            (0, job(7), Some(SignalJob(to(7, Signal::INT)))),
            (10, Foreground::Shell, None),
            (20, job(8), Some(SignalShellAndJob(to(8, Signal::INT)))),
        ]);
    }

    #[test]
    fn the_shell_itself_only_ever_gets_interrupts() {
        check(&[
            (0, Foreground::Shell, Some(InterruptShell)),
            (499, Foreground::Shell, None),
            (500, Foreground::Shell, Some(InterruptShell)),
            (5000, Foreground::Shell, Some(InterruptShell)),
        ]);
    }
}
