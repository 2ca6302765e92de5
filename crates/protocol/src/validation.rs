//! What becomes of a field or a query parameter that a route does not know, as `?fieldValidation=` chooses.
//!
//! The gateway checks a query. A body is checked by whoever reads it.

use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

use crate::error::ApiError;

/// The most names that one message lists.
const NAMES: usize = 5;
/// The most characters that it quotes of each.
const NAME_LENGTH: usize = 40;

/// What an unknown field or query parameter gets: nothing, a `Warning` header, or a 400.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FieldValidation {
    Ignore,
    #[default]
    Warn,
    Strict,
}

/// The query parameter that every route takes.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ValidationQuery {
    pub field_validation: FieldValidation,
}

impl FieldValidation {
    /// Checks the names in a query. It answers the text of a warning, if one is due.
    pub fn check_query<'a>(
        self,
        names: impl Iterator<Item = &'a str>,
        known: &[&str],
    ) -> Result<Option<String>, ApiError> {
        let unknown: Vec<String> = names.filter(|name| !known.contains(name)).take(NAMES).map(quote).collect();
        self.judge("query parameter", &unknown, known)
    }

    /// The same for the members of a JSON object. Anything else is left for its reader to refuse.
    pub fn check_object(self, json: &[u8], known: &[&str]) -> Result<Option<String>, ApiError> {
        let mut parser = serde_json::Deserializer::from_slice(json);
        let unknown = parser.deserialize_map(UnknownMembers { known }).unwrap_or_default();
        self.judge("field", &unknown, known)
    }

    fn judge(self, noun: &str, unknown: &[String], known: &[&str]) -> Result<Option<String>, ApiError> {
        if unknown.is_empty() {
            return Ok(None);
        }

        let plural = if unknown.len() > 1 { "s" } else { "" };
        let takes = if known.is_empty() { "none".into() } else { known.join(", ") };
        let message = format!("unknown {noun}{plural} {}; this route takes {takes}", unknown.join(", "));
        match self {
            Self::Ignore => Ok(None),
            Self::Warn => Ok(Some(message)),
            Self::Strict => Err(ApiError::bad_request(message)),
        }
    }
}

fn quote(name: &str) -> String {
    let start: String = name.chars().take(NAME_LENGTH).collect();
    format!("{start:?}")
}

/// Collects the first unknown names, and keeps no value.
struct UnknownMembers<'a> {
    known: &'a [&'a str],
}

impl<'de> Visitor<'de> for UnknownMembers<'_> {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut unknown = Vec::new();
        while let Some((name, IgnoredAny)) = members.next_entry::<String, IgnoredAny>()? {
            if unknown.len() < NAMES && !self.known.contains(&name.as_str()) {
                unknown.push(quote(&name));
            }
        }
        Ok(unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::FieldValidation::{Ignore, Strict, Warn};

    const KNOWN: &[&str] = &["command", "timeoutMs"];
    const BODY: &[u8] = br#"{"command": {"nested": 1}, "cwd": "/tmp", "timeout": 5}"#;
    const MESSAGE: &str = r#"unknown fields "cwd", "timeout"; this route takes command, timeoutMs"#;

    #[test]
    fn an_unknown_field_is_ignored_named_or_refused() {
        assert_eq!(Ignore.check_object(BODY, KNOWN), Ok(None));
        assert_eq!(Warn.check_object(BODY, KNOWN), Ok(Some(MESSAGE.into())));

        let refusal = Strict.check_object(BODY, KNOWN).unwrap_err();
        assert_eq!(refusal.code, 400);
        assert_eq!(refusal.message, MESSAGE);
    }

    #[test]
    fn known_fields_and_other_faults_pass() {
        for json in [r#"{"command": "x"}"#, "{}", "", "[1]", r#"{"broken"#] {
            assert_eq!(Strict.check_object(json.as_bytes(), KNOWN), Ok(None), "for {json}");
        }
    }

    #[test]
    fn a_message_stays_short() {
        let name = "x".repeat(10_000);
        let warning = Warn.check_query(std::iter::repeat_n(name.as_str(), 1000), &[]).unwrap().unwrap();

        assert!(warning.len() < 300, "{warning}");
        assert!(warning.ends_with("this route takes none"));
    }
}
