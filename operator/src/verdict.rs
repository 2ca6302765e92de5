//! How an object is doing and why, and the one place where that becomes conditions.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use ptyard_api::Reason;
use ptyard_api::condition::{self, COMPLETE, Condition, FAILED, READY, RECONCILING, STALLED};
use strum::{Display, EnumString};

use crate::text::{MESSAGE_BYTES, clip};

const REASON_CHARACTERS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Ready,
    Progressing,
    Stalled,
    /// The link is broken, and nothing says that the pod is.
    Unknown,
}

/// Why something happened, as a word and as a sentence.
#[derive(Debug, Clone, PartialEq)]
pub struct Cause {
    pub reason: Reason,
    pub message: String,
}

impl Cause {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// A condition's `status`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
pub enum Truth {
    True,
    False,
    Unknown,
}

/// A condition that does not follow from the verdict's health, such as `UpToDate`.
#[derive(Debug, Clone, PartialEq)]
pub struct ExtraCondition {
    pub kind: &'static str,
    pub status: Truth,
    pub cause: Cause,
}

impl ExtraCondition {
    pub fn new(kind: &'static str, status: Truth, reason: Reason, message: impl AsRef<str>) -> Self {
        Self { kind, status, cause: Cause::new(reason, clip(message.as_ref(), MESSAGE_BYTES)) }
    }

    /// The one of this kind among an object's conditions.
    pub fn stored(conditions: &[Condition], kind: &'static str) -> Option<Self> {
        let found = condition::find(conditions, kind)?;
        Some(Self::new(kind, found.status.parse().ok()?, found.reason.as_str().into(), &found.message))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub health: Health,
    pub reason: Reason,
    pub message: String,
    /// Whether its Event is a warning.
    pub warning: bool,
}

impl Verdict {
    pub fn new(health: Health, reason: Reason, message: impl AsRef<str>) -> Self {
        Self {
            health,
            reason: valid_in_a_condition(reason),
            message: clip(message.as_ref(), MESSAGE_BYTES).to_owned(),
            warning: matches!(health, Health::Stalled | Health::Unknown),
        }
    }

    pub fn ready(reason: Reason, message: impl AsRef<str>) -> Self {
        Self::new(Health::Ready, reason, message)
    }

    pub fn progressing(reason: Reason, message: impl AsRef<str>) -> Self {
        Self::new(Health::Progressing, reason, message)
    }

    /// Something is wrong that may pass by itself.
    pub fn troubled(reason: Reason, message: impl AsRef<str>) -> Self {
        Self { warning: true, ..Self::progressing(reason, message) }
    }

    pub fn stalled(reason: Reason, message: impl AsRef<str>) -> Self {
        Self::new(Health::Stalled, reason, message)
    }

    /// The verdict that an object's conditions give, if it is stalled.
    pub fn recorded_stall(conditions: &[Condition]) -> Option<Self> {
        let stalled = condition::find(conditions, STALLED)?;
        Some(Self::stalled(stalled.reason.as_str().into(), &stalled.message))
    }

    pub fn cause(&self) -> Cause {
        Cause::new(self.reason.clone(), &self.message)
    }

    /// `Complete` or `Failed`, for work that runs once.
    pub fn finished(&self) -> ExtraCondition {
        let kind = if self.health == Health::Ready { COMPLETE } else { FAILED };
        ExtraCondition { kind, status: Truth::True, cause: self.cause() }
    }

    /// The conditions that follow `before`. One whose status is unchanged keeps its time, so the same verdict causes
    /// no write.
    pub fn conditions(
        &self,
        before: &[Condition],
        extra: impl IntoIterator<Item = ExtraCondition>,
        generation: Option<i64>,
        now: &Time,
    ) -> Vec<Condition> {
        let own = |kind, status| ExtraCondition { kind, status, cause: self.cause() };
        let mut wanted = match self.health {
            Health::Ready => vec![own(READY, Truth::True)],
            Health::Progressing => vec![own(READY, Truth::False), own(RECONCILING, Truth::True)],
            Health::Stalled => vec![own(READY, Truth::False), own(STALLED, Truth::True)],
            Health::Unknown => vec![own(READY, Truth::Unknown), own(RECONCILING, Truth::True)],
        };
        wanted.extend(extra);

        let mut conditions = Vec::new();
        for ExtraCondition { kind, status, cause } in wanted {
            let status = status.to_string();
            let since = match condition::find(before, kind) {
                Some(old) if old.status == status => &old.last_transition_time,
                _ => now,
            };
            conditions.push(Condition {
                type_: kind.into(),
                status,
                reason: cause.reason.to_string(),
                message: cause.message,
                last_transition_time: since.clone(),
                observed_generation: generation,
            });
        }
        conditions
    }
}

/// A word that a sidecar or a kubelet chose could be anything.
fn valid_in_a_condition(reason: Reason) -> Reason {
    let Reason::Other(word) = reason else { return reason };
    let word: String = word.chars().filter(char::is_ascii_alphanumeric).take(REASON_CHARACTERS).collect();
    if word.is_empty() { Reason::Unknown } else { word.as_str().into() }
}
