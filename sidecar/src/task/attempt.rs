//! One attempt: the agent's turn, then `verify`, and then a record of what has changed.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::agent::stop_reason;
use ptyard_protocol::link::{AttemptOrder, Destination};
use ptyard_protocol::task::{Attempt, AttemptState, MESSAGE_BYTES};
use ptyard_protocol::{ApiError, limits};
use ptyard_records::{Snapshot, TaskRecord};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::git::{Git, GitError};
use super::prompts;
use super::records::Records;
use super::repository::{Repository, RepositoryError};
use super::verify::{self, Verify, VerifyError};
use crate::agent::{Bridge, Conversation};
use crate::clock::now_ms;
use crate::disk;
use crate::host::Host;
use crate::tail::Tail;

/// Who the history says has sent the prompts.
const USER: &str = "ptyard:task";
/// How long a cancelled turn is waited for, before its changes are measured all the same.
const CANCEL_WAIT: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
enum AttemptError {
    #[error("{0}")]
    Directory(String),
    #[error("the task's AgentSession has not reached the pod")]
    NoConversation,
    #[error("cannot send the prompt: {}", .0.message)]
    Prompt(ApiError),
    #[error("the task has nothing to deliver from: {0}")]
    NoRepository(#[source] GitError),
    #[error(transparent)]
    Repository(#[from] RepositoryError),
    #[error(transparent)]
    Verify(#[from] VerifyError),
}

pub struct Attempter<'a> {
    pub host: &'a Arc<Host>,
    pub agent: &'a Bridge,
    pub records: &'a Records,
    /// In the repository's directory. Its token is cancelled by a stop, and when the pod goes.
    pub git: Git,
    /// Cancelled only when the pod goes.
    pub abandoned: &'a CancellationToken,
    pub run: u32,
    pub order: &'a AttemptOrder,
}

/// What an attempt has found out so far.
struct Progress {
    attempt: Attempt,
    repository: Option<Repository>,
    /// The tree that a verify began with, until what it has added is removed.
    untidy: Option<String>,
    /// The files, once they are as the attempt leaves them.
    snapshot: Option<Snapshot>,
    no_diff: Option<String>,
    log: Tail,
}

impl Attempter<'_> {
    pub async fn run(&self) {
        let prompt = self.prompt().await;
        let attempt = Attempt {
            run: self.run,
            number: self.order.number,
            turn: format!("task-{}-{}", self.run, self.order.number),
            started_ms: now_ms(),
            ..Attempt::default()
        };
        // After a verdict, a person may have added files of their own.
        let untidy = self.records.read(|record| record.verifying.clone()).filter(|_| self.order.number > 1);
        self.records.begin(&attempt, self.order.verify.clone()).await;

        let mut progress =
            Progress { attempt, repository: None, untidy, snapshot: None, no_diff: None, log: Tail::default() };
        let mut outcome = self.work(&prompt, &mut progress).await;
        if let Err(error) = self.measure(&mut progress).await {
            progress.no_diff = Some(error.to_string());
            if outcome.as_ref().is_ok_and(|state| state.has_passed()) {
                outcome = Err(error.into());
            }
        }
        self.finish(progress, outcome).await;
    }

    async fn prompt(&self) -> String {
        let before = self.records.read(|record| record.latest().cloned());
        let log = match &before {
            Some(before) => self.records.log(before).await.unwrap_or_default(),
            None => String::new(),
        };
        prompts::for_attempt(self.run, self.order, before.as_ref(), &log)
    }

    async fn work(&self, prompt: &str, progress: &mut Progress) -> Result<AttemptState, AttemptError> {
        let host = self.host.clone();
        let working_dir = self.order.working_dir.clone();
        let directory = disk::run(move || host.directory(working_dir.as_deref())).await;
        let directory = directory.map_err(AttemptError::Directory)?;

        if let Some(script) = &self.order.verify {
            verify::check_syntax(self.host, script, &self.git.stop).await?;
        }

        match Repository::find(self.git.clone()).await {
            Ok(repository) => {
                if let Some(before) = progress.untidy.take() {
                    verify::tidy(&repository, &before, &progress.log).await?;
                }
                self.prepare(&repository).await?;
                progress.repository = Some(repository);
            }
            Err(error) if self.order.delivers => return Err(AttemptError::NoRepository(error)),
            Err(error) => progress.no_diff = Some(format!("the task does not work in a git repository ({error})")),
        }

        self.take_turn(prompt, &mut progress.attempt).await?;
        if progress.attempt.stop_reason.as_deref() != Some(stop_reason::END_TURN) {
            return Ok(AttemptState::TurnFailed);
        }
        match &self.order.verify {
            Some(script) => self.verify(script, &directory, progress).await,
            None => Ok(AttemptState::Unverified),
        }
    }

    async fn verify(
        &self,
        script: &str,
        directory: &Path,
        progress: &mut Progress,
    ) -> Result<AttemptState, AttemptError> {
        if let Some(repository) = &progress.repository {
            progress.untidy = Some(repository.snapshot().await?.tree);
        }
        progress.attempt.state = AttemptState::Verifying;
        let note_start = |record: &mut TaskRecord| {
            record.update(progress.attempt.clone());
            record.verifying = progress.untidy.clone();
        };
        self.records.change(note_start).await;

        let verify = Verify {
            host: self.host,
            script,
            directory,
            repository: progress.repository.as_ref(),
            stop: &self.git.stop,
            log: &progress.log,
        };
        let verification = verify.run(progress.untidy.clone()).await?;

        progress.untidy = None;
        progress.attempt.verify_exit_code = Some(verification.exit.code);
        progress.snapshot = verification.snapshot;
        let has_passed = verification.exit.code == 0 && verification.is_stable;
        Ok(if has_passed { AttemptState::Verified } else { AttemptState::VerifyFailed })
    }

    /// Notes where the task begins, and catches up with what an earlier run has pushed.
    async fn prepare(&self, repository: &Repository) -> Result<(), RepositoryError> {
        let resume = self.order.resume.as_ref();
        if self.records.read(|record| record.base.is_some()) {
            if let Some(tip) = fetch_if_there(repository, resume.filter(|_| self.order.number == 1)).await? {
                // After a conflict it is left to the agent, and else the delivery says so.
                repository.merge_if_possible(&tip).await?;
            }
            return Ok(());
        }

        let sources = self.host.settings().provision.sources.clone();
        repository.ignore(sources.iter().map(|source| self.host.paths.workspace.join(&source.path))).await?;

        let mut start = repository.head().await?;
        if let Some(tip) = fetch_if_there(repository, resume).await? {
            start = repository.git.ask(&["merge-base", "HEAD", &tip]).await?;
            repository.git.run(&["reset", "--hard", "--quiet", &tip]).await?;
        }
        let base = repository.tree_of(start.as_deref()).await?;
        self.records.change(|record| record.base = Some(base)).await;
        Ok(())
    }

    async fn take_turn(&self, prompt: &str, attempt: &mut Attempt) -> Result<(), AttemptError> {
        let conversation = self.conversation().await?;
        if self.git.stop.is_cancelled() {
            return Ok(());
        }
        let id = &attempt.turn;
        conversation.submit(id, prompt, USER).await.map_err(AttemptError::Prompt)?;

        let turn = match self.git.stop.run_until_cancelled(conversation.ended(id)).await {
            Some(turn) => turn,
            // The wind-down ends the turn, and calls it lost.
            None if self.host.is_stopping() => return Ok(()),
            None => {
                conversation.cancel(Some(id));
                let Ok(turn) = timeout(CANCEL_WAIT, conversation.ended(id)).await else { return Ok(()) };
                turn
            }
        };

        let message = conversation.final_message(&turn, MESSAGE_BYTES).await;
        attempt.message = Some(message).filter(|message| !message.is_empty());
        attempt.stop_reason = turn.stop_reason;
        attempt.error = turn.error;
        Ok(())
    }

    async fn conversation(&self) -> Result<Arc<Conversation>, AttemptError> {
        let known = self.host.until(|| self.agent.conversation(&self.order.conversation_uid));
        let known = timeout(limits::STARTUP_WAIT, self.git.stop.run_until_cancelled(known)).await;
        known.ok().flatten().ok_or(AttemptError::NoConversation)
    }

    /// It also runs after a stop, so that a task that was cancelled still shows what it had done.
    async fn measure(&self, progress: &mut Progress) -> Result<(), RepositoryError> {
        let Some(mut repository) = progress.repository.clone() else { return Ok(()) };
        let Some(base) = self.records.read(|record| record.base.clone()) else { return Ok(()) };
        repository.git.stop = self.abandoned.clone();

        let mut snapshot = match (progress.snapshot.take(), &progress.untidy) {
            (Some(snapshot), _) => snapshot,
            (None, Some(before)) => verify::tidy(&repository, before, &progress.log).await?,
            (None, None) => repository.snapshot().await?,
        };
        progress.untidy = None;

        let mut changes = repository.changes(&base, &snapshot.tree).await?;
        match snapshot.submodule {
            // Its changes are in no tree, and git's own diff counts it as one file too.
            Some(_) => changes.files = changes.files.max(1),
            None => snapshot.submodule = repository.undeclared_submodule(&base, &snapshot.tree).await?,
        }
        progress.attempt.changes = Some(changes);
        progress.no_diff = self.records.replace_diff(&repository, &base, &snapshot.tree).await;
        progress.snapshot = Some(snapshot);
        Ok(())
    }

    async fn finish(&self, progress: Progress, outcome: Result<AttemptState, AttemptError>) {
        let Progress { mut attempt, untidy, snapshot, no_diff, log, .. } = progress;
        attempt.finished_ms = Some(now_ms());
        attempt.state = match outcome {
            Ok(state) if state.has_passed() => state,
            _ if self.host.is_stopping() => AttemptState::Lost,
            _ if self.git.stop.is_cancelled() => AttemptState::Stopped,
            Ok(state) => state,
            Err(error) => {
                attempt.error = Some(error.to_string());
                AttemptState::Failed
            }
        };

        if log.end() > 0 {
            self.records.append_to_log(&attempt, &log.since(0)).await;
        }
        self.records
            .change(|record| {
                record.verifying = untidy;
                record.passed = snapshot.filter(|_| attempt.state.has_passed());
                // An attempt that was not measured leaves the earlier patch as it is.
                if attempt.changes.is_some() || (no_diff.is_some() && attempt.state != AttemptState::Lost) {
                    record.summary.no_diff = no_diff;
                }
                record.update(attempt);
            })
            .await;
    }
}

/// The branch may have been merged and deleted since.
async fn fetch_if_there(repository: &Repository, branch: Option<&Destination>) -> Result<Option<String>, GitError> {
    let Some(branch) = branch else { return Ok(None) };
    match repository.tip(branch).await? {
        Some(_) => repository.fetch(branch).await.map(Some),
        None => Ok(None),
    }
}
