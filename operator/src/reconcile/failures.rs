//! The steps that have failed: when each may be tried again, and what status says until one succeeds.
//!
//! Only time, or an edit of the spec, ends a delay. Changes to other objects do not, or a step whose first write
//! succeeds would wake itself without end.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ptyard_api::Reason;

use super::step::{Purpose, Step};
use crate::backoff::Backoff;
use crate::clock::Now;
use crate::environment::{Error, Refusal};
use crate::verdict::Verdict;

const AFTER_REFUSAL: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
const AFTER_ERROR: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(15));
/// Errors in a row that stay out of status, so that a hiccup of the API server makes no workspace unready.
const TOLERATED_ERRORS: usize = 2;
/// A step that has been due for this long, and has not been tried, is no longer wanted.
const UNWANTED_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    purpose: Purpose,
    subject: String,
}

impl Key {
    fn of(step: &Step) -> Self {
        Self { purpose: step.purpose, subject: step.subject.clone() }
    }
}

#[derive(Debug, Clone)]
struct Failure {
    error: Error,
    in_a_row: usize,
    retry_at: Instant,
    verdict: Option<Verdict>,
}

/// A step that may not be tried yet.
#[derive(Debug, Clone, PartialEq)]
pub struct Hold {
    pub wait: Duration,
    pub verdict: Verdict,
}

#[derive(Debug, Clone, Default)]
pub struct Failures(BTreeMap<Key, Failure>);

impl Failures {
    /// Gives the failure's verdict if it is news, and so deserves an Event.
    pub fn record(&mut self, step: &Step, error: Error, now: Now) -> Option<Verdict> {
        let key = Key::of(step);
        let previous = self.0.remove(&key);
        let earlier = previous.as_ref().map_or(0, |previous| previous.in_a_row);
        let previous_reason = previous.and_then(|previous| previous.verdict).map(|verdict| verdict.reason);

        let backoff = if matches!(error, Error::Refused { .. }) { AFTER_REFUSAL } else { AFTER_ERROR };
        let retry_at = now.instant + backoff.delay(earlier);
        let verdict = judge(step.purpose, &error, earlier + 1);
        self.0.insert(key, Failure { error, in_a_row: earlier + 1, retry_at, verdict: verdict.clone() });

        verdict.filter(|verdict| Some(&verdict.reason) != previous_reason.as_ref())
    }

    pub fn clear(&mut self, step: &Step) {
        self.0.remove(&Key::of(step));
    }

    pub fn forget_unwanted(&mut self, now: Now) {
        self.0.retain(|_, failure| now.instant < failure.retry_at + UNWANTED_AFTER);
    }

    pub fn hold(&self, step: &Step, now: Now) -> Option<Hold> {
        hold(step.purpose, self.0.get(&Key::of(step))?, now)
    }

    /// A hold on any step with one of these purposes.
    pub fn hold_on_any(&self, purposes: &[Purpose], now: Now) -> Option<Hold> {
        let mut matching = self.0.iter().filter(|(key, _)| purposes.contains(&key.purpose));
        matching.find_map(|(key, failure)| hold(key.purpose, failure, now))
    }

    /// The API server's words, if it refused this step when it was last tried.
    pub fn refusal(&self, step: &Step) -> Option<&str> {
        match &self.0.get(&Key::of(step))?.error {
            Error::Refused { message, .. } => Some(message),
            _ => None,
        }
    }

    /// What status should say about the first of these steps that is failing.
    pub fn verdict<'a>(&self, wanted: impl IntoIterator<Item = &'a Step>) -> Option<Verdict> {
        wanted.into_iter().find_map(|step| self.0.get(&Key::of(step))?.verdict.clone())
    }

    /// Whether this verdict is a failure's, which has had its Event.
    pub fn has_announced(&self, verdict: &Verdict) -> bool {
        self.0.values().any(|failure| failure.verdict.as_ref() == Some(verdict))
    }
}

fn hold(purpose: Purpose, failure: &Failure, now: Now) -> Option<Hold> {
    let wait = now.until(failure.retry_at)?;
    let verdict = match &failure.verdict {
        Some(verdict) => verdict.clone(),
        None => Verdict::progressing(Reason::Starting, format!("trying again to {purpose}")),
    };
    Some(Hold { wait, verdict })
}

fn judge(purpose: Purpose, error: &Error, in_a_row: usize) -> Option<Verdict> {
    let message = format!("cannot {purpose}: {error}");
    let is_protection = matches!(purpose, Purpose::CreateBudget | Purpose::DeleteBudget | Purpose::MarkPod);
    if is_protection && (matches!(error, Error::Refused { .. }) || in_a_row > TOLERATED_ERRORS) {
        return Some(Verdict::troubled(Reason::ProtectionRefused, message));
    }

    match error {
        // A workspace works on at its old size, so the plan for its claim reports this in a milder way.
        Error::Refused { .. } if purpose == Purpose::ResizeClaim => None,
        // A quota can free up by itself.
        Error::Refused { refusal: Refusal::Quota, message } => Some(Verdict::troubled(Reason::QuotaExceeded, message)),
        Error::Refused { refusal: Refusal::Forbidden, .. } => Some(Verdict::stalled(Reason::Forbidden, message)),
        Error::Refused { refusal: Refusal::Invalid, .. } => Some(Verdict::stalled(Reason::Invalid, message)),
        _ if in_a_row > TOLERATED_ERRORS => Some(Verdict::troubled(Reason::RequestFailed, message)),
        _ => None,
    }
}
