//! `index.json`: what became of each of an export's files. `docs/reference/cli.md` describes the format, which may
//! gain keys within a version.

use anyhow::Result;
use kube::core::response::reason::NOT_FOUND;
use ptyard_client::{Error, Sourced};
use ptyard_protocol::error::reason::{GONE, NOT_ARCHIVED};
use serde::{Deserialize, Serialize};

pub const FILE_NAME: &str = "index.json";
pub const VERSION: u32 = 1;

/// A record that was written, with a clause for each part of it that is no longer there.
pub type Saved = Sourced<Vec<String>>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Index {
    pub version: u32,
    pub namespace: String,
    pub workspace: String,
    pub uid: String,
    pub exported_at: jiff::Timestamp,
    pub files: Vec<File>,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    /// Relative to the folder.
    pub path: String,
    pub state: State,
    /// For every state but `saved`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archived: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Saved,
    /// It holds all that is kept, which is not all that there was.
    Partial,
    /// There is no such record to be had.
    Missing,
    /// There may be one, and it could not be read or written.
    Failed,
}

/// Whether the workspace's volume may still have what the archive lacks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Volume {
    Kept,
    Deleted,
}

impl Index {
    pub fn count(&self, state: State) -> usize {
        self.files.iter().filter(|file| file.state == state).count()
    }
}

impl File {
    pub fn new(path: String, result: &Result<Saved>, volume: Volume) -> Self {
        match result {
            Ok(saved) => Self {
                path,
                state: if saved.value.is_empty() { State::Saved } else { State::Partial },
                cause: (!saved.value.is_empty()).then(|| saved.value.join("; ")),
                archived: saved.archived.as_ref().map(|archived| archived.as_str().into()),
                warning: saved.warning().map(String::from),
            },
            Err(error) => Self {
                path,
                state: if is_absence(error, volume) { State::Missing } else { State::Failed },
                cause: Some(format!("{error:#}")),
                archived: None,
                warning: None,
            },
        }
    }
}

/// Whether the server said that it has no such record. The volume of a workspace with no pod may still have what is
/// not archived, and the gateway's message says how to get at it.
pub fn is_absence(error: &anyhow::Error, volume: Volume) -> bool {
    let Some(error) = error.downcast_ref() else { return false };
    is_not_found(error) || (is_not_archived(error) && volume == Volume::Deleted)
}

pub fn is_not_found(error: &Error) -> bool {
    matches!(error, Error::Api(refusal) if [NOT_FOUND, GONE].contains(&refusal.reason.as_str()))
}

pub fn is_not_archived(error: &Error) -> bool {
    matches!(error, Error::Api(refusal) if refusal.reason == NOT_ARCHIVED)
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::ApiError;
    use ptyard_protocol::archived::Archived;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_record_that_nobody_has_is_missing() {
        let cases = [
            (404, "NotFound", State::Missing),
            (410, "Gone", State::Missing),
            (409, "NotArchived", State::Failed),
            (404, "NoSessionApi", State::Failed),
            (409, "Sleeping", State::Failed),
            (410, "Expired", State::Failed),
            (403, "Forbidden", State::Failed),
            (503, "ServiceUnavailable", State::Failed),
        ];

        for (code, reason, expected) in cases {
            let error = Error::Api(ApiError::new(code, reason, "the cause"));
            assert_eq!(File::new("a".into(), &Err(error.into()), Volume::Kept).state, expected, "{reason}");
        }

        let error = Error::Api(ApiError::new(409, NOT_ARCHIVED, "the cause"));
        assert_eq!(File::new("a".into(), &Err(error.into()), Volume::Deleted).state, State::Missing);
    }

    #[test]
    fn a_file_says_what_it_lacks_with_the_documented_keys() {
        let mut saved = Sourced::<()>::default().with(vec!["no start".into(), "no end".into()]);
        saved.archived = Some(Archived::Behind { warning: "it is full".into() });

        let expected = json!({
            "path": "a",
            "state": "partial",
            "cause": "no start; no end",
            "archived": "behind",
            "warning": "it is full",
        });
        assert_eq!(json!(File::new("a".into(), &Ok(saved), Volume::Kept)), expected);
    }
}
