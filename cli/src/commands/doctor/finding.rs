//! What one check found.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Ok,
    /// Something will not work, but ptyard is usable.
    Warning,
    Failed,
    /// This user may not look.
    Unknown,
}

#[derive(Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(message: impl ToString) -> Self {
        Self { verdict: Verdict::Ok, message: message.to_string(), fix: None }
    }

    pub fn warning(message: impl ToString, fix: impl Into<String>) -> Self {
        Self { verdict: Verdict::Warning, message: message.to_string(), fix: Some(fix.into()) }
    }

    pub fn failed(message: impl ToString, fix: impl Into<String>) -> Self {
        Self { verdict: Verdict::Failed, message: message.to_string(), fix: Some(fix.into()) }
    }

    pub fn unknown(message: impl ToString) -> Self {
        Self { verdict: Verdict::Unknown, message: message.to_string(), fix: None }
    }
}
