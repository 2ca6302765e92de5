//! Tells the user when an answer comes from the archive: in JSON always, and on stderr if it may be behind.

use anyhow::Result;
use ptyard_client::Sourced;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::exit::Exit;
use crate::output::{Format, note};

/// An answer's own keys, and then those that say where it came from. An answer from a pod has none of them.
#[derive(Serialize, Deserialize)]
pub struct Labelled<T> {
    #[serde(flatten)]
    answer: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    archived: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

pub fn labelled<T>(answer: Sourced<T>) -> Labelled<T> {
    Labelled {
        archived: answer.archived.as_ref().map(|archived| archived.as_str().into()),
        warning: answer.warning().map(String::from),
        answer: answer.value,
    }
}

/// The line for a copy that may be behind.
pub fn warning<T>(answer: &Sourced<T>) -> Option<String> {
    answer.warning().map(|warning| format!("[{warning}]"))
}

pub fn warn<T>(answer: &Sourced<T>) {
    if let Some(line) = warning(answer) {
        note(line);
    }
}

/// As [`Format::show`], for an answer that may come from the archive.
pub fn show<T: Serialize + DeserializeOwned>(format: Format, answer: Sourced<T>, text: &str) -> Result<Exit> {
    warn(&answer);
    format.show(&labelled(answer), text)
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::archived::Archived;
    use serde_json::json;

    use super::*;

    #[test]
    fn json_says_where_an_answer_came_from_unless_that_is_a_pod() {
        let behind = Archived::Behind { warning: "it is full".into() };
        let cases = [
            (None, json!({"output": "a"})),
            (Some(Archived::Complete), json!({"output": "a", "archived": "complete"})),
            (Some(behind), json!({"output": "a", "archived": "behind", "warning": "it is full"})),
        ];

        for (archived, expected) in cases {
            let mut answer = Sourced::<()>::default().with(json!({"output": "a"}));
            answer.archived = archived;
            assert_eq!(json!(labelled(answer)), expected);
        }
    }
}
