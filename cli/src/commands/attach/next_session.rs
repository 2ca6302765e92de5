//! After a lost pod, waits for the session that takes the lost one's place, and tells the person why it ended.
//!
//! It only watches the Shell, so it never wakes a workspace that has gone to sleep.

use std::time::Duration;

use ptyard_api::condition::{self, RECONCILING, STALLED};
use ptyard_api::{PreviousSession, Reason, Shell, ShellPhase};
use ptyard_client::{Client, Target};

use crate::output::{print, sanitize};

/// Long enough for a new node, and for the volume to move to it.
const PATIENCE: Duration = Duration::from_secs(15 * 60);

#[derive(Debug, PartialEq)]
enum Outlook {
    Coming,
    Running { session_id: String, lost: Box<PreviousSession> },
    NotComing,
}

/// The next session's id, once it runs. Nothing if none is coming, or if this user cannot watch the Shell.
pub async fn wait(client: &Client, target: &Target, lost_id: &str) -> Option<String> {
    let mut has_announced = false;
    let check = |shell: Option<&Shell>| {
        let outlook = shell.map_or(Outlook::NotComing, |shell| outlook(shell, lost_id));
        if outlook != Outlook::Coming {
            return Some(outlook);
        }

        if !std::mem::replace(&mut has_announced, true) {
            show_line(&format!("[the session of {target} was lost; waiting for the next. Ctrl-] detaches]"));
        }
        None
    };

    let Ok(Some(Outlook::Running { session_id, lost })) = client.wait_for(&target.name, PATIENCE, check).await else {
        return None;
    };
    show_line(&explain(&lost));
    Some(session_id)
}

/// The terminal is in raw mode.
fn show_line(text: &str) {
    let _ = print(sanitize(text) + "\r\n");
}

fn outlook(shell: &Shell, lost_id: &str) -> Outlook {
    // Whoever attached to a command wants that process and its exit code.
    if shell.spec.command.is_some() || shell.spec.stopped == Some(true) {
        return Outlook::NotComing;
    }
    let Some(status) = &shell.status else { return Outlook::NotComing };

    // A Shell that has never had the lost session is another of the same name.
    let lost = status.previous.iter().find(|previous| previous.session_id == lost_id);
    if lost.is_none() && status.session_id.as_deref() != Some(lost_id) {
        return Outlook::NotComing;
    }

    match (status.phase.unwrap_or_default(), lost, &status.session_id) {
        (ShellPhase::Running, Some(lost), Some(session_id)) => {
            Outlook::Running { session_id: session_id.clone(), lost: Box::new(lost.clone()) }
        }
        (ShellPhase::Running, ..) => Outlook::Coming,
        (ShellPhase::Pending, ..) if !condition::is_true(&status.conditions, STALLED) => Outlook::Coming,
        (ShellPhase::Lost | ShellPhase::Exited, ..) if condition::is_true(&status.conditions, RECONCILING) => {
            Outlook::Coming
        }
        _ => Outlook::NotComing,
    }
}

fn explain(lost: &PreviousSession) -> String {
    let time = lost.finished_at.as_ref().map(|time| time.0.strftime(" at %F %T UTC").to_string()).unwrap_or_default();

    let cause = match Reason::from(lost.reason.as_deref().unwrap_or("Unknown")) {
        Reason::PodDeleted => "the pod was deleted".into(),
        Reason::Evicted => "the pod was evicted".into(),
        Reason::OomKilled => "the container ran out of memory".into(),
        Reason::Sleeping => "the workspace went to sleep".into(),
        Reason::Suspended => "the workspace was suspended".into(),
        Reason::Restarted => "the workspace was restarted".into(),
        Reason::Replaced => "the pod was replaced".into(),
        other => format!("its pod or sidecar stopped ({other})"),
    };
    format!("[ptyard: the session ended{time}: {cause}. This is a new shell.]")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const TIME: &str = "2025-01-01T00:00:00Z";

    fn status(phase: &str, session_id: &str, true_condition: &str) -> Value {
        let condition = json!({"type": true_condition, "status": "True", "reason": "Any", "message": "", "lastTransitionTime": TIME});
        let mut status = json!({"phase": phase, "sessionId": session_id, "conditions": [condition]});
        if session_id == "next" {
            status["previous"] =
                json!([{"sessionId": "lost", "phase": "Lost", "reason": "Evicted", "finishedAt": TIME}]);
        }
        status
    }

    fn shell(status: Value) -> Shell {
        serde_json::from_value(json!({"metadata": {}, "spec": {"workspace": "demo"}, "status": status})).unwrap()
    }

    #[test]
    fn it_waits_only_for_a_session_that_will_come_by_itself() {
        let cases = [
            ("the operator has not noticed", status("Running", "lost", "Ready"), Outlook::Coming),
            ("to be restarted", status("Lost", "lost", "Reconciling"), Outlook::Coming),
            ("starting", status("Pending", "next", "Reconciling"), Outlook::Coming),
            ("never restarted", status("Lost", "lost", "Stalled"), Outlook::NotComing),
            ("asleep", status("Suspended", "lost", "Ready"), Outlook::NotComing),
            ("cannot start", status("Failed", "next", "Stalled"), Outlook::NotComing),
            ("a namesake", status("Running", "other", "Ready"), Outlook::NotComing),
        ];

        for (case, status, expected) in cases {
            assert_eq!(outlook(&shell(status), "lost"), expected, "{case}");
        }
    }

    #[test]
    fn an_interactive_shell_goes_on_with_the_cause_and_a_command_does_not() {
        let mut shell = shell(status("Running", "next", "Ready"));

        let Outlook::Running { session_id, lost } = outlook(&shell, "lost") else { panic!("it is running") };
        assert_eq!(session_id, "next");
        assert!(explain(&lost).contains("ended at 2025-01-01 00:00:00 UTC: the pod was evicted"));

        shell.spec.command = Some(vec!["make".into()]);
        assert_eq!(outlook(&shell, "lost"), Outlook::NotComing);
    }
}
