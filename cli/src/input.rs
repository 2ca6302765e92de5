//! The text that `run` and `prompt` take, from their arguments or from stdin, and the variables of `--env`.

use std::io::{self, Read};

use anyhow::{Context, Result, ensure};
use ptyard_api::Variable;
use ptyard_protocol::limits;

/// The words as one text, or stdin for a lone `-`.
pub fn text_argument(words: &[String]) -> Result<String> {
    if words != ["-"] {
        return Ok(words.join(" "));
    }

    let limit = limits::JSON_BODY;
    let stdin = io::stdin().take(limit as u64 + 1);
    let text = io::read_to_string(stdin).context("cannot read stdin")?;
    ensure!(text.len() <= limit, "stdin is longer than {limit} bytes");

    Ok(undo_windows_encoding(&text))
}

/// A file from Windows may start with a byte-order mark, and ends every line with CRLF. A shell would take both for
/// parts of words.
fn undo_windows_encoding(text: &str) -> String {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let every_line_has_crlf = text.matches("\r\n").count() == text.matches('\n').count();

    if every_line_has_crlf { text.replace("\r\n", "\n") } else { text.to_owned() }
}

pub fn parse_variable(text: &str) -> Result<Variable> {
    let (name, value) = text.split_once('=').with_context(|| format!("--env takes NAME=VALUE, not {text:?}"))?;
    Ok(Variable { name: name.into(), value: value.into() })
}
