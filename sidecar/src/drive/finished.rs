//! Runs and sessions whose output is no longer captured in memory: the ledger says how they ended, and their output is
//! read again from the ring and the volume.
//!
//! The verbs answer with this, and the router gives the list of runs to the operator. Output that is gone is marked as
//! such, and never keeps a result from being answered.

use std::time::Duration;

use ptyard_protocol::ApiError;
use ptyard_protocol::drive::{Answer, Outcome};
use ptyard_protocol::records::{FinishedRun, ShellRecords, Span};
use ptyard_records::RunRecord;
use ptyard_terminal::Terminal;
use ptyard_terminal::capture::{self, Format, Kept};
use tokio::time::timeout;

use super::driver::Driver;
use super::run::Finished;
use crate::disk;
use crate::shell::{Shell, Target};
use crate::store::RunsError;

/// After this long, output that the volume has not delivered is answered as missing.
const READ_WAIT: Duration = Duration::from_secs(5);

/// The sessions, and the runs that are over, each session's oldest first: those whose caller gave an id, and the latest
/// one in any case, which is what `wait` with no id answers.
pub async fn shell_records(shell: &Shell) -> Result<ShellRecords, ApiError> {
    // The ledger shows a run as lost while it goes on. One may begin, or end, while the ledger is read.
    let active_before = active_id(shell);
    let runs = shell.runs().all().await;
    let active = [active_before, active_id(shell)];

    let ledger_unreadable = runs.is_err();
    let mut runs = match runs {
        Ok(runs) => runs,
        // The damage has been reported, and must not keep the Shell's output out of the archive.
        Err(error @ RunsError::Unreadable(_)) if !error.is_shortage() => Vec::new(),
        Err(error) => return Err(error.refusal(shell.runs(), "the shell's runs cannot be listed")),
    };
    runs.retain(|run| !active.iter().flatten().any(|id| *id == run.id));

    // The runs came first, so that the session of each is among these.
    let sessions = shell.sessions();
    for session in sessions.iter().rev() {
        if let Some(latest) = latest_run(shell, &session.session_id)
            && !runs.iter().any(|run| run.id == latest.id)
        {
            runs.push(latest);
        }
    }
    Ok(ShellRecords { sessions, runs: runs.into_iter().map(FinishedRun::from).collect(), ledger_unreadable })
}

/// The latest run of a session that is in memory, if that run is over.
fn latest_run(shell: &Shell, session_id: &str) -> Option<RunRecord> {
    let Target::Live(session) = shell.find(session_id)? else { return None };
    let run = session.extension::<Driver>().latest_run()?;
    let finished = run.result()?.unwrap_or_else(|_| Finished::now(Outcome::Lost, None));

    Some(RunRecord {
        id: run.id.clone(),
        session_id: session_id.into(),
        status: finished.status,
        exit_code: finished.exit_code,
        output: run.span(),
        prompt_lines: run.prompt_lines(),
    })
}

fn active_id(shell: &Shell) -> Option<String> {
    let Target::Live(session) = shell.current() else { return None };
    Some(session.extension::<Driver>().active_run()?.id.clone())
}

/// The answer about a run of which only the record is left, with its output from `from` on.
pub async fn answer_from_ledger(shell: &Shell, record: RunRecord, from: u64, format: Format) -> Answer {
    let output = match record.output {
        Some(span) => {
            let wanted = Wanted { span, from, prompt_lines: record.prompt_lines, format };
            kept_output(shell, &record.session_id, wanted).await
        }
        None => Answer { truncated: true, ..Answer::default() },
    };
    Answer {
        status: record.status,
        exit_code: record.exit_code,
        id: Some(record.id),
        cwd: shell.record_of(&record.session_id).and_then(|past| past.cwd),
        session_id: record.session_id,
        ..output
    }
}

/// A part of a session's output, and how to answer with it.
pub struct Wanted {
    pub span: Span,
    /// What the span has before this offset is left out.
    pub from: u64,
    pub prompt_lines: Option<usize>,
    pub format: Format,
}

/// An answer that holds only output.
pub async fn kept_output(shell: &Shell, session_id: &str, wanted: Wanted) -> Answer {
    let span = Span { start: wanted.span.start.max(wanted.from).min(wanted.span.end), end: wanted.span.end };

    let mut part = None;
    if let Some(Target::Live(session)) = shell.find(session_id) {
        part = Some(session.read(|view| Part::of(view.terminal(), span)));
    }
    // The ring of a finished session is empty, and the budget may have made any other shorter than the volume's copy.
    if part.as_ref().is_none_or(|part| part.start > span.start)
        && let Ok(Some(stored)) = timeout(READ_WAIT, Part::stored(shell, session_id, span)).await
    {
        part = Some(match part {
            Some(recent) => stored.followed_by(recent),
            None => stored,
        });
    }

    let part = part.unwrap_or_default();
    let is_length_unknown = span.end >= Span::OPEN_END && !part.is_end_known;
    let kept = Kept { start: part.start, bytes: &part.bytes, cols: part.cols };
    let answer = capture::answer(kept, span, wanted.prompt_lines, wanted.format);
    Answer { truncated: answer.truncated || is_length_unknown, ..answer }
}

/// A copy of what the ring or the volume has of a span.
#[derive(Default)]
struct Part {
    start: u64,
    bytes: Vec<u8>,
    cols: u16,
    /// Whether its source has the session's last byte so far. After a crash the volume may not.
    is_end_known: bool,
}

impl Part {
    fn of(terminal: &Terminal, span: Span) -> Self {
        let ring = terminal.ring();
        let start = span.start.clamp(ring.start(), ring.end());
        Self { start, bytes: ring.read(start, span.end), cols: terminal.size().cols, is_end_known: true }
    }

    /// `None` if the volume has nothing that can be read.
    async fn stored(shell: &Shell, session_id: &str, span: Span) -> Option<Self> {
        let reader = shell.output_folder().open(session_id).await.ok()??;
        let read = move || {
            Some(Self {
                start: span.start.clamp(reader.start(), reader.end()),
                bytes: reader.read(span.start, span.end).ok()?,
                cols: reader.size().cols,
                is_end_known: reader.is_complete(),
            })
        };
        disk::run(read).await
    }

    /// Both as one, if they meet. Otherwise the end matters more.
    fn followed_by(mut self, recent: Self) -> Self {
        if recent.bytes.is_empty() && !self.bytes.is_empty() {
            return self;
        }
        match recent.start.checked_sub(self.start) {
            Some(length) if length <= self.bytes.len() as u64 => {
                self.bytes.truncate(length as usize);
                self.bytes.extend(recent.bytes);
                Self { is_end_known: recent.is_end_known, ..self }
            }
            _ => recent,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_volumes_part_is_joined_to_the_rings_only_where_nothing_lies_between() {
        let part = |start, text: &str| Part { start, bytes: text.into(), ..Part::default() };

        for (recent, start, expected) in [
            (part(4, "efg"), 2, "cdefg"),
            (part(5, "fg"), 2, "cdefg"),
            (part(6, "g"), 6, "g"),
            (part(1, "bcdef"), 1, "bcdef"),
            (part(9, ""), 2, "cde"),
        ] {
            let joined = part(2, "cde").followed_by(recent);
            assert_eq!(joined.start, start);
            assert_eq!(joined.bytes, expected.as_bytes());
        }
    }
}
