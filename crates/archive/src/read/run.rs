//! A Shell's `exec/wait`, for a run or a process that has finished.

use ptyard_cluster::archive::Error;
use ptyard_protocol::drive::{Answer, Options, Outcome, Wait};
use ptyard_protocol::records::{FinishedRun, Span};
use ptyard_protocol::{ApiError, limits};
use ptyard_terminal::capture::{self, Format, Kept};

use super::call::{Call, Records, check_timeout};
use super::reply::{NoAnswer, Reply, json};
use crate::format::{ObjectFolder, Part, ShellIndex, StoredSession};

/// Beyond this `maxBytes`, a call takes the place for a large answer.
const ORDINARY_BYTES: usize = 512 * 1024;

/// Which output an answer holds.
struct Excerpt {
    span: Span,
    prompt_lines: Option<usize>,
}

pub async fn wait(call: &mut Call) -> Reply {
    let Wait { id, timeout_ms, options } = call.body()?;
    check_timeout(timeout_ms)?;
    if options.max_bytes.is_some_and(|limit| !(1..=limits::OUTPUT).contains(&limit)) {
        return Err(ApiError::bad_request(format!("maxBytes must be 1 to {}", limits::OUTPUT)).into());
    }
    if options.max_bytes.is_some_and(|limit| limit > ORDINARY_BYTES) {
        call.place.enlarge().await?;
    }

    let Records { folder, index } = call.shell().await?;
    let reader = Reader { call, folder, options };
    let answer = match id {
        Some(id) => {
            let run = index.runs.iter().rfind(|run| run.id == id).ok_or(NoAnswer::NotArchived)?;
            reader.run(run, index.session(&run.session_id)).await?
        }
        None => reader.latest(&index).await?,
    };
    json(&answer)
}

struct Reader<'a> {
    call: &'a Call,
    folder: ObjectFolder,
    options: Options,
}

impl Reader<'_> {
    /// The current session's own end or, if it only went with its pod, its latest run.
    async fn latest(&self, index: &ShellIndex) -> Result<Answer, NoAnswer> {
        let current = self.call.current_session().ok_or(NoAnswer::NotArchived)?;
        let session = index.session(current).ok_or(NoAnswer::NotArchived)?;
        let ending = &session.ending;

        let is_expected = self.options.session_id.as_ref().is_none_or(|expected| expected == current);
        let has_finished = ending.exit_code.is_some() || session.sealed;
        if !is_expected || !has_finished || ending.failure.is_some() {
            return Err(NoAnswer::NotArchived);
        }

        if ending.exit_code.is_none()
            && let Some(run) = index.runs.iter().rfind(|run| run.session_id == current)
        {
            return self.run(run, Some(session)).await;
        }

        let everything = Excerpt { span: Span { start: 0, end: Span::OPEN_END }, prompt_lines: None };
        let running_ms = ending.finished_ms.map_or(0, |finished| finished.saturating_sub(ending.started_ms));
        Ok(Answer {
            status: if ending.exit_code.is_some() { Outcome::Exited } else { Outcome::Lost },
            exit_code: ending.exit_code,
            signal: ending.signal.clone(),
            cwd: ending.cwd.clone(),
            session_id: ending.session_id.clone(),
            running_ms: running_ms.max(0) as u64,
            ..self.output(session, everything).await?
        })
    }

    async fn run(&self, run: &FinishedRun, session: Option<&StoredSession>) -> Result<Answer, NoAnswer> {
        let output = match (session, run.output) {
            (Some(session), Some(span)) => {
                self.output(session, Excerpt { span, prompt_lines: run.prompt_lines }).await?
            }
            // Its session was still running at the last pull, so the volume may have more than the archive.
            (None, Some(_)) if self.call.current_session() == Some(&run.session_id) => {
                return Err(NoAnswer::NotArchived);
            }
            _ => without_output(),
        };

        Ok(Answer {
            status: run.status,
            id: Some(run.id.clone()),
            exit_code: run.exit_code,
            cwd: session.and_then(|session| session.ending.cwd.clone()),
            session_id: run.session_id.clone(),
            ..output
        })
    }

    /// An answer that holds only output.
    async fn output(&self, session: &StoredSession, mut excerpt: Excerpt) -> Result<Answer, NoAnswer> {
        let output = match &session.output {
            Part::Kept(output) => output.clone(),
            Part::Missing | Part::Withheld => return Ok(without_output()),
            Part::Pending => return Err(NoAnswer::NotArchived),
        };

        let end = output.start + output.content.bytes;
        let offset = self.options.offset.unwrap_or(0);
        if offset > end && !output.incomplete {
            let message = format!("offset {offset} is beyond the session's output, which ends at {end}");
            return Err(ApiError::bad_request(message).into());
        }
        excerpt.span.start = excerpt.span.start.max(offset);

        let key = self.folder.blob(session.id(), &output.content)?;
        let bytes = self.call.store.blob(&key, &output.content).await?;
        let format = Format { limit: self.options.max_bytes.unwrap_or(limits::OUTPUT_DEFAULT), raw: self.options.raw };
        let render = tokio::task::spawn_blocking(move || {
            let kept = Kept { start: output.start, bytes: &bytes, cols: output.cols };
            let mut answer = capture::answer(kept, excerpt.span, excerpt.prompt_lines, format);

            answer.truncated |= output.incomplete && excerpt.span.end > end;
            answer
        });
        Ok(render.await.map_err(|error| Error::Unavailable(error.to_string()))?)
    }
}

fn without_output() -> Answer {
    Answer { truncated: true, ..Answer::default() }
}
