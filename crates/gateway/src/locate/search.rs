//! One call's wait for its object or its pod.

use std::time::Duration;

use ptyard_protocol::readiness::Readiness;
use ptyard_protocol::routes::Kind;
use ptyard_protocol::{ApiError, limits};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::decision::{self, Destination, Obstacle};
use super::locator::Locator;
use super::query::Query;
use super::source::{self, Source};
use super::view::View;

/// How long a read waits for the last records of a pod that is stopping. The operator gives up on them after 30 s.
const PULL_WAIT: Duration = Duration::from_secs(35);

/// All of a search's waits together last at most its patience.
pub struct Search<'a> {
    locator: &'a Locator,
    query: &'a Query,
    /// Subscribed before the first view is read, so that no change is missed.
    changes: watch::Receiver<()>,
    patience: Duration,
    deadline: Instant,
}

impl<'a> Search<'a> {
    pub fn new(locator: &'a Locator, query: &'a Query) -> Self {
        Self::with_patience(locator, query, limits::STARTUP_WAIT)
    }

    pub fn with_patience(locator: &'a Locator, query: &'a Query, patience: Duration) -> Self {
        Self { locator, query, changes: locator.changes(), patience, deadline: Instant::now() + patience }
    }

    /// The call's workspace, once it is as its spec asks.
    pub async fn readiness(&mut self) -> Result<Readiness, ApiError> {
        self.until(decision::readiness).await
    }

    /// The UID of the call's object, once it exists.
    pub async fn subject_uid(&mut self) -> Result<String, ApiError> {
        self.until(decision::subject_uid).await
    }

    /// The name of the workspace that the call's object belongs to. It waits for nothing.
    pub async fn workspace_name(&mut self) -> Result<String, ApiError> {
        // A task has its workspace's name, whether or not it has started.
        if self.query.route.kind == Kind::AgentTask {
            return Ok(self.query.name.clone());
        }
        self.until(decision::workspace_name).await
    }

    /// The sidecar that serves the call, once there is one.
    pub async fn destination(&mut self) -> Result<Destination, ApiError> {
        self.until(decision::destination).await
    }

    /// As [`Self::destination`], or else the archive if that may answer.
    pub async fn source(&mut self) -> Result<Source, ApiError> {
        let pull_ends = self.deadline.min(Instant::now() + PULL_WAIT);

        loop {
            let source = self.until(source::source).await?;
            let is_being_pulled = matches!(&source, Source::Archive(stand_in) if stand_in.is_being_pulled);
            if !is_being_pulled || Instant::now() >= pull_ends {
                return Ok(source);
            }
            let _ = timeout_at(pull_ends, self.changes.changed()).await;
        }
    }

    pub fn has_time_left(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// Waits until the cluster changes, but no longer than `patience`. Fails with the cause when the time is up.
    pub async fn pause(&mut self, patience: Duration, cause: &str) -> Result<(), ApiError> {
        let until = self.deadline.min(Instant::now() + patience);
        let _ = timeout_at(until, self.changes.changed()).await;

        if self.has_time_left() {
            return Ok(());
        }
        let message = format!("not ready after {} s: {cause}", self.patience.as_secs_f64());
        Err(ApiError::new(504, "Timeout", message))
    }

    async fn until<T>(&mut self, decide: fn(&Query, &View) -> Result<T, Obstacle>) -> Result<T, ApiError> {
        let mut view = self.locator.first_view(self.query).await?;

        loop {
            let cause = match decide(self.query, &view) {
                Ok(found) => return Ok(found),
                Err(Obstacle::Refuse(error)) => return Err(error),
                Err(Obstacle::Wait(cause)) => cause,
                Err(Obstacle::Wake(workspace)) => {
                    self.locator.wake(&workspace).await?;
                    decision::workspace_summary(&workspace)
                }
            };

            self.pause(self.patience, &cause).await?;
            view = self.locator.next_view(self.query).await?;
        }
    }
}
