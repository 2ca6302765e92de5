//! What a Shell's first session in a new sidecar shows above its own output: the old scrollback, and why it ended.
//!
//! It is drawn on the screen and never put in the ring, so `log` and `run` do not have it. It is stored with the new
//! session's screen, and so lasts through any number of pods.

use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::link::{self, Loss};
use tokio::time::timeout;

use super::keeper::Earlier;
use super::session::Session;
use super::wording;
use crate::disk;

/// How long a new session's output and viewers wait for a slow volume.
const PATIENCE: Duration = Duration::from_secs(2);
const LATE: &str = "[ptyard: the volume is slow; `ptyard logs --previous` has the earlier output]";
const UNREADABLE: &str = "[ptyard: the earlier output cannot be read]";

/// The line that says why and when `ended` ended. The operator's word, in `loss`, is better than the record's.
pub fn last_line(ended: &link::Session, loss: Option<&Loss>) -> String {
    let loss = loss.filter(|loss| loss.session_id == ended.session_id);
    let cause = match (loss, ended.exit_code) {
        (Some(loss), _) if !loss.cause.is_empty() => wording::one_line(&loss.cause),
        (_, Some(code)) => format!("it exited with code {code}"),
        (_, None) => "it was lost with its pod or sidecar".into(),
    };
    let at = ended.finished_ms.or(loss.map(|loss| loss.at_ms)).and_then(wording::time);

    match at {
        Some(at) => format!("[ptyard: session ended {at}: {cause}]"),
        None => format!("[ptyard: session ended: {cause}]"),
    }
}

/// Gives a new session its prelude, after which it should go on. A note stands in for scrollback that is late.
pub async fn show(session: Arc<Session>, earlier: Earlier, last_line: &str) {
    let last_line = note(last_line);
    session.prelude_arrived(&(note(LATE) + &last_line));

    let shown = tokio::spawn(async move {
        let scrollback = old_scrollback(&session, earlier).await;
        session.prelude_arrived(&(scrollback + &last_line));
    });
    let _ = timeout(PATIENCE, shown).await;
}

fn note(line: &str) -> String {
    format!("\x1b[2m{line}\x1b[0m\r\n")
}

/// That of the latest session that has left any output on the volume.
async fn old_scrollback(session: &Session, earlier: Earlier) -> String {
    let folder = session.output_folder();
    let path = folder.path().to_owned();
    let current = session.id.clone();

    for id in disk::run(move || earlier.ids(&path, &current)).await {
        match folder.restore(&id, |mut terminal| terminal.transcript()).await {
            Ok(Some(transcript)) => return transcript,
            Ok(None) => {}
            Err(_) => return note(UNREADABLE),
        }
    }
    String::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_line_says_why_and_when_as_far_as_anyone_knows() {
        let lost = link::Session { session_id: "a".into(), ..link::Session::default() };
        let exited = link::Session { exit_code: Some(3), finished_ms: Some(60_000), ..lost.clone() };
        let slept = Loss { session_id: "a".into(), cause: "the workspace went to sleep".into(), at_ms: 1000 };
        let other = Loss { session_id: "b".into(), ..slept.clone() };
        let hostile = Loss { cause: "two\r\nlines\x1b[2J\u{9b}".into(), at_ms: i64::MAX, ..slept.clone() };

        for (ended, loss, expected) in [
            (&lost, Some(&slept), "ended 1970-01-01 00:00:01 UTC: the workspace went to sleep"),
            (&exited, Some(&other), "ended 1970-01-01 00:01:00 UTC: it exited with code 3"),
            (&lost, None, "ended: it was lost with its pod or sidecar"),
            (&lost, Some(&hostile), "ended: two  lines [2J "),
        ] {
            assert_eq!(last_line(ended, loss), format!("[ptyard: session {expected}]"));
        }
    }
}
