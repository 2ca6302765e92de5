//! Writing to stdout and stderr.
//!
//! Stdout gets what a script would parse, and stderr gets notes for a person. Text from a workspace passes through
//! [`sanitize`], unless the user asked for the terminal's own bytes.
//!
//! The keys of a JSON object that has no type of its own are printed in sorted order. serde_json does that only when no
//! crate in the build turns on `preserve_order`, so it is done here explicitly, and every build prints the same bytes.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::exit::Exit;

/// How a command prints its result.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    #[value(skip)]
    Text,
    Json,
}

impl Format {
    /// Ends a command that changed something: with the answer as JSON, or with `message` on stderr.
    pub fn confirm(self, answer: &(impl Serialize + DeserializeOwned), message: impl AsRef<str>) -> Result<Exit> {
        match self {
            Self::Json => print_json(answer)?,
            Self::Text => note(message),
        }
        Ok(Exit::SUCCESS)
    }

    /// Ends a command that read something: with the answer as JSON, or with `text` on stdout.
    pub fn show(self, answer: &(impl Serialize + DeserializeOwned), text: &str) -> Result<Exit> {
        match self {
            Self::Json => print_json(answer)?,
            Self::Text => print(sanitize(text))?,
        }
        Ok(Exit::SUCCESS)
    }
}

pub fn print(bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes.as_ref())?;
    stdout.flush()
}

pub fn print_json(answer: &(impl Serialize + DeserializeOwned)) -> Result<()> {
    let text = pretty_json(answer)?;
    print(text + "\n")?;
    Ok(())
}

fn pretty_json<T: Serialize + DeserializeOwned>(answer: &T) -> serde_json::Result<String> {
    let mut value = serde_json::to_value(answer)?;
    value.sort_all_objects();

    // Back in its type, a struct has its fields in the declared order again, and the untyped objects in it stay sorted.
    let answer: T = serde_json::from_value(value)?;
    serde_json::to_string_pretty(&answer)
}

/// JSON on one line, with all keys sorted.
pub fn compact_json(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

/// A line on stderr. If nobody reads that, it is not worth failing over.
pub fn note(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", sanitize(text.as_ref()));
}

/// Replaces control characters, so that text from a workspace cannot act on the user's terminal.
pub fn sanitize(text: &str) -> String {
    let is_unsafe = |character: char| character.is_control() && character != '\n' && character != '\t';
    text.replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}")
}

/// The values are SGR parameters.
#[derive(Clone, Copy)]
pub enum Colour {
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

/// For stdout: in colour, unless that is no terminal or the user has turned colours off.
pub fn coloured(text: &str, colour: Colour) -> String {
    let no_color = std::env::var("NO_COLOR").unwrap_or_default();
    let term = std::env::var("TERM").unwrap_or_default();

    if io::stdout().is_terminal() && no_color.is_empty() && term != "dumb" {
        format!("\x1b[{}m{text}\x1b[0m", colour as u8)
    } else {
        text.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::agent::Permission;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_struct_keeps_its_order_and_the_untyped_objects_in_it_are_sorted() {
        let permission = Permission { tool_call: json!({"title": "t", "kind": "k"}), ..Permission::default() };

        let printed: String = pretty_json(&permission).unwrap().split_whitespace().collect();

        assert_eq!(printed, r#"{"id":"","kind":"","sinceMs":0,"toolCall":{"kind":"k","title":"t"}}"#);
    }

    #[test]
    fn a_line_of_json_is_sorted_at_every_depth() {
        assert_eq!(compact_json(json!({"b": [{"d": 1, "c": 2}], "a": 3})), r#"{"a":3,"b":[{"c":2,"d":1}]}"#);
    }
}
