//! Why a try has failed, and whether another could succeed.

use std::fmt::Display;
use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode};
use serde_json::Value;

/// The most of a forge's own words that an error quotes.
const QUOTED_BYTES: usize = 400;
/// What GitHub asks for when a rate limit names no time.
const RATE_LIMIT_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: Kind,
    /// It holds no credential.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Final,
    /// With the least time to wait.
    Transient(Duration),
    AlreadyExists,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Nothing if it is not JSON.
    pub body: Option<Value>,
}

impl Failure {
    pub fn lasting(cause: impl Display) -> Self {
        Self { kind: Kind::Final, message: cause.to_string() }
    }

    pub fn transient(cause: impl Display) -> Self {
        Self { kind: Kind::Transient(Duration::ZERO), message: cause.to_string() }
    }

    /// `call` names the server and what it was asked. `now` is in seconds since the Unix epoch.
    pub fn of_answer(answer: &Answer, call: &str, secrets: &[String], now: u64) -> Self {
        let words = answer.body.as_ref().map(words).unwrap_or_default();
        let kind = kind(answer, &words, now);

        let mut message = format!("{call}: it answered {}", answer.status);
        if !words.is_empty() {
            message += &format!(" ({})", quoted(words, secrets));
        }
        message += match (kind, answer.status.as_u16()) {
            (Kind::Final, 300..=399) => "; the broker follows no redirect, so give the source its present URL",
            (Kind::Final, 401 | 403) => "; the git Secret needs a token that may write pull requests",
            (Kind::Final, 404) => "; check forge, the branches, and that the git Secret's token may see the repository",
            _ => "",
        };
        Self { kind, message }
    }
}

fn kind(answer: &Answer, words: &str, now: u64) -> Kind {
    let number = |name: &str| answer.headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let wait = number(RETRY_AFTER.as_str()).or(reset.map(|reset| reset.saturating_sub(now))).map(Duration::from_secs);

    match answer.status.as_u16() {
        409 | 422 if words.contains("already exists") => Kind::AlreadyExists,
        429 => Kind::Transient(wait.unwrap_or(RATE_LIMIT_WAIT)),
        403 if wait.is_some() || words.contains("rate limit") => Kind::Transient(wait.unwrap_or(RATE_LIMIT_WAIT)),
        408 | 500.. => Kind::Transient(wait.unwrap_or_default()),
        _ => Kind::Final,
    }
}

/// The three forges put a text, a list or an object under these keys.
fn words(body: &Value) -> String {
    let parts = ["message", "errors", "error", "error_description"].map(|key| flattened(&body[key]));
    joined(parts.into_iter(), ": ")
}

fn flattened(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => joined(items.iter().map(flattened), ", "),
        Value::Object(fields) => match fields.get("message") {
            Some(message) => flattened(message),
            None => joined(fields.iter().map(|(name, value)| format!("{name} {}", flattened(value))), ", "),
        },
        _ => String::new(),
    }
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// A secret is removed before the text is cut, so that no part of one is left.
fn quoted(mut words: String, secrets: &[String]) -> String {
    for secret in secrets {
        words = words.replace(secret, "***");
    }
    words[..words.floor_char_boundary(QUOTED_BYTES)].replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failure(status: u16, headers: &[(&'static str, &str)], body: Value) -> Failure {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let answer = Answer { status: status.try_into().unwrap(), headers, body: Some(body) };
        Failure::of_answer(&answer, "call", &["s3cret".into()], 1000)
    }

    #[test]
    fn only_what_may_pass_is_tried_again_and_not_before_the_forge_allows() {
        let after = |seconds| Kind::Transient(Duration::from_secs(seconds));
        let cases: [(u16, &[_], &str, Kind); 10] = [
            (502, &[], "", after(0)),
            (503, &[("retry-after", "7")], "", after(7)),
            (429, &[], "", after(60)),
            (403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1300")], "", after(300)),
            (403, &[], "You have exceeded a secondary rate limit", after(60)),
            (403, &[("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "1300")], "", Kind::Final),
            (301, &[], "", Kind::Final),
            (401, &[], "", Kind::Final),
            (422, &[], "No commits between main and a", Kind::Final),
            (409, &[], "pull request already exists for these targets", Kind::AlreadyExists),
        ];

        for (status, headers, message, expected) in cases {
            assert_eq!(failure(status, headers, json!({"message": message})).kind, expected, "{status} {message}");
        }
    }

    #[test]
    fn the_forges_words_are_quoted_on_one_short_line_with_no_secret() {
        let long = format!("{}s3cret", "x".repeat(QUOTED_BYTES - 3));
        let cases = [
            (json!({"message": "Failed", "errors": [{"code": "custom", "message": "No"}]}), "(Failed: No)"),
            (json!({"errors": [{"code": "invalid", "field": "base"}]}), "(code invalid, field base)"),
            (json!({"message": {"title": ["is blank"]}}), "(title is blank)"),
            (json!({"error": "bad\ns3cret"}), "(bad ***)"),
            (json!({"message": long}), "x***)"),
            (json!([]), "400 Bad Request"),
        ];

        for (body, ending) in cases {
            let message = failure(400, &[], body).message;
            assert!(message.ends_with(ending), "{message}");
        }
    }
}
